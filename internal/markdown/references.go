package markdown

import (
	"cmp"
	"regexp"
	"strings"
)

const referenceLabel = `[^\[\]\n^][^\[\]\n]{0,99}`

var (
	// definition is a line such as `[guide]: https://example.com "Title"`.
	definition = regexp.MustCompile(`^ {0,3}\[(` + referenceLabel + `)\]:[ \t]*<?(https?://[^\s<>]+)>?([ \t]+["'(].*["')])?[ \t\r]*\n?$`)
	// reference is "[text][label]", "[label][]" or "[label]".
	reference = regexp.MustCompile(`^\[([^\[\]\n]+)\](?:\[([^\[\]\n]*)\])?`)
)

// target is a definition: a line that gives a label its address.
type target struct {
	start, stop  int
	address      string
	titled, used bool
}

// inlineReferences moves each address to the links that use it. Discord knows no
// reference links, and on Slack a definition may land in another message.
func inlineReferences(md string) string {
	if !strings.Contains(md, "]:") {
		return md
	}
	e := proseEditor{md: md}
	var targets []*target
	byLabel := map[string]*target{}
	offset := 0
	for line := range strings.Lines(md) {
		start := offset + len(line) - len(strings.TrimLeft(line, " "))
		offset += len(line)
		if !strings.HasPrefix(md[start:], "[") {
			continue
		}
		if match := definition.FindStringSubmatch(line); match != nil && e.isProse(start) {
			found := &target{start: start, stop: offset, address: escapeURL(unescape([]byte(match[2]))), titled: match[3] != ""}
			targets = append(targets, found)
			byLabel[labelKey(match[1])] = cmp.Or(byLabel[labelKey(match[1])], found)
		}
	}
	if len(targets) == 0 {
		return md
	}
	linkReferences(&e, byLabel)
	for _, t := range targets {
		if t.used && !t.titled {
			e.replace(t.start, t.stop, "")
		} else {
			e.replace(t.start, t.start+1, `\[`) // or Slack would hide what only this line says
		}
	}
	return e.result()
}

func labelKey(label string) string { return strings.ToLower(oneLine(label)) }

// linkReferences stops linking once the addresses would swamp the text, and then
// marks the target unused so that its definition stays.
func linkReferences(e *proseEditor, byLabel map[string]*target) {
	room := 4*len(e.md) + 4000
	for i := 0; i < len(e.md); i++ {
		if e.md[i] == '\\' {
			i++
			continue
		}
		if e.md[i] != '[' {
			continue
		}
		size, label, found := referenceAt(e.md, i, byLabel)
		if found == nil || !e.isProse(i) {
			continue
		}
		room -= len(found.address)
		if found.used = room >= 0; found.used {
			e.replace(i, i+size, "["+label+"]("+found.address+")")
		}
		i += size - 1
	}
}

func referenceAt(md string, at int, byLabel map[string]*target) (size int, label string, found *target) {
	match := reference.FindStringSubmatch(md[at:])
	if match == nil {
		return 0, "", nil
	}
	size, label = len(match[0]), match[1]
	found = byLabel[labelKey(cmp.Or(match[2], label))]
	if own := byLabel[label]; own != nil && strings.Trim(label, "0123456789") == "" {
		// "[1][2]" cites two sources, and a number needs its brackets to stand apart.
		size, label, found = len(label)+len("[]"), "["+label+"]", own
	}
	after := md[at+size:]
	if strings.HasPrefix(after, "(") || strings.HasPrefix(after, ":") && strings.TrimSpace(lineBefore(md, at)) == "" {
		return 0, "", nil // an inline link, or a definition
	}
	return size, label, found
}
