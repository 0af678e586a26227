package document

import (
	"cmp"
	"io/fs"
	"strconv"
	"strings"
)

const (
	listLevels = 9
	bullet     = "- "
	// longestLabel keeps one pattern, used by every paragraph, from swelling the text.
	longestLabel = 64
)

// wordValue is an element whose content is its "val" attribute.
type wordValue struct {
	Value string `xml:"val,attr"`
}

// listPlace is where a paragraph, or every paragraph of a style, sits in a list.
type listPlace struct {
	List  wordValue `xml:"numId"`
	Level wordValue `xml:"ilvl"`
}

func (p listPlace) or(inherited listPlace) listPlace {
	return listPlace{cmp.Or(p.List, inherited.List), cmp.Or(p.Level, inherited.Level)}
}

type listLevel struct {
	Index  int       `xml:"ilvl,attr"`
	Start  wordValue `xml:"start"`
	Format wordValue `xml:"numFmt"`
	// Pattern is such as "%1.%2)".
	Pattern wordValue `xml:"lvlText"`
	// Legal writes every level's number in digits.
	Legal *wordValue `xml:"isLgl"`
}

// list is one use of a definition. All uses of a definition count together,
// unless they restart it.
type list struct {
	levels   [listLevels]listLevel
	restarts [listLevels]string
	counts   *[listLevels]listCount
}

type listCount struct {
	number  int
	started bool
}

// numbering works out the numbers of lists and headings, which Word does not store.
type numbering map[string]*list

func readNumbering(archive fs.FS) numbering {
	var part struct {
		Definitions []struct {
			ID     string      `xml:"abstractNumId,attr"`
			Levels []listLevel `xml:"lvl"`
		} `xml:"abstractNum"`
		Uses []struct {
			ID         string    `xml:"numId,attr"`
			Definition wordValue `xml:"abstractNumId"`
			Overrides  []struct {
				Index  int         `xml:"ilvl,attr"`
				Start  wordValue   `xml:"startOverride"`
				Levels []listLevel `xml:"lvl"`
			} `xml:"lvlOverride"`
		} `xml:"num"`
	}
	decodeOptional(archive, "word/numbering.xml", &part)
	definitions, lists := map[string]list{}, numbering{}
	for _, definition := range part.Definitions {
		defined := list{counts: new([listLevels]listCount)}
		defined.define(definition.Levels)
		definitions[definition.ID] = defined
	}
	for _, use := range part.Uses {
		if used, ok := definitions[use.Definition.Value]; ok {
			for _, override := range use.Overrides {
				used.define(override.Levels)
				used.restarts[levelIndex(override.Index)] = override.Start.Value
			}
			lists[use.ID] = &used
		}
	}
	return lists
}

func (l *list) define(levels []listLevel) {
	for _, level := range levels {
		l.levels[levelIndex(level.Index)] = level
	}
}

func levelIndex(index int) int { return min(max(index, 0), listLevels-1) }

// next counts a paragraph and returns its depth and its label, such as "2.1. ".
func (n numbering) next(place listPlace) (depth int, label string) {
	if place.List.Value == "" || place.List.Value == "0" {
		return 0, ""
	}
	depth, _ = strconv.Atoi(place.Level.Value)
	depth = levelIndex(depth)
	l := n[place.List.Value]
	if l == nil {
		return depth, bullet
	}
	l.count(depth)
	level := l.levels[depth]
	if level.Format.Value == "bullet" || level.Format.Value == "" || len(level.Pattern.Value) > longestLabel {
		return depth, bullet
	}
	label = level.Pattern.Value
	for i := range depth + 1 {
		format := l.levels[i].Format.Value
		if level.Legal != nil {
			format = "decimal"
		}
		label = strings.ReplaceAll(label, "%"+strconv.Itoa(i+1), numeral(l.counts[i].number, format))
	}
	if len(label) > longestLabel {
		return depth, bullet
	}
	return depth, strings.TrimLeft(label+" ", " ")
}

func (l *list) count(depth int) {
	for i := range depth + 1 {
		switch count := &l.counts[i]; {
		case !count.started || i == depth && l.restarts[i] != "":
			count.number, _ = strconv.Atoi(cmp.Or(l.restarts[i], l.levels[i].Start.Value))
			count.started, l.restarts[i] = true, ""
		case i == depth:
			count.number++
		}
	}
	clear(l.counts[depth+1:])
}

var romanDigits = [3][]string{
	strings.Split(",c,cc,ccc,cd,d,dc,dcc,dccc,cm", ","),
	strings.Split(",x,xx,xxx,xl,l,lx,lxx,lxxx,xc", ","),
	strings.Split(",i,ii,iii,iv,v,vi,vii,viii,ix", ","),
}

// numeral writes digits for the formats of other scripts.
func numeral(number int, format string) string {
	text := strconv.Itoa(number)
	switch {
	case format == "none":
		return ""
	case number < 1 || number > 999:
	case format == "decimalZero" && number < 10:
		return "0" + text
	case strings.HasSuffix(format, "Letter"):
		text = strings.Repeat(string(rune('a'+(number-1)%26)), (number-1)/26+1)
	case strings.HasSuffix(format, "Roman"):
		text = romanDigits[0][number/100] + romanDigits[1][number/10%10] + romanDigits[2][number%10]
	}
	if strings.HasPrefix(format, "upper") {
		return strings.ToUpper(text)
	}
	return text
}
