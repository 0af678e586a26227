package embed

import (
	"bytes"
	"context"
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errandbot/errand/internal/embed/encoder"
	"github.com/errandbot/errand/internal/embed/unigram"
)

func (m tiny) local(options Options) *Local { return &Local{options: options, release: m.release} }

func (m tiny) inFolder(t *testing.T) *Local {
	folder := t.TempDir()
	for name, data := range m.files {
		write(t, filepath.Join(folder, name), data)
	}
	return m.local(Options{Folder: folder})
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

// hub serves the model's files from behind a redirect, as Hugging Face does.
// Intercept sees each request for a file, and may answer it.
func (m tiny) hub(t *testing.T, intercept func(w http.ResponseWriter, r *http.Request) bool) Options {
	mux := http.NewServeMux()
	mux.HandleFunc("/maker/tiny/resolve/0123456789/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/store/"+r.PathValue("name"), http.StatusFound)
	})
	mux.HandleFunc("/store/{name}", func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(m.files[r.PathValue("name")]))
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return Options{Cache: t.TempDir(), Hub: server.URL + "/"}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want %q", err, part)
		}
	}
}

func TestVectorsAreThoseOfThePlainArithmetic(t *testing.T) {
	m := newTiny()
	local := m.inFolder(t)
	tokenizer := must(local.load(t.Context())).tokenizer
	// Lengths around a block of 16 tokens, and around the model's limit.
	var texts []string
	for _, letters := range []int{0, 1, 13, 14, 29, 37, 38, 60} {
		texts = append(texts, strings.Repeat("thequickbrownfox", 4)[:letters])
	}
	for i, got := range must(local.EmbedDocuments(t.Context(), texts)) {
		tokens := tokenizer.Tokens(texts[i])
		parts := [][]int32{tokens}
		if len(tokens) > 38 {
			parts = [][]int32{tokens[:len(tokens)/2], tokens[len(tokens)/2:]}
		}
		want := make([]float64, len(got))
		for _, part := range parts {
			want = sum(want, m.plainly(slices.Concat([]int32{unigram.Start}, part, []int32{unigram.End})))
		}
		for j := range got {
			if want := want[j] / math.Sqrt(dot(want, want)); !(math.Abs(float64(got[j])-want) < 1e-4) {
				t.Fatalf("%d tokens: number %d is %f, want %f", len(tokens), j, got[j], want)
			}
		}
	}
}

func TestQueriesThatCannotBeEmbedded(t *testing.T) {
	local := newTiny().inFolder(t)
	for _, text := range []string{"", " \n", "ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ", "\xff\xfe"} {
		if _, err := local.EmbedQuery(t.Context(), text); !errors.Is(err, ErrNotUnderstood) {
			t.Errorf("%q: got %v", text, err)
		}
	}
	must(local.EmbedQuery(t.Context(), "what is ᏣᎳᎩ"+strings.Repeat(" and more", 1<<20)))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := local.EmbedDocuments(ended, []string{"a"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTheModelIsDownloadedOnceAndOnlyForDocuments(t *testing.T) {
	m := newTiny()
	var requests atomic.Int32
	options := m.hub(t, func(http.ResponseWriter, *http.Request) bool { requests.Add(1); return false })
	waiting := m.local(options)
	must(waiting.EmbedDocuments(t.Context(), nil))
	if _, err := waiting.EmbedQuery(t.Context(), "a"); !errors.Is(err, ErrNotFetched) || requests.Load() != 0 {
		t.Fatalf("got %v after %d requests", err, requests.Load())
	}
	var processes sync.WaitGroup
	for range 3 {
		processes.Go(func() {
			if _, err := m.local(options).EmbedDocuments(t.Context(), []string{"a"}); err != nil {
				t.Error(err)
			}
		})
	}
	processes.Wait()
	if requests.Load() != 2 {
		t.Errorf("%d requests for two files", requests.Load())
	}
	copied := m.inFolder(t)
	if !slices.Equal(must(waiting.EmbedQuery(t.Context(), "a")), must(copied.EmbedQuery(t.Context(), "a"))) || waiting.Name() != copied.Name() {
		t.Error("the download differs from a copy in a folder")
	}
}

func TestABrokenDownloadGoesOnWhereItStopped(t *testing.T) {
	for _, takesRanges := range []bool{true, false} {
		m := newTiny()
		ranges := make(chan string, 2)
		local := m.local(m.hub(t, func(w http.ResponseWriter, r *http.Request) bool {
			if path.Base(r.URL.Path) != "weights" {
				return false
			}
			if ranges <- r.Header.Get("Range"); len(ranges) == 1 {
				_, _ = w.Write(m.files["weights"][:9000])
				w.(http.Flusher).Flush()
				panic(http.ErrAbortHandler)
			}
			if !takesRanges {
				r.Header.Del("Range")
			}
			return false
		}))
		wantError(t, local.Prepare(t.Context(), nil), "cannot download", "HF_ENDPOINT", "BOT_EMBEDDING_DIR")
		if err := local.Check(); !errors.Is(err, ErrNotFetched) {
			t.Fatalf("half a model gave %v", err)
		}
		left := int64(-1)
		if err := local.Prepare(t.Context(), func(done, total int64) { left = total - done }); err != nil || left != 0 {
			t.Fatalf("got %v with %d bytes left", err, left)
		}
		if first, second := <-ranges, <-ranges; first != "" || second != "bytes=9000-" {
			t.Errorf("asked for %q and %q", first, second)
		}
	}
}

func TestAWrongDownloadIsNotKept(t *testing.T) {
	m := newTiny()
	var requests atomic.Int32
	local := m.local(m.hub(t, func(w http.ResponseWriter, _ *http.Request) bool {
		switch requests.Add(1) {
		case 1:
			w.WriteHeader(http.StatusForbidden)
		case 2:
			_, _ = w.Write([]byte("<html>Sign in to the network"))
		default:
			return false
		}
		return true
	}))
	wantError(t, local.Prepare(t.Context(), nil), "403")
	wantError(t, local.Prepare(t.Context(), nil), "checksum")
	must(local.EmbedDocuments(t.Context(), []string{"a"}))
}

func TestAnAdminsFolderIsChecked(t *testing.T) {
	m := newTiny()
	wantError(t, m.local(Options{Folder: t.TempDir()}).Prepare(t.Context(), nil), "no such file", "huggingface.co/maker/tiny/tree/0123456789")

	local := m.inFolder(t)
	weights := filepath.Join(local.folder(), "weights")
	write(t, weights, []byte("version https://git-lfs"))
	wantError(t, local.Check(), "23 bytes instead of")
	write(t, weights, bytes.Repeat([]byte{1}, len(m.files["weights"])))
	wantError(t, local.Prepare(t.Context(), nil), "checksum")
	write(t, weights, m.files["weights"])
	want := must(local.EmbedQuery(t.Context(), "a"))

	// Copying over a file first cuts it short.
	for _, length := range []int{0, len(m.files["weights"]) / 3} {
		write(t, weights, m.files["weights"][:length])
		if _, err := local.EmbedQuery(t.Context(), "a"); !errors.Is(err, encoder.ErrFileChanged) {
			t.Fatalf("got %v", err)
		}
		write(t, weights, m.files["weights"])
		if !slices.Equal(must(local.EmbedQuery(t.Context(), "a")), want) {
			t.Error("the vector changed")
		}
	}
}
