package document

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// This file reads DrawingML, which holds the text of slides, and the SmartArt of slides and documents.

const emuPerInch = 914400

// largeArea tells a figure from a logo: four square inches.
const largeArea = 4 * emuPerInch * emuPerInch

func isLarge(extent *element) bool {
	return float64(extent.number("cx"))*float64(extent.number("cy")) >= largeArea
}

// graphic reads a table, a chart or SmartArt. It returns "" for a picture or a shape.
func (p officePart) graphic(data *element) string {
	switch path.Base(data.attr("uri")) {
	case "table":
		return p.drawnTable(data.child("tbl"))
	case "chart", "chartex":
		return p.chart(p.optionalTree(p.target(data.child("chart").relationID())))
	case "diagram":
		return p.smartArt(p.target(data.child("relIds").attr("dm")))
	case "ole":
		return p.unread.object(data.find("oleObj").attr("progId"))
	}
	return ""
}

func (p officePart) drawnTable(e *element) string {
	var table textTable
	for _, row := range e.all("tr") {
		for _, cell := range row.all("tc") {
			switch {
			case isOn(cell.attr("hMerge")):
				table.addMergedLeft()
			case isOn(cell.attr("vMerge")):
				table.addMergedAbove()
			default:
				table.add(p.textBody(cell.child("txBody"), false))
			}
		}
		table.endRow()
	}
	return table.markdown()
}

// textBody writes one line for each paragraph. Bulleted is what they are unless they say otherwise.
func (p officePart) textBody(body *element, bulleted bool) string {
	var lines []string
	var counts [listLevels]int
	for _, paragraph := range body.all("p") {
		text := strings.TrimSpace(inlineMarkdown(p.drawnRuns(paragraph)))
		if text == "" {
			continue
		}
		properties := paragraph.child("pPr")
		depth, label := levelIndex(properties.number("lvl")), ""
		clear(counts[depth+1:])
		if auto := properties.child("buAutoNum"); auto != nil {
			label = autoNumber(auto.attr("type"), max(auto.number("startAt"), 1)+counts[depth])
			counts[depth]++
		} else if counts[depth] = 0; properties.child("buChar") != nil || bulleted && properties.child("buNone") == nil {
			label = bullet
		}
		lines = append(lines, strings.Repeat("  ", depth)+label+text)
	}
	return strings.Join(lines, "\n")
}

// autoNumber takes a scheme such as "alphaLcParenR".
func autoNumber(scheme string, number int) string {
	formats := map[string]string{"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman"}
	text := numeral(number, formats[scheme[:min(len(scheme), len("alphaLc"))]])
	if strings.Contains(scheme, "Paren") {
		return text + ") "
	}
	return text + ". "
}

func (p officePart) drawnRuns(parent *element) []styledText {
	var pieces []styledText
	for _, e := range parent.children {
		switch e.name {
		case "r", "fld":
			properties := e.child("rPr")
			text := privateInFont(properties.child("sym").attr("typeface"), e.child("t").content())
			piece := styledText{text: inFont(properties.child("latin").attr("typeface"), text)}
			piece.struck = cmp.Or(properties.attr("strike"), "noStrike") != "noStrike"
			piece.link = p.link(properties.child("hlinkClick").relationID())
			if shift, _ := strconv.ParseFloat(strings.TrimSuffix(properties.attr("baseline"), "%"), 64); shift > 0 {
				piece.script = superscript
			} else if shift < 0 {
				piece.script = subscript
			}
			pieces = append(pieces, piece)
		case "br":
			pieces = append(pieces, plainText("\n")...)
		case "oMath", "oMathPara":
			pieces = append(pieces, plainText(equation(e))...)
		default:
			pieces = append(pieces, p.drawnRuns(e)...)
		}
	}
	return pieces
}

// smartArt writes a diagram as a nested list, as its author typed it.
func (p officePart) smartArt(name string) string {
	model := p.optionalTree(name)
	if model == nil {
		return p.unread.object("SmartArt")
	}
	part, points := p.part(name), model.all("pt")
	texts, children := map[string]string{}, map[string][]string{}
	for _, point := range points {
		texts[point.attr("modelId")] = oneLine(part.textBody(point.child("t"), false))
	}
	connections := model.all("cxn")
	slices.SortStableFunc(connections, func(a, b *element) int { return cmp.Compare(a.number("srcOrd"), b.number("srcOrd")) })
	for _, connection := range connections {
		if cmp.Or(connection.attr("type"), "parOf") == "parOf" {
			children[connection.attr("srcId")] = append(children[connection.attr("srcId")], connection.attr("destId"))
		}
	}
	var out strings.Builder
	var write func(id string, depth int)
	write = func(id string, depth int) {
		text, unwritten := texts[id]
		if !unwritten {
			return
		}
		if delete(texts, id); text != "" {
			out.WriteString(strings.Repeat("  ", levelIndex(depth)) + bullet + text + "\n")
			depth++
		}
		for _, child := range children[id] {
			write(child, depth)
		}
	}
	for _, point := range points { // the root comes first
		write(point.attr("modelId"), 0)
	}
	if out.Len() == 0 {
		return notRead("Diagram without text", "")
	}
	return "Diagram:\n" + out.String()
}
