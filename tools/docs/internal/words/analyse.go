package words

import (
	"context"
	"slices"
	"unicode/utf8"
)

// languages are those in Latin letters whose stop words Postgres knows, by which a document's is told. The first wins a tie.
var languages = []string{"english", "german", "french", "spanish", "portuguese", "italian", "dutch", "swedish", "norwegian", "danish", "finnish", "hungarian", "turkish"}

// Document is the tokens of a document's texts.
type Document struct {
	// Language is the one that its Latin letters were stemmed in.
	Language string
	// Foreign says that it is mostly not in English.
	Foreign bool
	Texts   [][]Token
}

// Analyse takes documents, each as any number of texts.
func Analyse(ctx context.Context, stemmer Stemmer, documents [][]string) ([]Document, error) {
	texts := make([][][]word, len(documents))
	tallies := make([]tally, len(documents))
	short := lexicon{}
	for i, document := range documents {
		for _, text := range document {
			texts[i] = append(texts[i], split(text))
		}
		tallies[i] = tallyOf(texts[i]...)
		for text := range tallies[i].short {
			if _, asked := short[spelling{languages[0], text}]; !asked {
				for _, language := range languages {
					short[spelling{language, text}] = Token{}
				}
			}
		}
	}
	if err := short.lookUp(ctx, stemmer); err != nil {
		return nil, err
	}

	analysed, all := make([]Document, len(documents)), lexicon{}
	for i := range documents {
		analysed[i].Language, analysed[i].Foreign = tallies[i].language(short, languages)
		for _, words := range texts[i] {
			all.want(words, analysed[i].Language)
		}
	}
	if err := all.lookUp(ctx, stemmer); err != nil {
		return nil, err
	}
	for i := range documents {
		for _, words := range texts[i] {
			tokens := make([]Token, 0, len(words))
			for _, w := range words {
				tokens = all.appendTokens(tokens, w, analysed[i].Language)
			}
			analysed[i].Texts = append(analysed[i].Texts, tokens)
		}
	}
	return analysed, nil
}

// tally is what tells the language of some words.
type tally struct {
	// short counts each word that is short enough to be one of the commonest stop words.
	short map[string]int
	// words leaves out numbers. letters counts their bytes, and unusual those of the words with letters that English lacks.
	words, letters, unusual int
}

func tallyOf(texts ...[]word) tally {
	t := tally{short: map[string]int{}}
	for _, words := range texts {
		for _, w := range words {
			if w.script == latin && !w.isStemmed() {
				continue
			}
			if t.words, t.letters = t.words+1, t.letters+len(w.text); !isASCII(w.text) {
				t.unusual += len(w.text)
			}
			// Single letters are stop words in most languages, and also number lists.
			if length := utf8.RuneCountInString(w.text); w.script == latin && length > 1 && length <= 4 {
				t.short[w.text]++
			}
		}
	}
	return t
}

// language returns the candidate with the most stop words, and whether the words are in anything but English.
func (t tally) language(l lexicon, candidates []string) (best string, foreign bool) {
	best, most := candidates[0], 0
	for _, language := range candidates {
		stops, distinct := 0, 0
		for text, count := range t.short {
			if l[spelling{language, text}] == (Token{}) {
				stops, distinct = stops+count, distinct+1
			}
		}
		// One word shows little: a table may repeat "DE" or "MIT" in every row.
		if stops > most && (distinct > 1 || language == candidates[0]) {
			best, most = language, stops
		}
	}
	const prose = 50
	return best, best != languages[0] || 5*t.unusual > t.letters || t.words >= prose && 50*most < t.words
}

// Query is what a search looks for.
type Query struct {
	// Words has the forms of each of its words: a token for each language that it may be in.
	Words [][]Token
	// Foreign says that its letters or its stop words show it not to be in English.
	Foreign bool
}

// Parse reads a query for documents in some languages. It is too short to show its own, so it is stemmed in each.
func Parse(ctx context.Context, stemmer Stemmer, text string, among []string) (Query, error) {
	words, l := split(text), lexicon{}
	candidates := slices.DeleteFunc(slices.Clone(languages), func(language string) bool {
		return language != languages[0] && !slices.Contains(among, language)
	})
	for _, language := range candidates {
		l.want(words, language)
	}
	if err := l.lookUp(ctx, stemmer); err != nil {
		return Query{}, err
	}
	own, foreign := tallyOf(words).language(l, candidates)
	query := Query{Foreign: foreign}
	for _, w := range words {
		// Its own stop words would otherwise count as rare words of another language.
		for _, token := range l.appendTokens(nil, w, own) {
			forms := []Token{token}
			for _, language := range candidates {
				if w.script == latin && w.isStemmed() && language != own {
					forms = l.appendTokens(forms, w, language)
				}
			}
			if !slices.ContainsFunc(query.Words, func(earlier []Token) bool { return earlier[0] == token }) {
				query.Words = append(query.Words, forms)
			}
		}
	}
	return query, nil
}
