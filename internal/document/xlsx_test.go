package document

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

func saved(t *testing.T, book *excelize.File, errs ...error) Document {
	t.Helper()
	data, err := book.WriteToBuffer()
	if err = errors.Join(append(errs, err)...); err != nil {
		t.Fatal(err)
	}
	return mustRead(t, "a.xlsx", data.String())
}

func TestXlsxCellsLookAsShownAndLoseNoDigits(t *testing.T) {
	day := time.Date(2024, 5, 9, 0, 0, 0, 0, time.UTC)
	custom := func(format string) excelize.Style { return excelize.Style{CustomNumFmt: &format} }
	for _, c := range []struct {
		value any
		style excelize.Style
		want  string
	}{
		{"007", excelize.Style{}, "007"},
		{"12345678901234567890", excelize.Style{}, "12345678901234567890"},
		{123456789012345, excelize.Style{}, "123456789012345"},
		{0.30000000000000004, excelize.Style{}, "0.3"},
		{true, excelize.Style{}, "TRUE"},
		{123, custom("00000"), "00123"},
		{1234.5, custom("#,##0.00"), "1234.50"},
		{1234.5678, custom(`"$"#,##0.00`), "$1234.5678"},
		{-1234.5, custom("#,##0;(#,##0)"), "(1234.5)"},
		{-5, custom("0;[Red]0"), "-5"},
		{0.1234, custom("0%"), "12.34%"},
		{1234567, custom(`0.0,,"M"`), "1234567"},
		{123456789012, custom("0.00E+00"), "123456789012"},
		{42, custom(";;;"), "42"},
		{day, excelize.Style{NumFmt: 14}, "2024-05-09"},
		{day, custom("dd.mm.yyyy"), "2024-05-09"},
		{day, custom("mmm-yy"), "2024-05-09"},
		{day, custom("d/m"), "2024-05-09"},
		{day, excelize.Style{NumFmt: 31}, "2024-05-09"},
		{day.Add(14*time.Hour + 30*time.Minute), excelize.Style{NumFmt: 14}, "2024-05-09 14:30:00"},
		{day.Add(23*time.Hour + 59*time.Second), custom(`[$-F800]dddd\,\ mmmm\ dd\,\ yyyy`), "2024-05-09 23:00:59"},
		{"soon", excelize.Style{NumFmt: 14}, "soon"},
		{3, custom(`0 "days"`), "3 days"},
		{1.5, custom("[h]:mm"), "36:00"},
		{0.75, custom("hh:mm"), "18:00"},
		{-1.25, custom("[h]:mm"), "-30:00"},
		{1.25, custom("hh:mm"), "30:00:00"},
		{45421.75, custom("hh:mm"), "2024-05-09 18:00:00"},
		{0.75, excelize.Style{NumFmt: 18}, "6:00 PM"},
		{61.5 / 86400, excelize.Style{NumFmt: 47}, "01:01.5"},
		{1, excelize.Style{NumFmt: 14}, "1900-01-01"},
		{1.5, custom("# ?/?"), "1.5"},
		{0, custom(`#,##0;-#,##0;"-"`), "0"},
		{5, custom(`General" kg"`), "5 kg"},
		{1234.5, custom(`"Rs." #,##0`), "Rs. 1234.5"},
		{2.25, custom(`0.0" m2"`), "2.25 m2"},
		{0.5, custom(`0,"k"`), "0.5"},
		{5, custom(`[>=1000]0" t";0`), "5"},
		{5551234567, custom("000-000-0000"), "555-123-4567"},
		{400, excelize.Style{Font: &excelize.Font{Strike: true}}, "~~400~~"},
		{"ü", excelize.Style{Font: &excelize.Font{Family: "Wingdings"}}, "✓"},
	} {
		book := excelize.NewFile()
		style, err := book.NewStyle(&c.style)
		doc := saved(t, book, err, book.SetCellValue("Sheet1", "A1", c.value), book.SetCellStyle("Sheet1", "A1", "A1", style))
		if got := doc.Tables[0].Header[0]; got != c.want {
			t.Errorf("%v: got %q, want %q", c.value, got, c.want)
		}
	}
}

