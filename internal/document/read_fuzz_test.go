package document

import (
	"bytes"
	"image/jpeg"
	"image/png"
	"testing"
	"unicode/utf8"
)

// checkRead goes below Read, which would report a panic as a damaged file.
func checkRead(t *testing.T, name, data string) {
	if doc, err := read(t.Context(), name, "", []byte(data), true); err == nil && utf8.ValidString(data) && !utf8.ValidString(doc.Text()) {
		t.Errorf("got %q", doc.Text())
	}
}

func FuzzDocx(f *testing.F) {
	f.Add(`<p><pPr><pStyle val="Heading1"/><numPr><ilvl val="1"/><numId val="1"/></numPr></pPr><r><rPr><vertAlign val="superscript"/></rPr><t>a</t><sym font="Symbol" char="F061"/></r></p>`)
	f.Add(`<tbl><tr><tc><tcPr><gridSpan val="2"/><vMerge/></tcPr><p><ins><r><t>a</t></r></ins><del><r><delText>b</delText></r></del></p></tc></tr></tbl>`)
	f.Add(`<p><oMath><f><num><r><t>1</t></r></num><den><sSup><e/><sup/></sSup></den></f></oMath><r><fldChar fldCharType="begin"/><instrText>HYPERLINK "a"</instrText></r></p>`)
	f.Add(`<p><r><drawing>` + chartGraphic + diagramGraphic + `</drawing></r></p>`)
	f.Fuzz(func(t *testing.T, body string) { checkRead(t, "a.docx", docxOf(t, body)) })
}

func FuzzPptx(f *testing.F) {
	f.Add(`<sp><spPr><xfrm><off x="1" y="2"/></xfrm></spPr><txBody><p><pPr lvl="1"><buAutoNum type="romanLcPeriod" startAt="2"/></pPr><r><t>a</t></r></p></txBody></sp>`+
		`<graphicFrame><graphicData uri="x/table"><tbl><tr><tc gridSpan="2"/><tc vMerge="1"/></tr></tbl></graphicData></graphicFrame>`+
		"<graphicFrame>"+chartGraphic+"</graphicFrame><graphicFrame>"+diagramGraphic+"</graphicFrame>", salesChart, teamDiagram)
	f.Fuzz(func(t *testing.T, shapes, chart, diagram string) {
		checkRead(t, "a.pptx", zipped(t,
			"_rels/.rels", relationsOf("officeDocument", "p.xml"),
			"p.xml", `<presentation><sldIdLst><sldId r:id="r1"/></sldIdLst></presentation>`,
			"_rels/p.xml.rels", relationsOf("slide", "1.xml"),
			"1.xml", "<sld><cSld><spTree>"+shapes+"</spTree></cSld></sld>",
			"_rels/1.xml.rels", relationsOf("chart", "c.xml", "diagramData", "d.xml"), "c.xml", chart, "d.xml", diagram))
	})
}

func FuzzXlsx(f *testing.F) {
	f.Add(sheetData("Title / a,b / 1,2") + `<mergeCells><mergeCell ref="A1:B1"/></mergeCells>`)
	f.Add(`<cols><col min="1" max="2" hidden="1"/></cols><sheetData><row r="2" hidden="1"><c r="B2" s="1"><f>A1</f><v>45421.5</v></c>` +
		`<c s="2"><v>1.5</v></c><c t="inlineStr"><is><r><t>_x000D_a</t></r></is></c><c t="s"><v>0</v></c></row></sheetData>`)
	f.Fuzz(func(t *testing.T, sheet string) { checkRead(t, "a.xlsx", workbookOf(t, "", sheet)) })
}

func FuzzHTML(f *testing.F) {
	f.Add(`<meta charset=utf-8><h1>a<sup>2</sup></h1><table><tr><th colspan=2 rowspan=3>b<tr><td><s>c</s><table><td>d</table></table><ol start=3><li><math><mi>x</mi></math></ol>`)
	f.Fuzz(func(t *testing.T, page string) { checkRead(t, "a.html", page) })
}

func FuzzMarkdownFile(f *testing.F) {
	f.Add("# T\n\n| a | b |\n|---|--:|\n| 1 \\| 2 | 3 |\n\n```\n# no\n```\n")
	f.Add("\xff\xfea\x00\r\x00")
	f.Add("caf\xe9\r\n")
	f.Fuzz(func(t *testing.T, text string) { checkRead(t, "a.md", text) })
}

func FuzzImageTags(f *testing.F) {
	var asPNG, plain bytes.Buffer
	if png.Encode(&asPNG, cornered(4, 4)) != nil || jpeg.Encode(&plain, cornered(4, 4), nil) != nil {
		f.Fatal("the seeds cannot be encoded")
	}
	const turned = "II*\x00\x08\x00\x00\x00\x01\x00\x12\x01\x03\x00\x01\x00\x00\x00\x06\x00\x00\x00\x00\x00\x00\x00"
	f.Add(asPNG.Bytes())
	f.Add([]byte(turned))
	f.Add(append([]byte("\xff\xd8\xff\xe1\x00\x22Exif\x00\x00"+turned), plain.Bytes()[2:]...))
	f.Add([]byte("RIFF\x00\x00\x00\x00WEBPEXIF\x1a\x00\x00\x00" + turned))
	f.Add([]byte("\x00\x00\x00\x18ftypM4A \x00\x00\x00\x00"))
	f.Fuzz(func(_ *testing.T, data []byte) {
		IsAudio("a", "", data)
		format, _ := imageFormatOf(data)
		readImageTags(format.mediaType, data)
		if format.mediaType == "image/jpeg" {
			jpegBytesPerPixel(data)
		}
	})
}
