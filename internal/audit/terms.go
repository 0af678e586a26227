package audit

import (
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/errandbot/errand/internal/store"
)

// A facet is what a term says about a call. The values are stored: never renumber them.
type facet byte

const (
	anyCall facet = iota + 1
	byPlatform
	byChannel
	byUser
	byTool
	byStatus
	byDirect
	byWord
)

// term is FNV-1a of the value, whatever its case, folded to the width of a term.
func (f facet) term(value string) int64 {
	const offset, prime = 14695981039346656037, 1099511628211
	hash := (offset ^ uint64(f)) * prime
	for _, r := range value {
		hash = (hash ^ uint64(unicode.ToLower(r))) * prime
	}
	return int64((hash ^ hash>>store.AuditTermBits) & (1<<store.AuditTermBits - 1))
}

// lastingTerms say nothing that an erasure removes.
func lastingTerms(c store.AuditCall) []int64 {
	terms := [store.AuditLastingTerms]int64{
		anyCall.term(""), byPlatform.term(c.Platform), byChannel.term(c.Channel), byUser.term(c.User),
		byTool.term(c.Tool), byStatus.term(string(c.Status)), byDirect.term(strconv.FormatBool(c.Direct)),
	}
	return terms[:]
}

// fieldTerms begin with the lasting ones. A person is also found by one part of their name.
func fieldTerms(c store.AuditCall) []int64 {
	terms := append(lastingTerms(c), byChannel.term(c.ChannelName), byUser.term(c.UserName))
	for part := range strings.FieldsSeq(c.UserName) {
		terms = append(terms, byUser.term(part))
	}
	return terms
}

func allTerms(c store.AuditCall) []int64 {
	found := appendWordTerms(nil, unescaped(c.Arguments))
	found = appendWordTerms(found, unescaped(c.Result))
	slices.Sort(found)
	return append(fieldTerms(c), slices.Compact(found)...)
}

func appendWordTerms(terms []int64, text string) []int64 {
	for word := range words(text) {
		terms = append(terms, byWord.term(word))
	}
	return terms
}

// unescaped spells out the strings of a JSON text, so that "one\ntwo" holds the word "two".
func unescaped(text string) string {
	if !strings.Contains(text, `\`) || !json.Valid([]byte(text)) {
		return text
	}
	var plain strings.Builder
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		switch value := token.(type) {
		case string:
			plain.WriteString(value)
		case json.Number:
			plain.WriteString(value.String())
		case bool:
			plain.WriteString(strconv.FormatBool(value))
		case nil:
			plain.WriteString("null")
		}
		plain.WriteByte(' ')
	}
	return plain.String()
}

// words yields runs of letters and digits. In scripts that have no spaces, each character is a word.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := -1
		for i, r := range text {
			alone := r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
			if !alone && (unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r)) {
				if start < 0 {
					start = i
				}
				continue
			}
			if start >= 0 && !yield(text[start:i]) || alone && !yield(string(r)) {
				return
			}
			start = -1
		}
		if start >= 0 {
			yield(text[start:])
		}
	}
}