func TestXlsxSheets(t *testing.T) {
	book := excelize.NewFile()
	_, emptyErr := book.NewSheet("Empty")
	_, ratesErr := book.NewSheet("Rates")
	doc := saved(t, book, emptyErr, ratesErr,
		book.SetCellValue("Sheet1", "B2", "Sales"),
		book.SetSheetRow("Sheet1", "B4", &[]string{"town", "sum"}),
		book.SetSheetRow("Sheet1", "B5", &[]string{"Oslo, NO", "1"}),
		book.SetSheetRow("Sheet1", "B7", &[]string{"Rome"}),
		book.SetCellValue("Rates", "A1", "rate"),
		book.SetCellFormula("Rates", "A2", "1+1"),
		book.SetSheetVisible("Rates", false))
	const want = "## Sheet Sheet1\n\n,Sales\n\n,town,sum\n,\"Oslo, NO\",1\n\n,Rome\n\n## Sheet Rates (hidden)\n\nrate\n[not calculated: =1+1]"
	if doc.Text() != want || len(doc.Tables) != 2 || brief(doc.Tables[0]) != "Sales > town¦sum > Oslo, NO¦1 / Rome¦" {
		t.Errorf("got %q and %q", doc.Text(), doc.Tables)
	}
	if !strings.Contains(doc.Cut, "formulas") {
		t.Errorf("a formula without a result is not reported: %q", doc.Cut)
	}
}

// workbookOf keeps its parts in an unusual folder. Others follow as names and contents in turn.
func workbookOf(t *testing.T, settings, sheet string, others ...string) string {
	t.Helper()
	return zipped(t, append(others,
		"_rels/.rels", `<Relationships><Relationship Id="a" Type="x/officeDocument" Target="/data/Book.xml"/></Relationships>`,
		"data/book.xml", `<workbook xmlns:r="r">`+settings+`<sheets><sheet name="S" r:id="a"/></sheets></workbook>`,
		"data/_rels/book.xml.rels", `<Relationships><Relationship Id="a" Type="x/worksheet" Target="s.xml"/><Relationship Id="b" Type="x/styles" Target="../looks.xml"/></Relationships>`,
		"looks.xml", `<styleSheet><cellXfs><xf numFmtId=""/><xf numFmtId="14"/><xf numFmtId="46"/></cellXfs></styleSheet>`,
		"data/s.xml", `<worksheet xmlns:r="r">`+sheet+`</worksheet>`)...)
}

// sheetData writes a sheet's data from rows such as "a,b / 1,2".
func sheetData(rows string) string {
	var out strings.Builder
	for row := range strings.SplitSeq(rows, " / ") {
		out.WriteString("<row>")
		for cell := range strings.SplitSeq(row, ",") {
			fmt.Fprintf(&out, `<c t="str"><v>%s</v></c>`, cell)
		}
		out.WriteString("</row>")
	}
	return "<sheetData>" + out.String() + "</sheetData>"
}

