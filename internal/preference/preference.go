// Package preference checks a person's own settings, and words them for that person and for a model.
package preference

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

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

// isLanguage admits a name or a tag, but no sentence.
func isLanguage(value string) bool {
	letters := []rune(value)
	return len(letters) >= 2 && len(letters) <= 40 && unicode.IsLetter(letters[0]) && !slices.ContainsFunc(letters, func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M) && !strings.ContainsRune("0123456789 ()_-", r)
	})
}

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
		if !isLanguage(value) {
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

// zoneNamed takes an IANA name, or its city alone, in any letter case and with or without accents. It refuses
// abbreviations and offsets, which would go wrong when the clocks change.
func zoneNamed(written string) (string, error) {
	if strings.EqualFold(written, "UTC") {
		return "UTC", nil
	}
	plain := string(slices.DeleteFunc([]rune(norm.NFD.String(written)), unicode.IsMark))
	titled := strings.ReplaceAll(cases.Title(language.Und).String(strings.ReplaceAll(plain, "_", " ")), " ", "_")
	candidates := []string{titled, plain}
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
