package fetch

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/errandbot/errand/internal/document"
)

// How much is read, after decompression. A page needs much more than is shown,
// since its markup and scripts come first.
const (
	maxPageBytes = 4 << 20
	maxTextBytes = 4 * maxShownBytes
	sniffedBytes = 512
)

// content is what a URL holds.
type content struct {
	document.Document
	// partial says that the body went on after the limit.
	partial bool
}

func read(ctx context.Context, response *http.Response) (content, error) {
	body := bufio.NewReader(response.Body)
	start, err := body.Peek(sniffedBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return content{}, err
	}
	declared, sniffed := response.Header.Get("Content-Type"), http.DetectContentType(start)
	address := response.Request.URL

	switch isText := strings.HasPrefix(sniffed, "text/"); {
	case isText && strings.Contains(strings.ToLower(cmp.Or(declared, sniffed)), "html"):
		return readUpTo(body, maxPageBytes, func(data []byte, _ bool) (document.Document, error) {
			return document.ReadHTML(data, declared, address.String())
		})
	case isText:
		// JSON, CSV and source code stay as they are, which is shortest and which code can parse.
		return readUpTo(body, maxTextBytes, func(data []byte, partial bool) (document.Document, error) {
			doc, err := document.ReadText(ctx, data, declared)
			if partial {
				doc.Cut = "" // it would blame the encoding for a character that we split
			}
			return doc, err
		})
	case strings.HasPrefix(sniffed, "image/"):
		return content{}, errors.New("it is an image; attach it to a message instead")
	}
	return readUpTo(body, document.MaxBytes, func(data []byte, partial bool) (document.Document, error) {
		if partial {
			return document.Document{}, fmt.Errorf("the file is over the limit of %d MB", document.MaxBytes>>20)
		}
		return document.Read(ctx, path.Base(address.Path), declared, data)
	})
}

func readUpTo(body io.Reader, limit int, parse func(data []byte, partial bool) (document.Document, error)) (content, error) {
	data, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
	if err != nil {
		return content{}, err
	}
	partial := len(data) > limit
	doc, err := parse(data[:min(len(data), limit)], partial)
	return content{doc, partial}, err
}
