package words

import (
	"context"
	"slices"
	"unicode/utf8"
)

// languages are those in Latin letters whose stop words Postgres knows, by which a document's is told. The first wins a tie.
var languages = []string{"english", "german", "french", "spanish", "portuguese", "italian", "dutch", "swedish", "norwegian", "danish", "finnish", "hungarian", "turkish"}

// Analyse takes documents, each as any number of texts, and passes the tokens of each text in turn to
// take, which must not keep them. It returns the languages that Latin letters were stemmed in.
func Analyse(ctx context.Context, stemmer Stemmer, documents [][]string, take func([]Token)) ([]string, error) {
	texts := make([][][]word, len(documents))
	tallies := make([]tally, len(documents))
	short := lexicon{}
	for i, document := range documents {
		for _, text := range document {
			texts[i] = append(texts[i], split(text))
		}
		tallies[i] = tallyOf(texts[i]...)
		for text := range tallies[i] {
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

	found, all := make([]string, len(documents)), lexicon{}
	for i := range documents {
		found[i] = tallies[i].language(short, languages)
		for _, words := range texts[i] {
			all.want(words, found[i])
		}
	}
	if err := all.lookUp(ctx, stemmer); err != nil {
		return nil, err
	}
	var tokens []Token
	for i := range documents {
		for _, words := range texts[i] {
			tokens = tokens[:0]
			for _, w := range words {
				tokens = all.appendTokens(tokens, w, found[i])
			}
			take(tokens)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(found))), nil
}

// tally counts each word that is short enough to be one of the commonest stop words.
type tally map[string]int

func tallyOf(texts ...[]word) tally {
	t := tally{}
	for _, words := range texts {
		for _, w := range words {
			// Single letters are stop words in most languages, and also number lists.
			if length := utf8.RuneCountInString(w.text); w.script == latin && length > 1 && length <= 4 && w.isStemmed() {
				t[w.text]++
			}
		}
	}
	return t
}

// language returns the candidate with the most stop words.
func (t tally) language(l lexicon, candidates []string) string {
	best, most := candidates[0], 0
	for _, language := range candidates {
		stops, distinct := 0, 0
		for text, count := range t {
			if l[spelling{language, text}] == (Token{}) {
				stops, distinct = stops+count, distinct+1
			}
		}
		// One word shows little: a table may repeat "DE" or "MIT" in every row.
		if stops > most && (distinct > 1 || language == candidates[0]) {
			best, most = language, stops
		}
	}
	return best
}

// Query has the forms of each word that a search looks for: a token for each language that it may be in.
type Query [][]Token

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
		return nil, err
	}
	own := tallyOf(words).language(l, candidates)
	var query Query
	for _, w := range words {
		// Its own stop words would otherwise count as rare words of another language.
		for _, token := range l.appendTokens(nil, w, own) {
			forms := []Token{token}
			for _, language := range candidates {
				if w.script == latin && w.isStemmed() && language != own {
					forms = l.appendTokens(forms, w, language)
				}
			}
			if !slices.ContainsFunc(query, func(earlier []Token) bool { return earlier[0] == token }) {
				query = append(query, forms)
			}
		}
	}
	return query, nil
}
