package document

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// pdfOf writes a PDF with one line of text on each page.
func pdfOf(trailer string, pages ...string) string {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"}
	kids := ""
	for _, text := range pages {
		content := "BT /F1 12 Tf 20 100 Td (" + text + ") Tj ET"
		kids += fmt.Sprintf("%d 0 R ", len(objects)+1)
		objects = append(objects,
			fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Resources<</Font<</F1 3 0 R>>>>/Contents %d 0 R>>", len(objects)+2),
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(content), content))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(pages), kids)
	var body, offsets strings.Builder
	body.WriteString("%PDF-1.4\n")
	for i, object := range objects {
		fmt.Fprintf(&offsets, "%010d 00000 n \n", body.Len())
		fmt.Fprintf(&body, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%sxref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %[2]d/Root 1 0 R%[4]s>>\nstartxref\n%d\n%%%%EOF", body.String(), len(objects)+1, offsets.String(), trailer, body.Len())
}

// One test, since compiling the reader takes seconds.
func TestPDF(t *testing.T) {
	cache := t.TempDir()
	SetCacheDir(cache)
	defer SetCacheDir("")
	defer releaseEngine(0)

	doc := mustRead(t, "a.pdf", pdfOf("", `Launch at the caf\351`, "", "On 9 May"))
	if doc.Text() != "## Page 1\n\nLaunch at the café\n\n## Page 3\n\nOn 9 May" || !strings.Contains(doc.Cut, "scans: 2.") {
		t.Errorf("got %+v", doc)
	}
	releaseEngine(0)
	if compiled, _ := filepath.Glob(filepath.Join(cache, "*", "*")); engine.compiled != nil || len(compiled) == 0 {
		t.Errorf("after idling, the engine is %v and the cache holds %q", engine.compiled, compiled)
	}

	doc = mustRead(t, "a.pdf", pdfOf("", slices.Repeat([]string{"a"}, maxPages+1)...))
	if len(doc.Sections) != maxPages || !strings.Contains(doc.Cut, "1000 of 1001 pages") {
		t.Errorf("got %d pages and %q", len(doc.Sections), doc.Cut)
	}

	key := "<" + strings.Repeat("ab", 32) + ">"
	for want, data := range map[error]string{
		errScanned: pdfOf("", ""),
		errDamaged: "%PDF-1.4\nnothing more",
		errLocked:  pdfOf("/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O"+key+"/U"+key+">>", "secret"),
	} {
		if _, err := Read(t.Context(), "a.pdf", "", []byte(data)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, "a.pdf", "", []byte(pdfOf("", "a"))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after the context ended", err)
	}
}
