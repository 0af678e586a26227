package words

import (
	"context"
	"hash/fnv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Stemmer stems lists of words, each in its language. A stop word, such as "the", has the stem "".
type Stemmer interface {
	Stems(ctx context.Context, words map[string][]string) (map[string][]string, error)
}

// Term is the hash of something to match.
type Term uint64

// Token is a word or, where words cannot be told apart, a place in the text. Either term may be zero.
type Token struct {
	// Exact is its stem, or a run of characters. Loose is the start of the stem without accents, or a shorter run.
	// Loose matches what a stemmer misses: compounds, related words, and languages that have no stemmer.
	Exact, Loose Term
}

// looseLetters of a word tell it from most others, and are the same in most of its forms.
const looseLetters = 5

func termOf(parts ...string) Term {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(strings.Join(parts, " ")))
	return Term(hash.Sum64())
}

type spelling struct{ language, word string }

// lexicon has the token of each word that has been looked up. That of a stop word is zero.
type lexicon map[spelling]Token

// lookUp fills in the tokens of all its words, in one round trip.
func (l lexicon) lookUp(ctx context.Context, stemmer Stemmer) error {
	asked := map[string][]string{}
	for s := range l {
		asked[s.language] = append(asked[s.language], s.word)
	}
	stems, err := stemmer.Stems(ctx, asked)
	if err != nil {
		return err
	}
	for language, list := range asked {
		for i, stem := range stems[language] {
			if stem != "" {
				s := spelling{language, list[i]}
				l[s] = Token{termOf(language, stem), termOf(language, "~", s.loosely(stem))}
			}
		}
	}
	return nil
}

// loosely returns what the word shares with its relatives.
func (s spelling) loosely(stem string) string {
	if s.language != "arabic" {
		return startOf(stem, looseLetters)
	}
	// The stemmer often takes a word one way with its article, and another way without.
	for _, article := range []string{"وال", "بال", "كال", "فال", "لل", "ال"} {
		if rest, ok := strings.CutPrefix(s.word, article); ok && utf8.RuneCountInString(rest) > 2 {
			return startOf(rest, looseLetters-1)
		}
	}
	return startOf(s.word, looseLetters-1) // short vowels are not written
}

// want notes the words that need looking up, where Latin letters are in one language.
func (l lexicon) want(words []word, language string) {
	for _, w := range words {
		if w.isStemmed() {
			l[spelling{w.languageIn(language), w.text}] = Token{}
		}
	}
}

// appendTokens adds those of one word: none for a stop word, and one for each character of an unspaced script.
func (l lexicon) appendTokens(tokens []Token, w word, language string) []Token {
	switch {
	case w.script.gram > 0:
		return appendGrams(tokens, w.text, w.script.gram)
	case w.isStemmed():
		if token := l[spelling{w.languageIn(language), w.text}]; token != (Token{}) {
			return append(tokens, token)
		}
		return tokens
	case w.script == other:
		return append(tokens, Token{termOf(w.text), termOf("~", startOf(w.text, looseLetters))})
	}
	return append(tokens, Token{termOf(w.text), termOf("~", w.text)})
}

func appendGrams(tokens []Token, text string, size int) []Token {
	var starts []int
	for i := range text {
		starts = append(starts, i)
	}
	starts = append(starts, len(text))
	if len(starts) < size {
		return append(tokens, Token{Loose: termOf(text)})
	}
	for i := 0; i+size-1 < len(starts); i++ {
		token := Token{Loose: termOf(text[starts[i]:starts[i+size-1]])}
		if i+size < len(starts) {
			token.Exact = termOf(text[starts[i]:starts[i+size]])
		}
		tokens = append(tokens, token)
	}
	return tokens
}

// startOf returns the first letters of a word, without accents.
func startOf(stem string, length int) string {
	var start []byte
	letters := 0
	for _, r := range norm.NFD.String(stem) {
		if !unicode.Is(unicode.Inherited, r) && letters < length {
			start, letters = utf8.AppendRune(start, r), letters+1
		}
	}
	return string(start)
}
