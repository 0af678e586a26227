package weather

import (
	"slices"
	"strings"
	"unicode"
)

const (
	english = "en"
	// mostLanguages bounds the requests that one new place costs.
	mostLanguages = 5
)

// languagesOf lists the languages to search for a location in, English first.
// The geocoder knows a place's other names only under their own language: in
// English, "Warszawa" is a district in Ohio and "Москва" is nowhere.
func languagesOf(location string) []string {
	location = strings.ToLower(location)
	languages := []string{english}
	add := func(more ...string) {
		for _, language := range more {
			if len(languages) < mostLanguages && !slices.Contains(languages, language) {
				languages = append(languages, language)
			}
		}
	}
	words := strings.ReplaceAll(plain(location), ",", " ") + " "
	for _, local := range localNames {
		if slices.ContainsFunc(local.cities, func(city string) bool { return strings.HasPrefix(words, city+" ") }) {
			add(local.language)
		}
	}
	for _, alphabet := range alphabets {
		if strings.ContainsAny(location, alphabet.letters) {
			add(alphabet.languages...)
		}
	}
	for _, script := range scripts {
		if strings.ContainsFunc(location, func(r rune) bool { return unicode.Is(script.letters, r) }) {
			add(script.languages...)
		}
	}
	return languages
}

// localNames are large cities whose own name differs from the English one, and
// gives no hint of its language as people type it. They are written as by plain.
var localNames = []struct {
	language string
	cities   []string
}{
	{"cs", []string{"praha", "plzen"}},
	{"da", []string{"kobenhavn"}},
	{"de", []string{"wien", "munchen", "muenchen", "koln", "koeln", "nurnberg", "hannover", "braunschweig", "luzern", "genf"}},
	{"es", []string{"sevilla", "la habana", "ciudad de mexico"}},
	{"fr", []string{"bruxelles", "geneve", "alger"}},
	{"it", []string{"roma", "milano", "napoli", "torino", "firenze", "venezia", "genova", "padova", "siracusa"}},
	{"nl", []string{"den haag", "antwerpen", "brussel", "brugge", "gent"}},
	{"pl", []string{"warszawa"}},
	{"pt", []string{"lisboa"}},
	{"ro", []string{"bucuresti"}},
	{"sr", []string{"beograd"}},
	{"sv", []string{"goteborg"}},
}

// alphabets are letters that few languages use, the most telling first.
var alphabets = []struct {
	letters   string
	languages []string
}{
	{"ąćęłńśźż", []string{"pl"}},
	{"ěřů", []string{"cs"}},
	{"őű", []string{"hu"}},
	{"ășț", []string{"ro"}},
	{"ğış", []string{"tr"}},
	{"ơưạảầậẵếệịốồộ", []string{"vi"}},
	{"ãõ", []string{"pt"}},
	{"ñ", []string{"es"}},
	{"æø", []string{"da", "no"}},
	{"å", []string{"sv", "da", "no"}},
	{"ßü", []string{"de"}},
	{"äö", []string{"de", "sv", "fi"}},
	{"čšž", []string{"cs", "sk", "hr", "sl"}},
	{"àâçèêëîôû", []string{"fr", "pt", "it"}},
	{"áéíóú", []string{"es", "fr", "pt", "hu"}},
	{"єіїґ", []string{"uk", "be", "kk"}},
	{"ђјљњћџ", []string{"sr", "mk"}},
}

var scripts = []struct {
	letters   *unicode.RangeTable
	languages []string
}{
	{unicode.Cyrillic, []string{"ru", "uk", "bg", "sr"}},
	{unicode.Greek, []string{"el"}},
	{unicode.Hiragana, []string{"ja"}},
	{unicode.Katakana, []string{"ja"}},
	{unicode.Han, []string{"zh", "ja"}},
	{unicode.Hangul, []string{"ko"}},
	{unicode.Arabic, []string{"ar", "fa", "ur"}},
	{unicode.Hebrew, []string{"he"}},
	{unicode.Thai, []string{"th"}},
	{unicode.Devanagari, []string{"hi", "mr", "ne"}},
	{unicode.Bengali, []string{"bn"}},
	{unicode.Tamil, []string{"ta"}},
	{unicode.Georgian, []string{"ka"}},
	{unicode.Armenian, []string{"hy"}},
}