func mustReadXlsx(t *testing.T, data string) Document {
	t.Helper()
	doc, err := readXlsx(t.Context(), []byte(data))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestXlsxCellsAsProgramsStoreThem(t *testing.T) {
	runs := func(property, text string) string {
		return `<c t="inlineStr"><is><r><t>10</t></r><r><rPr>` + property + `</rPr><t>` + text + `</t></r><rPh><t>ten</t></rPh></is></c>`
	}
	const from1904, recalculate = `<workbookPr date1904="true"/>`, `<calcPr fullCalcOnLoad="1"/>`
	for _, c := range []struct{ settings, cells, want string }{
		{from1904, `<c s="1"><v>1</v></c><c s="2"><v>1.25</v></c>`, "1904-01-02¦30:00:00"},
		{"", `<c s=""><v>1</v></c><c s="99"><v>2</v></c>`, "1¦2"},
		{"", `<c r="B1"><v>2</v></c><c r="A1"><v>1</v></c>`, "1¦2"},
		{"", `<c t="d"><v>2024-05-09T00:00:00Z</v></c><c t="e"><v>#N/A</v></c>`, "2024-05-09¦#N/A"},
		{"", `<c t="str"><v>a_x000D_&#10;b_x005F_x0041_</v></c>`, "a\nb_x0041_"},
		{"", runs(`<vertAlign val="superscript"/>`, "-6"), "10⁻⁶"},
		{"", runs(`<vertAlign val="subscript"/>`, "max"), "10_(max)"},
		{"", runs(`<strike/>`, " 25"), "10 ~~25~~"},
		{"", runs(`<strike val="0"/>`, "0"), "100"},
		{"", runs(`<rFont val="Symbol"/>`, "m"), "10μ"},
		{"", `<c><f>1+1</f><v/></c><c t="str"><f>""</f><v/></c><c><f>1-1</f><v>0</v></c>`, "[not calculated: =1+1]¦0"},
		{recalculate, `<c><f>1+1</f><v>0</v></c>`, "[not calculated: =1+1]"},
		{recalculate, `<c><f>1-1</f><v>0</v></c><c><f>1+1</f><v>2</v></c>`, "0¦2"},
	} {
		doc := mustReadXlsx(t, workbookOf(t, c.settings, "<sheetData><row>"+c.cells+"</row></sheetData>"))
		if got := strings.Join(doc.Tables[0].Header, "¦"); got != c.want || (doc.Cut != "") != strings.Contains(c.want, "not calculated") {
			t.Errorf("%s: got %q and %q, want %q", c.cells, got, doc.Cut, c.want)
		}
	}
}

func TestXlsxLayouts(t *testing.T) {
	for name, c := range map[string]struct{ rows, merges, want string }{
		"groups":         {"region,shop,sum / North,A,10 / ,B,20", "A2:A3", " > region¦shop¦sum > North¦A¦10 / North¦B¦20"},
		"amount":         {"shop,rent,Year / A,$10,2025 / B / C,5,2026", "B2:B3 C2:C3", " > shop¦rent¦Year > A¦$10¦2025 / B¦¦2025 / C¦5¦2026"},
		"covered amount": {"shop,rent / A,10 / B,10", "B2:B3", " > shop¦rent > A¦10 / B¦"},
		"across":         {"who,Mon,Tue / Ann,off / Bo,8 / Total,,8", "B2:C2 B3:C3 A4:B4", " > who¦Mon¦Tue > Ann¦off¦off / Bo¦8¦ / Total¦¦8"},
		"title":          {"Sales / a,b,c / 1,2,3", "A1:C1", "Sales > a¦b¦c > 1¦2¦3"},
		"two-row header": {"Shop,Days,,Note / ,1,2 / A,5,6,x", "A1:A2 B1:C1 D1:D2", " > Shop¦Days 1¦Days 2¦Note > A¦5¦6¦x"},
		"groups above":   {",2025,,2026 / Shop,Nov,Dec,Jan,Feb / A,1,2,3,4", "B1:C1 D1:E1", " > Shop¦2025 Nov¦2025 Dec¦2026 Jan¦2026 Feb > A¦1¦2¦3¦4"},
		"wide name":      {"Name,,Town / Ann,Lee,Oslo / Bo,Ek,Rome", "A1:B1", " > Name¦Name¦Town > Ann¦Lee¦Oslo / Bo¦Ek¦Rome"},
		"details":        {"By,Ann / For,May / Page,one /  / a,b,c / x,y,z", "", "By¦Ann / For¦May / Page¦one > a¦b¦c > x¦y¦z"},
	} {
		var merges strings.Builder
		for ref := range strings.FieldsSeq(c.merges) {
			fmt.Fprintf(&merges, `<mergeCell ref=%q/>`, ref)
		}
		if got := brief(mustReadXlsx(t, workbookOf(t, "", sheetData(c.rows)+merges.String())).Tables[0]); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	filtered := workbookOf(t, "", sheetData("sent,by,Ann / a,b,c / x,y,z")+`<autoFilter ref="A2:C3"/>`)
	if got := brief(mustReadXlsx(t, filtered).Tables[0]); got != "sent¦by¦Ann > a¦b¦c > x¦y¦z" {
		t.Errorf("under a filter: got %q", got)
	}
}

func TestXlsxKeepsWhatIsHiddenOrAttached(t *testing.T) {
	const sheet = "Sheet1"
	book := excelize.NewFile()
	doc := saved(t, book,
		book.SetSheetRow(sheet, "A1", &[]string{"item", "price", "cost"}),
		book.SetSheetRow(sheet, "A2", &[]string{"Desk", "90", "50"}),
		book.SetSheetRow(sheet, "A3", &[]string{"Lamp", "20", "9"}),
		book.SetRowVisible(sheet, 3, false), book.SetColVisible(sheet, "C", false),
		book.SetCellHyperLink(sheet, "A2", "https://example.test/desk", "External"),
		book.AddComment(sheet, excelize.Comment{Cell: "B2", Text: "Net"}),
		book.AddComment(sheet, excelize.Comment{Cell: "F9", Text: "Ask Bo"}),
		book.AddShape(sheet, &excelize.Shape{Cell: "H1", Type: "rect", Paragraph: []excelize.RichTextRun{{Text: "Draft"}}}))
	const text = "item,price,cost [hidden column]\nDesk [link: https://example.test/desk],90 [note: Net],50\nLamp,20,9 [hidden row]\n\n[note on F9: Ask Bo]\n[text box: Draft]"
	const table = " > item¦price¦cost¦[hidden]¦item [link]¦price [note] > Desk¦90¦50¦¦https://example.test/desk¦Net / Lamp¦20¦9¦yes¦¦"
	if doc.Sections[0].Text != text || brief(doc.Tables[0]) != table || len(doc.Tables[0].Notes) != 2 {
		t.Errorf("got %q and %q", doc.Sections[0].Text, doc.Tables[0])
	}
}

func TestXlsxMemoryFollowsTheFilledCells(t *testing.T) {
	var rows strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&rows, `<row r="%d"><c><v>1</v></c><c r="XFD%[1]d"><v>2</v></c></row>`, 1+i*500)
	}
	sheet := "<worksheet><sheetData>" + rows.String() + `</sheetData><mergeCell ref="B1:XFC1048576"/></worksheet>`
	doc, bytes := allocated(t, "a.xlsx", zipped(t,
		"_rels/.rels", `<Relationships><Relationship Id="a" Type="x/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/workbook.xml", `<workbook><sheets><sheet name="S" id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels", `<Relationships><Relationship Id="a" Target="s.xml"/></Relationships>`, "xl/s.xml", sheet))
	if table := doc.Tables[0]; len(table.Rows) != 1999 || len(table.Header) != 2 || doc.Cut != "" || bytes > 10<<20 {
		t.Errorf("%d rows of %d columns took %d bytes: %q", len(table.Rows), len(table.Header), bytes, doc.Cut)
	}
}

func TestXlsxPastALimitSaysSo(t *testing.T) {
	long := sheetData("a,b / " + strings.Repeat("x", 30_000) + ",1" + strings.Repeat(" / ,1", 1000))
	doc := mustReadXlsx(t, workbookOf(t, "", long+`<mergeCell ref="A2:A1002"/>`))
	if !strings.Contains(doc.Cut, "merged cells") || len(doc.Text()) > MaxBytes+10_000 {
		t.Errorf("got %d bytes and %q", len(doc.Text()), doc.Cut)
	}
	doc = mustReadXlsx(t, workbookOf(t, "", "<sheetData>"+strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, 30)+"</sheetData>",
		"xl/sharedStrings.xml", "<sst><si><t>"+strings.Repeat("x", 1<<20)+"</t></si></sst>"))
	if !strings.Contains(doc.Cut, "after row 19 ") || len(doc.Tables[0].Rows) != 18 {
		t.Errorf("got %d rows and %q", len(doc.Tables[0].Rows), doc.Cut)
	}
}

func TestADamagedSheetIsRefused(t *testing.T) {
	for _, sheet := range []string{`<sheetData><row><c><v>1</v></c>`, `<sheetData><row><c t="s"><v>7</v></c></row></sheetData>`, `<sheetData><row><c r="ZZZZ1"/></row></sheetData>`} {
		if _, err := readXlsx(t.Context(), []byte(workbookOf(t, "", sheet))); !errors.Is(err, errDamaged) {
			t.Errorf("%s: got %v", sheet, err)
		}
	}
}

func TestNoCellIsLostInAnyLayout(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 5))
		var rows, want []string
		for r := range 1 + random.IntN(8) {
			row := make([]string, 1+random.IntN(6))
			for c := range row {
				if random.IntN(3) > 0 || r+c == 0 {
					row[c] = fmt.Sprintf([]string{"(%d)", "(w%d)"}[random.IntN(2)], len(want))
					want = append(want, row[c])
				}
			}
			rows = append(rows, strings.Join(row, ","))
		}
		left, top := 'A'+random.IntN(5), 1+random.IntN(6)
		area := fmt.Sprintf(`ref="%c%d:%c%d"`, left, top, left+random.IntN(3), top+random.IntN(3))
		doc := mustReadXlsx(t, workbookOf(t, "", sheetData(strings.Join(rows, " / "))+"<mergeCell "+area+`/><hyperlink location="x" `+area+"/>"))
		table := brief(doc.Tables[0])
		if i := slices.IndexFunc(want, func(cell string) bool { return !strings.Contains(table, cell) || !strings.Contains(doc.Text(), cell) }); i >= 0 {
			t.Fatalf("seed %d: %q with %s lost %s: %q", seed, rows, area, want[i], table)
		}
	}
}

