package document

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	// pdfMemoryPages is 512 MB.
	pdfMemoryPages = 8192
	pdfIdle        = time.Minute

	errLocked  problem = "The PDF is protected by a password. Send a copy without one."
	errScanned problem = "The PDF has no text, only pictures of pages. Run it through OCR, or send the pages as images."
)

// pdfium marks a hyphen at the end of a line with a control character.
var pdfMarks = strings.NewReplacer("\r\n", "\n", "\x02", "-", "\ufffe", "-", "\x00", "")

// engine holds PDFium's compiled code between files. Whoever has put a token in
// turn owns the other fields, so one PDF at a time takes memory.
var engine = struct {
	turn     chan struct{}
	cacheDir string
	compiled wazero.CompilationCache
	lastUsed time.Time
}{turn: make(chan struct{}, 1)}

// SetCacheDir names a folder for the compiled PDF reader, which saves seconds on
// the first PDF after a start or an idle minute. Its content is run as machine
// code, so only this program's user may be able to write there.
func SetCacheDir(dir string) {
	engine.turn <- struct{}{}
	engine.cacheDir = dir
	<-engine.turn
}

func readPDF(ctx context.Context, data []byte) (Document, error) {
	select {
	case engine.turn <- struct{}{}:
	case <-ctx.Done():
		return Document{}, ctx.Err()
	}
	defer func() {
		engine.lastUsed = time.Now()
		<-engine.turn
		time.AfterFunc(pdfIdle, func() { releaseEngine(pdfIdle) })
	}()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	pool, err := startPDFium(ctx)
	if err != nil {
		return Document{}, fmt.Errorf("the PDF reader did not start: %w", err)
	}
	defer pool.Close()
	// The clock starts here, since compiling is not the file's fault.
	defer time.AfterFunc(maxTime, func() { cancel(context.DeadlineExceeded) }).Stop()
	reader, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return Document{}, fmt.Errorf("the PDF reader did not start: %w", err)
	}
	doc, err := readPages(ctx, reader, data)
	return doc, cmp.Or(context.Cause(ctx), err)
}

// startPDFium makes a sandbox with no files, which ends with ctx.
func startPDFium(ctx context.Context) (pdfium.Pool, error) {
	if engine.compiled == nil {
		engine.compiled = wazero.NewCompilationCache()
		if engine.cacheDir != "" {
			// A folder that cannot be made only costs time.
			if onDisk, err := wazero.NewCompilationCacheWithDir(engine.cacheDir); err == nil {
				engine.compiled = onDisk
			}
		}
	}
	return webassembly.Init(webassembly.Config{
		Context:  experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0)),
		MaxTotal: 1,
		FSConfig: wazero.NewFSConfig(), // left nil, it mounts the whole disk
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithCompilationCache(engine.compiled).
			WithMemoryLimitPages(pdfMemoryPages).
			WithCloseOnContextDone(true),
	})
}

// releaseEngine gives the memory back if no PDF has been read for a while.
func releaseEngine(idle time.Duration) {
	engine.turn <- struct{}{}
	defer func() { <-engine.turn }()
	if engine.compiled != nil && time.Since(engine.lastUsed) >= idle {
		_ = engine.compiled.Close(context.Background())
		engine.compiled = nil
		runtime.GC() // finalizers unmap the code, and the next collection frees the rest
		debug.FreeOSMemory()
	}
}

func readPages(ctx context.Context, reader pdfium.Pdfium, data []byte) (Document, error) {
	opened, err := reader.OpenDocument(&requests.OpenDocument{File: &data})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return Document{}, errLocked
	} else if err != nil {
		return Document{}, errDamaged
	}
	pages, err := reader.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return Document{}, errDamaged
	}
	var doc Document
	var blank []string
	size := 0
	for index := 0; index < pages.PageCount && ctx.Err() == nil; index++ {
		if index == maxPages || size > MaxBytes {
			doc.leaveOut("Only the first %d of %d pages were read, because the limit is %d pages and %d MB of text. Split the PDF to have the rest read.", index, pages.PageCount, maxPages, MaxBytes>>20)
			break
		}
		page, err := reader.GetPageText(&requests.GetPageText{Page: requests.Page{ByIndex: &requests.PageByIndex{Document: opened.Document, Index: index}}})
		if err != nil {
			return Document{}, problemf("Page %d of the PDF is damaged or too complex to read. Print the file to a new PDF and send that.", index+1)
		}
		number := strconv.Itoa(index + 1)
		if text := strings.TrimSpace(pdfMarks.Replace(page.Text)); text == "" {
			blank = append(blank, number)
		} else {
			doc.Sections = append(doc.Sections, Section{Label: "Page " + number, Text: text})
			size += len(text)
		}
	}
	if len(doc.Sections) == 0 {
		return Document{}, errScanned
	}
	if len(blank) > 10 {
		blank = append(blank[:10], fmt.Sprintf("and %d more", len(blank)-10))
	}
	if len(blank) > 0 {
		doc.leaveOut("These pages have no text, and may be scans: %s. Send them as images to have them read.", strings.Join(blank, ", "))
	}
	return doc, nil
}
