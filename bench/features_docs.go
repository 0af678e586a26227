package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/rig"
)

const helpQuestion = "Where does the pelican colony nest?"

func document() string { return paragraphs(20, "## Section\n\n%s\n\n") }

// newDocs makes a folder of n new documents. Only 0.md answers helpQuestion.
func (w *workshop) newDocs(n int) (dir string, err error) {
	dir = w.newPlace()
	err = w.writeFile(dir+"/0.md", "# Pelicans\n\n"+needle)
	for i := 1; i < n && err == nil; i++ {
		err = w.writeFile(fmt.Sprint(dir, "/", i, ".md"), document())
	}
	return filepath.Join(w.home, dir), err
}

// addDocs leaves exactly n documents in the default collection, all of them new.
func (w *workshop) addDocs(ctx context.Context, n int) (time.Duration, error) {
	if w.documents > 0 {
		if _, err := w.command(ctx, external, "removed", "docs", "remove", "--all"); err != nil {
			return 0, err
		}
	}
	dir, err := w.newDocs(n)
	if err != nil {
		return 0, err
	}
	w.documents = n
	return w.command(ctx, external, fmt.Sprint(n, " added"), "docs", "add", dir)
}

func withDocs(use func(context.Context, *workshop) (time.Duration, error)) timer {
	return func(ctx context.Context, w *workshop, n int) (time.Duration, error) {
		if w.documents != n {
			if _, err := w.addDocs(ctx, n); err != nil {
				return 0, err
			}
		}
		return use(ctx, w)
	}
}

func listDocs(ctx context.Context, w *workshop) (time.Duration, error) {
	return w.command(ctx, external, fmt.Sprint(w.documents-1, ".md"), "docs", "list")
}

func (w *workshop) searchTurn() *turn {
	return w.toolTurn(marker, call("search_docs", `{"query":%q}`, prose(5)))
}

func searchDocs(ctx context.Context, w *workshop) (time.Duration, error) {
	return w.chat(ctx, w.searchTurn(), w.channels[0])
}

func searchDocsByAPI(ctx context.Context, w *workshop) (time.Duration, error) {
	return w.askAPI(ctx, w.searchTurn())
}

// helpAnswer asks as a new person each time, since each may ask only so often.
func helpAnswer(ctx context.Context, w *workshop) (time.Duration, error) {
	t := w.directTurn(func(request fakemodel.Request) bool { return request.Contains(needle) })
	t.answering.Text = needle // which counts as citing its document
	person, start := w.addPeople(1)[0], time.Now()
	question := w.platform.Say(fakechat.Post{Place: w.helpChannel, User: person, Text: helpQuestion + " " + t.place})
	a, err := w.await(ctx, t, question.Thread(), 0, start)
	return a.whole, err
}

func consoleDocuments(ctx context.Context, w *workshop) (time.Duration, error) {
	return w.request(ctx, "/admin/documents", "", "", ".md")
}

func consoleTrial(ctx context.Context, w *workshop) (time.Duration, error) {
	query := url.Values{"q": {prose(5)}, "channel": {"slack:" + w.channels[0].Channel}}
	return w.request(ctx, "/admin/documents/search?"+query.Encode(), "", "", ".md")
}

// consoleUpload replaces the files of the run before, so that the collection does not keep growing.
func consoleUpload(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	var body strings.Builder
	form := multipart.NewWriter(&body)
	err := form.WriteField("replace", "yes")
	for i := 0; i < n && err == nil; i++ {
		var file io.Writer
		if file, err = form.CreateFormFile("files", fmt.Sprint("upload-", i, ".md")); err == nil {
			_, err = io.WriteString(file, document())
		}
	}
	if err := errors.Join(err, form.Close()); err != nil {
		return 0, err
	}
	return w.request(ctx, "/admin/documents", form.FormDataContentType(), body.String(), fmt.Sprint("Files added to default: ", n))
}

// followed is the source that was last read.
type followed struct {
	kind, dir string
	documents int
}

// sync keeps the source from chat and the API, so that it adds nothing to their searches.
func (w *workshop) sync(ctx context.Context, source followed, want string) (time.Duration, error) {
	w.followed = source
	config := fmt.Sprintf("sources: [{name: %s, %s: %q, audience: {platforms: [terminal]}}]", filepath.Base(source.dir), source.kind, source.dir)
	return w.configured(ctx, config, want, "docs", "sync")
}

func firstSync(kind string) timer {
	return func(ctx context.Context, w *workshop, n int) (time.Duration, error) {
		// Following an empty folder drops the last run's documents, outside the time.
		if err := w.writeFile("empty/.keep", ""); err != nil {
			return 0, err
		}
		if _, err := w.sync(ctx, followed{kind: "folder", dir: filepath.Join(w.home, "empty")}, "0 added"); err != nil {
			return 0, err
		}
		dir, err := w.newDocs(n)
		if err == nil && kind == "git" {
			err = commit(ctx, dir)
		}
		if err != nil {
			return 0, err
		}
		return w.sync(ctx, followed{kind, dir, n}, fmt.Sprint(n, " added"))
	}
}

func unchangedSync(kind string) timer {
	return func(ctx context.Context, w *workshop, n int) (time.Duration, error) {
		if w.followed.kind != kind || w.followed.documents != n {
			if _, err := firstSync(kind)(ctx, w, n); err != nil {
				return 0, err
			}
		}
		return w.sync(ctx, w.followed, fmt.Sprintf("0 added, 0 updated, %d unchanged", n))
	}
}

func commit(ctx context.Context, dir string) error {
	const script = "git init && git add . && git -c user.name=bench -c user.email=bench@example.com commit -m Documents"
	output, err := rig.Command(ctx, dir, nil, "sh", "-c", script).CombinedOutput()
	return check("git", output, "", err)
}
