package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"io"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/xuri/excelize/v2"
)

// marker starts each piece of generated text, so that it can be found in what the model got.
const marker = "Quarterly"

// needle is what a search must find among the generated text.
const needle = "The pelican colony nests on pier 27 from March until June."

var mediaTypes = map[string]string{
	".txt": "text/plain", ".csv": "text/csv", ".pdf": "application/pdf", ".jpg": "image/jpeg",
	".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
	".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}

func repeated[T any](n int, item func(i int) T) []T {
	items := make([]T, n)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

// prose is new each time, so that no cache helps. Of its 8,000 made-up words,
// a few are common and most are rare, as in real text.
func prose(words int) string {
	const syllables = "badekilomunaperisotuvawezibocudafegihojy"
	syllable := func(n int) string { return syllables[n%20*2:][:2] }
	return marker + strings.Join(repeated(words-1, func(int) string {
		rank := int(math.Pow(8000, rand.Float64()))
		return " " + syllable(rank) + syllable(rank/20) + syllable(rank/400)
	}), "") + "."
}

func paragraphs(n int, format string) string {
	return strings.Join(repeated(n, func(int) string { return fmt.Sprintf(format, prose(60)) }), "")
}

const termValue = 31

// sumOf is an expression of n terms, each worth termValue.
func sumOf(n int) string {
	return strings.Join(repeated(n, func(i int) string { return fmt.Sprintf("(%d / %d)", termValue*(i+2), i+2) }), " + ")
}

func textFile(n int) ([]byte, error) { return []byte(paragraphs(n, "%s\n\n")), nil }

var orderColumns = []any{"order", "date", "amount", "note"}

func order(i int) []any {
	return []any{i + 1, fmt.Sprintf("2026-%02d-%02d", i%12+1, i%28+1), float64(rand.IntN(100_000)) / 100, prose(4)}
}

func csvFile(rows int) ([]byte, error) {
	var file []byte
	for _, row := range append([][]any{orderColumns}, repeated(rows, order)...) {
		file = fmt.Appendf(file, "%v,%v,%v,%v\n", row...)
	}
	return file, nil
}

func xlsxFile(rows int) ([]byte, error) {
	book := excelize.NewFile()
	defer book.Close()
	for i, row := range append([][]any{orderColumns}, repeated(rows, order)...) {
		if err := book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row); err != nil {
			return nil, err
		}
	}
	var file bytes.Buffer
	err := book.Write(&file)
	return file.Bytes(), err
}

func zipped(parts map[string]string) ([]byte, error) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range parts {
		part, err := archive.Create(name)
		if err == nil {
			_, err = io.WriteString(part, content)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return file.Bytes(), err
}

const officeRelations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

// relations numbers its targets from r0.
func relations(kind string, targets ...string) string {
	return "<Relationships>" + strings.Join(repeated(len(targets), func(i int) string {
		return fmt.Sprintf(`<Relationship Id="r%d" Type="%s/%s" Target=%q/>`, i, officeRelations, kind, targets[i])
	}), "") + "</Relationships>"
}

func docxFile(n int) ([]byte, error) {
	return zipped(map[string]string{
		"_rels/.rels": relations("officeDocument", "word/document.xml"),
		"word/document.xml": `<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>` +
			paragraphs(n, "<w:p><w:r><w:t>%s</w:t></w:r></w:p>") + "</w:body></w:document>",
	})
}

func pptxFile(slides int) ([]byte, error) {
	names := repeated(slides, func(i int) string { return fmt.Sprint("slides/slide", i, ".xml") })
	list := repeated(slides, func(i int) string { return fmt.Sprintf(`<sldId r:id="r%d"/>`, i) })
	parts := map[string]string{
		"_rels/.rels":                     relations("officeDocument", "ppt/presentation.xml"),
		"ppt/presentation.xml":            `<presentation xmlns:r="` + officeRelations + `"><sldIdLst>` + strings.Join(list, "") + "</sldIdLst></presentation>",
		"ppt/_rels/presentation.xml.rels": relations("slide", names...),
	}
	for _, name := range names {
		parts["ppt/"+name] = "<sld><cSld><spTree>" + paragraphs(2, "<sp><txBody><p><r><t>%s</t></r></p></txBody></sp>") + "</spTree></cSld></sld>"
	}
	return zipped(parts)
}

// pdfFile has 40 lines on each page.
func pdfFile(pages int) ([]byte, error) {
	kids := repeated(pages, func(i int) string { return fmt.Sprintf("%d 0 R", 4+2*i) })
	objects := []string{
		"<</Type/Catalog/Pages 2 0 R>>",
		fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", pages, strings.Join(kids, " ")),
		"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
	}
	for range pages {
		text := "BT /F1 11 Tf 16 TL 50 780 Td " + strings.Join(repeated(40, func(int) string { return "(" + prose(12) + ") '" }), "\n") + " ET"
		objects = append(objects,
			fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F1 3 0 R>>>>/Contents %d 0 R>>", len(objects)+2),
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(text), text))
	}
	file, index := []byte("%PDF-1.4\n"), fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		index = fmt.Appendf(index, "%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(file, "%strailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF", index, len(objects)+1, len(file)), nil
}

// jpegFile is a gradient with grain, which compresses about as a photograph does.
func jpegFile(pixels int) ([]byte, error) {
	side := int(math.Sqrt(float64(pixels)))
	photo := image.NewRGBA(image.Rect(0, 0, side, side))
	for i := range side * side {
		x, y := i%side, i/side
		grain := rand.IntN(48)
		photo.SetRGBA(x, y, color.RGBA{R: uint8(x*200/side + grain), G: uint8(y*200/side + grain), B: uint8(100 + grain), A: 255})
	}
	var file bytes.Buffer
	err := jpeg.Encode(&file, photo, nil)
	return file.Bytes(), err
}
