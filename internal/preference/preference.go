// Package preference checks a person's own settings, and words them for that person and for a model.
package preference

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/textutil"
)

// Tool is the name of the tool that changes them.
const Tool = "preferences"

// maxStyle is paid for in each of its owner's prompts.
const maxStyle = 300

// All lists the preferences, in the order in which they are shown.
func All() []chat.Preference {
	return []chat.Preference{chat.TimeZone, chat.Units, chat.Language, chat.Style}
}

// Clears reports whether a value stands for none.
func Clears(value string) bool {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "none", "clear", "default":
		return true
	}
	return false
}

var languageForm = regexp.MustCompile(`^\pL[\pL\pM\d ()_-]{1,39}$`)

// Clean returns a value as it is kept, or says what would do.
func Clean(name chat.Preference, value string) (string, error) {
	value = textutil.Printable(strings.Join(strings.Fields(value), " "))
	switch name {
	case chat.TimeZone:
		return zoneNamed(value)
	case chat.Units:
		switch strings.TrimPrefix(strings.ToLower(value), "°") {
		case "metric", "celsius", "c", "si":
			return "metric", nil
		case "imperial", "fahrenheit", "f", "us":
			return "imperial", nil
		}
		return "", errors.New("units are metric or imperial; a mixture can go in the style note")
	case chat.Language:
		if !languageForm.MatchString(value) {
			return "", errors.New("give the name of one language, such as Norwegian or Brazilian Portuguese")
		}
	case chat.Style:
		if length := utf8.RuneCountInString(value); length > maxStyle {
			return "", fmt.Errorf("the style note has %d characters, and the limit is %d; shorten it", length, maxStyle)
		}
	default:
		return "", errors.New("name one of time_zone, units, language and style")
	}
	return value, nil
}

// zoneNamed takes an IANA name, or its city alone, in any letter case. It refuses
// abbreviations and offsets, which would go wrong when the clocks change.
func zoneNamed(written string) (string, error) {
	if strings.EqualFold(written, "UTC") {
		return "UTC", nil
	}
	titled := strings.ReplaceAll(cases.Title(language.Und).String(strings.ReplaceAll(written, "_", " ")), " ", "_")
	candidates := []string{titled, written}
	for _, region := range []string{"Europe", "America", "Asia", "Africa", "Australia", "Pacific", "Atlantic", "Indian"} {
		candidates = append(candidates, region+"/"+titled)
	}
	for _, name := range candidates {
		if _, err := time.LoadLocation(name); err == nil && strings.Contains(name, "/") {
			return name, nil
		}
	}
	return "", fmt.Errorf("%q is not a time zone that I know; give a name such as Europe/Oslo, America/New_York or UTC", textutil.Excerpt(written, 40))
}
