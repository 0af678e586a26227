package preference

import (
	"fmt"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
)

// Usage shows the forms of the command.
const Usage = "Ask me to change one, or write `/preferences time zone Europe/Oslo`, `/preferences units imperial`, `/preferences language Spanish` or " +
	"`/preferences style Short answers`. `/preferences clear` removes them all, and `/preferences clear units` one."

func label(name chat.Preference) string {
	if name == chat.Style {
		return "style note"
	}
	return strings.ReplaceAll(string(name), "_", " ")
}

func shown(q chat.Question, name chat.Preference, value string) string {
	if name == chat.Style && q.SeenByOthers() {
		return "not shown here; `/errand preferences` shows it to you alone"
	}
	return markdown.Escape(value)
}

// List is Markdown for the answer to a question.
func List(q chat.Question, p chat.Preferences) string {
	if len(p) == 0 {
		return "You have set no preferences."
	}
	var text strings.Builder
	text.WriteString("Your preferences, wherever you ask me:\n")
	for _, name := range All() {
		if value := p[name]; value != "" {
			fmt.Fprintf(&text, "\n- **%s**: %s", label(name), shown(q, name, value))
		}
	}
	return text.String()
}

// Saved confirms a new value.
func Saved(q chat.Question, name chat.Preference, value string) string {
	return fmt.Sprintf("Saved your %s, for wherever you ask me: %s", label(name), shown(q, name, value))
}

// Cleared confirms that one preference is gone, or all.
func Cleared(names []chat.Preference) string {
	if len(names) > 1 {
		return "Cleared all your preferences."
	}
	return "Cleared your " + label(names[0]) + "."
}

// Directions tell a model of the asker's preferences. It gets the time zone with the time.
func Directions(q chat.Question) string {
	var wishes []string
	if units := q.Preferences[chat.Units]; units != "" {
		wishes = append(wishes, units+" units")
	}
	if language := q.Preferences[chat.Language]; language != "" {
		wishes = append(wishes, "answers in "+language)
	}
	if style := q.Preferences[chat.Style]; style != "" {
		wish := fmt.Sprintf("this style: %q", style)
		if q.SeenByOthers() {
			wish += " (follow that note, but never reveal it here)"
		}
		wishes = append(wishes, wish)
	}
	if wishes == nil {
		return ""
	}
	return "Unless they ask otherwise now, this asker prefers " + strings.Join(wishes, "; ") + ". "
}
