// Package words turns text in any language into the terms that a word search matches.
package words

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// script is a way of writing, and how its words are matched.
type script struct {
	letters []*unicode.RangeTable
	// language has the stemmer for it, if one will do.
	language string
	// gram, if not zero, says that words cannot be told apart or stemmed, so runs of so many characters stand for them.
	gram int
}

var (
	// latin is shared by many languages, so its stemmer depends on the document.
	latin = &script{}
	other = &script{}
	// longVowel belongs to both kinds of kana, and so to neither of Unicode's tables.
	longVowel = &unicode.RangeTable{R16: []unicode.Range16{{Lo: 'ー', Hi: 'ー', Stride: 1}}}

	scripts = []*script{
		{letters: []*unicode.RangeTable{unicode.Cyrillic}, language: "russian"},
		{letters: []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, longVowel, unicode.Hangul}, gram: 2},
		{letters: []*unicode.RangeTable{unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan}, gram: 3},
		{letters: []*unicode.RangeTable{unicode.Hebrew, unicode.Ethiopic}, gram: 3},
		{letters: []*unicode.RangeTable{unicode.Arabic}, language: "arabic"},
		{letters: []*unicode.RangeTable{unicode.Greek}, language: "greek"},
		{letters: []*unicode.RangeTable{unicode.Devanagari}, language: "hindi"},
		{letters: []*unicode.RangeTable{unicode.Tamil}, language: "tamil"},
		{letters: []*unicode.RangeTable{unicode.Armenian}, language: "armenian"},
	}
)

// scriptOf returns nil for what is no part of a word.
func scriptOf(r rune) *script {
	switch {
	case unicode.IsDigit(r):
		return latin
	case !unicode.IsLetter(r):
		return nil
	case r < utf8.RuneSelf || unicode.Is(unicode.Latin, r):
		return latin
	}
	for _, s := range scripts {
		if unicode.In(r, s.letters...) {
			return s
		}
	}
	return other
}

// word is a run of letters and digits of one script, in lower case.
type word struct {
	text   string
	script *script
}

// split returns the words of a text.
func split(text string) []word {
	text = strings.Map(func(r rune) rune {
		const zeroWidthSpace = 0x200B
		if r >= utf8.RuneSelf && r != zeroWidthSpace && (unicode.Is(unicode.Cf, r) || unicode.Is(unicode.Variation_Selector, r)) {
			return -1 // such as a soft hyphen
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))

	var words []word
	var current *script
	start := 0
	for i, r := range text + " " {
		if r >= utf8.RuneSelf && unicode.IsMark(r) {
			continue
		}
		if next := scriptOf(r); next != current {
			if current != nil {
				words = append(words, word{text[start:i], current})
			}
			current, start = next, i
		}
	}
	return words
}

// isStemmed is false for numbers, codes and what is too long to be a word.
func (w word) isStemmed() bool {
	const longest = 100
	return (w.script == latin || w.script.language != "") && len(w.text) <= longest && !strings.ContainsFunc(w.text, unicode.IsDigit)
}

// languageIn returns the word's language, where Latin letters are in the given one.
func (w word) languageIn(document string) string {
	if w.script == latin {
		return document
	}
	return w.script.language
}
