package passage

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// anchors returns a function that gives the fragment that links to a section, or "". It must be called for each in turn.
func anchors(format string, page []byte) func(section) string {
	switch {
	case page != nil:
		ids := headingIDs(page)
		return func(s section) (id string) {
			if key := lettersOf(plainHeading(s.heading)); len(ids[key]) > 0 && s.level > 0 {
				id, ids[key] = ids[key][0], ids[key][1:]
			}
			return id
		}
	case format == ".pdf":
		return func(s section) string { return strings.Replace(s.heading, "Page ", "page=", 1) }
	case format == ".rst", slices.Contains(markdownFormats, format):
		return slugs{}.next
	}
	return func(section) string { return "" }
}

// slugs names headings as GitHub and GitLab do, and counts the repeats of each name.
type slugs map[string]int

func (seen slugs) next(s section) string {
	if match := explicitID.FindStringSubmatch(s.heading); match != nil {
		return match[1]
	}
	slug := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-', r == '_', unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			return unicode.ToLower(r)
		}
		return -1
	}, plainHeading(s.heading))
	if seen[slug]++; seen[slug] > 1 && slug != "" {
		return slug + "-" + strconv.Itoa(seen[slug]-1)
	}
	return slug
}

// headingIDs lists, under the letters of each heading of a page, the IDs of the headings that have them.
func headingIDs(page []byte) map[string][]string {
	ids := map[string][]string{}
	root, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		return ids
	}
	for node := range root.Descendants() {
		if !slices.Contains([]atom.Atom{atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6}, node.DataAtom) {
			continue
		}
		var text strings.Builder
		id := idOf(node)
		for inner := range node.Descendants() {
			if id = cmp.Or(id, idOf(inner)); inner.Type == html.TextNode {
				text.WriteString(inner.Data)
			}
		}
		// Sphinx, among others, names the section that a heading begins.
		if parent := node.Parent; parent.DataAtom == atom.Section || strings.Contains(attribute(parent, "class"), "section") {
			id = cmp.Or(id, idOf(parent))
		}
		key := lettersOf(text.String())
		ids[key] = append(ids[key], id)
	}
	return ids
}

func idOf(node *html.Node) string { return cmp.Or(attribute(node, "id"), attribute(node, "name")) }

func attribute(node *html.Node, key string) string {
	if i := slices.IndexFunc(node.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return node.Attr[i].Val
	}
	return ""
}

func lettersOf(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, text)
}
