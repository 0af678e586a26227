package reply

import (
	"net/url"
	"path"
	"strings"
	"unicode"

	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
)

// used returns those of a result's sources that an answer names, or repeats something from that was not in the question.
func used(sources []tools.Source, result, question, answer string) (kept []tools.Source) {
	said := phrases(answer)
	for phrase := range phrases(question) {
		delete(said, phrase)
	}
	// What several sources say shows less about which was used.
	passages, sharedBy := make([]map[string]int, len(sources)), map[string]float64{}
	for i := range sources {
		passages[i] = phrases(passageOf(sources, i, result))
		for phrase := range passages[i] {
			sharedBy[phrase]++
		}
	}
	for i, source := range sources {
		weight := 0.0
		for phrase, worth := range passages[i] {
			if said[phrase] > 0 {
				weight += float64(worth) / sharedBy[phrase]
			}
		}
		if weight >= 2 || names(answer, source) {
			kept = append(kept, source)
		}
	}
	return kept
}

// names reports whether an answer has a source's address or, for a file, its name.
func names(answer string, source tools.Source) bool {
	document, _, _ := strings.Cut(source.Title, ", ")
	page, _, _ := strings.Cut(source.URL, "#")
	file := path.Base(document)
	isFile := page == "" || path.Ext(file) != "" && strings.HasSuffix(page, "/"+url.PathEscape(file))
	return page != "" && strings.Contains(answer, page) || isFile && strings.Contains(answer, file)
}

// passageOf is a result from where a source's title is until the next source's.
func passageOf(sources []tools.Source, i int, result string) string {
	_, passage, _ := strings.Cut(result, sources[i].Title)
	if i+1 < len(sources) {
		passage, _, _ = strings.Cut(passage, sources[i+1].Title)
	}
	return passage
}

// phrases are a text's pairs of words that are too long to meet by chance, and its numbers. A number, or a digit with its unit, is worth two pairs.
func phrases(text string) map[string]int {
	found := map[string]int{}
	words := strings.Fields(textutil.Words(text, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai))
	for i, word := range words {
		if len(word) > 1 && strings.ContainsFunc(word, unicode.IsDigit) {
			found[word] = 2
		}
		switch {
		case i == 0:
		case strings.ContainsFunc(words[i-1], unicode.IsDigit):
			found[words[i-1]+" "+word] = 2
		case len(words[i-1])+len(word) >= 9, word[0] >= 0xE0: // a pair of CJK or Thai characters is a word
			found[words[i-1]+" "+word] = 1
		}
	}
	return found
}
