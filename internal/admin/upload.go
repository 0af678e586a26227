package admin

import (
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"slices"

	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/docs"
)

const maxUpload = 500 << 20

var errNamesake = errors.New("the collection has another document of that name; rename the file, or tick “Replace” and send it again")

// upload is what became of one file.
type upload struct {
	Name, Problem string
	Stored        bool
}

// upload reads one file at a time, and commits each by itself. The form sends its files last.
func (c *Console) upload(v *visit) error {
	v.Body = http.MaxBytesReader(v.w, v.Body, maxUpload)
	parts, err := v.MultipartReader()
	if err != nil {
		return refusal{http.StatusBadRequest, "Send the files with the form under Documents."}
	}
	v.Form.Set("next", documentsPath)
	page := documentsView{Collection: docs.DefaultCollection}
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // one that is wrapped means that the body was cut off
			break
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(part, document.MaxBytes+1))
		}
		if err != nil {
			page.Uploads = append(page.Uploads, upload{Name: "The rest", Problem: fmt.Sprintf("the upload broke off, or is over %d MB in all", maxUpload>>20)})
			break
		}
		if err := c.takePart(v, &page, part, data); err != nil {
			return err
		}
	}
	if len(page.Uploads) == 0 {
		return refusal{http.StatusBadRequest, "Choose at least one file."}
	}
	if slices.ContainsFunc(page.Uploads, func(u upload) bool { return u.Problem != "" }) {
		return c.showDocuments(v, http.StatusOK, page)
	}
	return c.done(v, nil, fmt.Sprintf("Files added to %s: %d. They can be found by their words now, and by meaning shortly.", page.Collection, len(page.Uploads)))
}

func (c *Console) takePart(v *visit, page *documentsView, part *multipart.Part, data []byte) error {
	if part.FormName() == "collection" {
		if page.Collection = string(data); !isCollectionName(page.Collection) {
			return refusal{http.StatusBadRequest, "There is no such collection."}
		}
	}
	if part.FormName() == "replace" {
		page.Replace = true
	}
	if part.FileName() == "" {
		return nil
	}
	result := upload{Name: part.FileName()}
	var prepared docs.Prepared
	var err error
	switch {
	case len(data) == 0:
		err = errors.New("it is empty")
	case len(data) > document.MaxBytes:
		err = fmt.Errorf("it is over the limit of %d MB; split it", document.MaxBytes>>20)
	default:
		prepared, err = c.options.Library.Prepare(v.Context(), result.Name, data)
	}
	if err != nil {
		result.Problem = err.Error()
	} else if err := c.shelve(v, page.Collection, prepared, page.Replace); errors.Is(err, errNamesake) {
		result.Problem = err.Error()
	} else if err != nil {
		return err
	} else {
		result.Stored, result.Problem = true, prepared.Cut
	}
	page.Uploads = append(page.Uploads, result)
	return nil
}

// shelve makes only the default collection if it is missing. Another may have been removed, and must not return open to all.
func (c *Console) shelve(v *visit, collection string, file docs.Prepared, replace bool) error {
	ctx, name := v.Context(), file.Document.Name
	return c.apply(v, func(tx *store.Store) (change, error) {
		made := change{action: "document uploaded", subject: fmt.Sprintf("%q in collection %s", name, collection), before: "none", after: describeVersion(file.Document)}
		if collection == docs.DefaultCollection {
			if _, err := tx.EnsureCollection(ctx, collection, nil, false); err != nil {
				return made, err
			}
		}
		shelf, err := tx.LockShelf(ctx, collection)
		if err != nil {
			return made, err
		}
		namesakes, err := tx.DocumentsNamed(ctx, []int32{shelf.ID}, name, "")
		if err != nil {
			return made, err
		}
		if i := slices.IndexFunc(namesakes, func(d store.Document) bool { return d.Path == file.Document.Path }); i >= 0 {
			if !replace && namesakes[i].Version != file.Document.Version {
				return made, errNamesake
			}
			made.before = describeVersion(namesakes[i])
		}
		return made, tx.Do(ctx, file.Put(shelf.ID)...)
	})
}
