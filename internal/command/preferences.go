package command

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/preference"
	"github.com/errandbot/errand/internal/reply"
	"github.com/errandbot/errand/internal/store"
)

var preferenceWords = []string{"set", "clear", "list", "time", "timezone", "time_zone", "units", "language", "style"}

// preferences sets one through its tool, and so under the policy. No policy keeps a person from seeing or clearing their own.
func preferences(_ context.Context, _ Commands, r Request) (Result, error) {
	verb, rest := cutWord(r.argument)
	if verb = strings.ToLower(verb); verb != "set" && verb != "clear" && verb != "list" {
		rest = r.argument
	}
	name, value := cutPreference(rest)
	switch {
	case verb == "clear" && rest == "", verb == "clear" && strings.EqualFold(rest, "all"):
		return clearPreferences(r, preference.All()...)
	case name == "" && rest != "":
		return fail("I have no such preference. " + preference.Usage)
	case verb == "clear", preference.Clears(value):
		return clearPreferences(r, name)
	case value == "":
		return say(preference.List(r.Question, r.Preferences) + "\n\n" + preference.Usage)
	}
	arguments, _ := json.Marshal(map[string]string{"name": string(name), "value": value}) // strings always encode
	return runTool(preference.Tool, string(arguments))
}

func clearPreferences(r Request, names ...chat.Preference) (Result, error) {
	return Result{Ending: reply.Say(preference.Cleared(names))}, r.Journal.Flush(store.ClearPreferences(r.Message, names))
}

// cutPreference returns the preference that a text starts with, if any, and what follows it.
func cutPreference(text string) (name chat.Preference, value string) {
	word, value := cutWord(text)
	if strings.EqualFold(word, "time") {
		var second string
		second, value = cutWord(value)
		word += second
	}
	word = strings.TrimSuffix(strings.ReplaceAll(word, "_", ""), ":")
	for _, name := range preference.All() {
		if strings.EqualFold(word, strings.ReplaceAll(string(name), "_", "")) {
			return name, value
		}
	}
	return "", ""
}