func TestATableBelowAnotherIsItsOwn(t *testing.T) {
	book := excelize.NewFile()
	rows := slices.Concat([][]string{{"town", "sales"}}, slices.Repeat([][]string{{"Oslo", "10"}}, 2*sampleRows),
		[][]string{nil, {"Refunds"}, nil, {"town", "refunded"}, {"Oslo", "3"}, nil, {"reason", "cases"}, {"broken", "1"}})
	var errs []error
	for i, row := range rows {
		errs = append(errs, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	doc := saved(t, book, errs...)
	if len(doc.Tables) != 2 || !strings.Contains(notesOn(doc), `is in "Sheet1, table 2"`) || len(doc.Tables[0].Rows) != 2*sampleRows {
		t.Fatalf("got %q", doc.Tables)
	}
	if got := brief(doc.Tables[1]); got != "Refunds¦ > town¦refunded > Oslo¦3 / reason¦cases / broken¦1" || !strings.Contains(notesOn(doc), "rows[1] may be the header") {
		t.Errorf("got %q and %q", got, notesOn(doc))
	}
}

func TestXlsxNamesItsPicturesAndCharts(t *testing.T) {
	picture := func(side int, description string) *excelize.Picture {
		var data bytes.Buffer
		if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, side, side))); err != nil {
			t.Fatal(err)
		}
		return &excelize.Picture{Extension: ".png", File: data.Bytes(), Format: &excelize.GraphicOptions{AltText: description}}
	}
	chart := &excelize.Chart{Type: excelize.Col, Series: []excelize.ChartSeries{{Values: "Sheet1!$A$1:$A$2"}}}
	book := excelize.NewFile()
	doc := saved(t, book, book.SetSheetCol("Sheet1", "A1", &[]int{1, 2}),
		book.AddPictureFromBytes("Sheet1", "C1", picture(400, "A receipt")), book.AddPictureFromBytes("Sheet1", "K1", picture(20, "Logo")),
		book.AddChart("Sheet1", "C30", chart), book.AddChartSheet("Trend", chart))
	const want = "## Sheet Sheet1\n\n1\n2\n\n[Picture, not read: A receipt]\n[Picture, not read: Logo]\n[Chart, not read]\n\n## Sheet Trend\n\n[Chart, not read]"
	if doc.Text() != want || !strings.Contains(doc.Cut, "not 1 picture and 2 charts.") {
		t.Errorf("got %q, and the sender is told %q", doc.Text(), doc.Cut)
	}
}

func TestXlsxPictureInACellIsNoError(t *testing.T) {
	doc := mustRead(t, "a.xlsx", workbookOf(t, "", `<sheetData><row><c t="e" vm="1"><v>#VALUE!</v></c><c t="e"><v>#VALUE!</v></c></row></sheetData>`,
		"xl/richData/richValueRel.xml", "<richValueRels/>"))
	if !strings.HasSuffix(doc.Text(), `"[Picture, not read]",#VALUE!`) || !strings.Contains(doc.Cut, "1 picture") {
		t.Errorf("got %q, and the sender is told %q", doc.Text(), doc.Cut)
	}
}
