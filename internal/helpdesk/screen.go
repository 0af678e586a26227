// Package helpdesk has the rules of help channels: which messages are worth looking up, how many, and what counts as an answer.
package helpdesk

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/errandbot/errand/internal/textutil"
)

// Verdict is LookUp, or the reason for silence.
type Verdict string

// The verdicts.
const (
	LookUp       Verdict = "look up"
	Greeting     Verdict = "greeting"
	Thanks       Verdict = "thanks"
	Announcement Verdict = "announcement"
	Chatter      Verdict = "chatter"
	NoQuestion   Verdict = "no question"
)

// screenedBytes is more than a chat message holds.
const screenedBytes = 16_000

var (
	// Links and emoji say nothing, and a link may hold a question mark.
	decoration = regexp.MustCompile(`https?://\S+|:[a-z_+][a-z0-9_+-]*:`)
	sentence   = regexp.MustCompile(`[^.!?\n。！？؟]+[.!?。！？؟]*`)
	// Pasted output, or a code such as E-1042.
	evidence  = regexp.MustCompile("```|\\b[A-Z]+[-_]?[0-9]{3,}\\b|\\w(Error|Exception)\\b")
	broadcast = regexp.MustCompile(`@(channel|here|everyone)\b|📣|📢|:mega:|:loudspeaker:`)
	laughter  = regexp.MustCompile(`^(a?(h[aei]|j[ae]|х[аи]){2,}h?|lo+l|k{3,}|w{3,}|[哈ㅋㅎ]+)$`)
)

// Screen judges a message at the top of a help channel, or a forum post with its title.
//
// A search still stands between LookUp and the model, while a question that is
// passed over gets no second chance. So silence needs a reason: only in English is
// the lack of a question one, and never in a forum, where people post in order to ask.
func Screen(text string, forumPost bool) Verdict {
	text = textutil.Shorten(text, screenedBytes)
	said, asked := withoutSmallTalk(decoration.ReplaceAllString(text, " "))
	switch {
	case said == "":
		return kindOfSmallTalk(wordsOf(text))
	case announcing.in(said) && !askingForHelp.in(said) && (!asked || !firstPerson.in(said)):
		return Announcement
	case asked, askingForHelp.in(said):
		return LookUp
	case solved.in(said) && !however.in(said):
		return Thanks
	case evidence.MatchString(text), trouble.in(said):
		return LookUp
	case broadcast.MatchString(text):
		return Announcement
	case forumPost:
		return LookUp
	case tooShort(said):
		return kindOfSmallTalk(wordsOf(text))
	case !englishSentence.in(said):
		return LookUp
	case thanking.in(wordsOf(text)):
		return Thanks
	}
	return NoQuestion
}

// withoutSmallTalk returns the words of the sentences that say something, and whether one of them is a question.
func withoutSmallTalk(text string) (said words, asked bool) {
	for _, written := range sentence.FindAllString(text, -1) {
		all := wordsOf(written)
		rest := strings.Fields(string(filler.strip(chatting.strip(thanking.strip(greeting.strip(all))))))
		if !slices.ContainsFunc(rest, func(word string) bool { return !laughter.MatchString(word) }) || socialising.in(all) && !trouble.in(all) {
			continue
		}
		said += all
		exclaimed := strings.HasSuffix(written, "!") && strings.HasPrefix(string(all), " what a ")
		asked = asked || strings.ContainsAny(written, "?？؟¿") || !exclaimed && opensAsQuestion(all)
	}
	return said, asked
}

func opensAsQuestion(all words) bool {
	rest := string(addressing.strip(greeting.strip(all)))
	first, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	return questionOpeners.in(wordsOf(first))
}

func kindOfSmallTalk(all words) Verdict {
	switch {
	case thanking.in(all):
		return Thanks
	case greeting.in(all):
		return Greeting
	}
	return Chatter
}

// tooShort reports a single word, beside any pleasantries, in a script that has spaces.
func tooShort(said words) bool {
	rest := strings.Fields(string(filler.strip(thanking.strip(greeting.strip(said)))))
	return len(rest) == 0 || len(rest) == 1 && utf8.RuneCountInString(rest[0]) < 12
}

// words are in lower case, each with one space before and after it.
type words string

// Each character of these scripts counts as a word, so that a phrase is found without spaces around it.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

// People leave apostrophes out as often as not. A variation selector would pass for a letter's mark.
var unwritten = strings.NewReplacer("'", "", "’", "", "\ufe0f", "")

func wordsOf(text string) words {
	return words(" " + strings.Join(strings.Fields(textutil.Words(unwritten.Replace(text), unspaced...)), " ") + " ")
}
