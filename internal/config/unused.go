package config

import (
	"maps"
	"slices"
	"strings"
)

// unused warns of variables that were probably meant as settings, such as DISCORD_TOKEN.
func (e *environment) unused() []string {
	var warnings []string
	for name, variable := range e.variables {
		if e.used[name] {
			continue
		}
		family, _, _ := strings.Cut(name, "_")
		meant, inDotenv := e.meantBy(name), variable.line != 0
		switch {
		// The real environment has other programs' variables too, so there only a missing credential is worth a word.
		case meant != "" && (inDotenv || secretName.MatchString(meant) && strings.HasPrefix(meant, family+"_")):
			warnings = append(warnings, e.origin(name)+name+" is not a setting, and is ignored: did you mean "+meant+"?")
		case inDotenv && slices.Contains([]string{"BOT", "SLACK", "DISCORD", "OPENAI", "ANTHROPIC", "GEMINI", "TAVILY", "BRAVE"}, family):
			warnings = append(warnings, e.origin(name)+name+" is not a setting, and is ignored: see .env.example")
		}
	}
	slices.Sort(warnings)
	return warnings
}

// meantBy returns a setting that is unset, and whose name says the same.
func (e *environment) meantBy(name string) string {
	wanted := gist(name)
	for _, setting := range slices.Sorted(maps.Keys(e.used)) {
		if e.variables[setting].value == "" && gist(setting) == wanted {
			return setting
		}
	}
	return ""
}

// gist drops the words that people leave out of a name, and levels those that they swap.
func gist(name string) string {
	var words strings.Builder
	for word := range strings.SplitSeq(strings.ToUpper(name), "_") {
		switch word {
		case "API", "BOT", "ERRAND", "BASE":
		case "TOKEN", "APIKEY":
			words.WriteString("KEY")
		case "CLAUDE":
			words.WriteString("ANTHROPIC")
		case "GOOGLE":
			words.WriteString("GEMINI")
		case "DB", "POSTGRES":
			words.WriteString("DATABASE")
		default:
			words.WriteString(word)
		}
	}
	return words.String()
}
