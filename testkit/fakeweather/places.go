package fakeweather

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Nowhere is a name that matches no place.
const Nowhere = "Nowhereville"

// place is a result of the geocoder.
type place struct {
	ID          int     `json:"id"`
	Name        string  `json:"name"`
	Latitude    float64 `json:"latitude"`
	Longitude   float64 `json:"longitude"`
	Region      string  `json:"admin1,omitempty"`
	Country     string  `json:"country"`
	CountryCode string  `json:"country_code"`
	Population  int     `json:"population,omitempty"`

	regionCode string
}

// Places of one name are listed largest first, as the service ranks them.
var realPlaces = []place{
	{1, "Paris", 48.85341, 2.3488, "Île-de-France", "France", "FR", 2_138_551, ""},
	{2, "Paris", 33.66094, -95.55551, "Texas", "United States", "US", 24_782, "TX"},
	{3, "Oslo", 59.91273, 10.74609, "Oslo", "Norway", "NO", 580_000, ""},
	{4, "London", 51.50853, -0.12574, "England", "United Kingdom", "GB", 8_961_989, ""},
	{5, "London", 42.98339, -81.23304, "Ontario", "Canada", "CA", 346_765, "ON"},
	{6, "Berlin", 52.52437, 13.41053, "Berlin", "Germany", "DE", 3_426_354, ""},
	{7, "Tokyo", 35.6895, 139.69171, "Tokyo", "Japan", "JP", 8_336_599, ""},
	{8, "New York", 40.71427, -74.00597, "New York", "United States", "US", 8_804_190, "NY"},
	{9, "Warsaw", 52.22977, 21.01178, "Masovia", "Poland", "PL", 1_702_139, ""},
	{10, "Warszawa", 41.45, -81.64, "Ohio", "United States", "US", 0, "OH"},
	{11, "Moscow", 55.75222, 37.61556, "Moscow", "Russia", "RU", 10_381_222, ""},
	{12, "Kyiv", 50.45466, 30.5238, "Kyiv", "Ukraine", "UA", 2_797_553, ""},
	{13, "Zurich", 47.36667, 8.55, "Zurich", "Switzerland", "CH", 341_730, ""},
}

// translations holds, for each language, the names that differ from English.
var translations = map[string]map[string]string{
	"ja": {"Tokyo": "東京", "Japan": "日本"},
	"pl": {"Warsaw": "Warszawa", "Masovia": "Mazowieckie", "Poland": "Polska", "Moscow": "Moskwa", "Russia": "Rosja"},
	"ru": {"Moscow": "Москва", "Russia": "Россия", "Kyiv": "Киев", "Ukraine": "Украина"},
	"uk": {"Kyiv": "Київ", "Ukraine": "Україна"},
}

// in keeps the English of any name that the language has no word for.
func (p place) in(language string) place {
	names := translations[language]
	p.Name, p.Region, p.Country = cmp.Or(names[p.Name], p.Name), cmp.Or(names[p.Region], p.Region), cmp.Or(names[p.Country], p.Country)
	return p
}

// search is a request to the geocoder.
type search struct {
	// text is "name" or "name, qualifier".
	text, language string
	count          int
	// filterLate cuts the list to count before it applies the qualifier, and knows no region codes.
	filterLate bool
}

func (s search) results() []place {
	name, qualifier, _ := strings.Cut(s.text, ",")
	qualifier, _, _ = strings.Cut(qualifier, ",")
	name, qualifier = strings.TrimSpace(name), fold(strings.TrimSpace(qualifier))

	found := named(name, s.language)
	if s.filterLate {
		found = found[:min(s.count, len(found))]
	}
	found = slices.DeleteFunc(found, func(p place) bool {
		is := func(label string) bool { return fold(label) == qualifier }
		matches := qualifier == "" || is(p.Region) || is(p.Country) || is(p.CountryCode) || !s.filterLate && is(p.regionCode)
		return !matches
	})
	return found[:min(s.count, len(found))]
}

// bestMatch has at most one place.
func bestMatch(location string) []place { return search{text: location, count: 1}.results() }

// named matches a place's main name, and its name in the language of the search
// but in no other. Two characters must match exactly, and more match a prefix.
func named(name, language string) []place {
	wanted := fold(name)
	length := utf8.RuneCountInString(wanted)
	if length < 2 || strings.EqualFold(name, Nowhere) {
		return nil
	}
	matches := func(p place) bool {
		return fold(p.Name) == wanted || length > 2 && strings.HasPrefix(fold(p.Name), wanted)
	}
	var found []place
	for _, p := range realPlaces {
		if local := p.in(language); matches(p) || matches(local) {
			found = append(found, local)
		}
	}
	if found != nil || reserved[wanted] {
		return found
	}
	seed := hash(strings.ToLower(name))
	return []place{{
		ID: seed, Name: name, Country: "Testland", CountryCode: "ZZ",
		Latitude: float64(seed%60_000) / 1000, Longitude: float64(seed/60_000) / 1000,
	}}
}

// reserved are the searches for which no place is made up, because they mean a
// real one: its name in another language, or its name and country with no comma.
var reserved = func() map[string]bool {
	searches := map[string]bool{}
	for _, p := range realPlaces {
		for language := range translations {
			local := p.in(language)
			for _, text := range []string{local.Name, local.Name + " " + local.Country, local.Name + " " + p.Country, p.Name + " " + p.Country} {
				searches[fold(text)] = true
			}
		}
	}
	return searches
}()

// fold drops what the service ignores: capitals and accents.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(name))
}

func hash(text string) int { return int(crc32.ChecksumIEEE([]byte(text)) >> 1) }

// conditions are the weather at a point, in °C and km/h.
type conditions struct{ temperature, wind float64 }

// conditionsAt never ends a figure in ".0", which languages print differently.
func conditionsAt(latitude, longitude float64) conditions {
	seed := hash(fmt.Sprintf("%.4f,%.4f", latitude, longitude))
	figure := func(n int) float64 { return float64(100+n%20*10+cmp.Or(n/20%10, 5)) / 10 }
	return conditions{temperature: figure(seed), wind: figure(seed / 200)}
}

// Temperature is the current temperature at location in °C, as a tool prints
// it: "17.3". It is "" for a location that matches no place.
func Temperature(location string) string {
	for _, p := range bestMatch(location) {
		return fmt.Sprint(conditionsAt(p.Latitude, p.Longitude).temperature)
	}
	return ""
}

// Shows reports whether text, such as a request to the model, holds the metric
// result for location: its name, temperature and wind speed. A question or a
// call's arguments hold only the name.
func Shows(text, location string) bool {
	for _, p := range bestMatch(location) {
		now := conditionsAt(p.Latitude, p.Longitude)
		return strings.Contains(text, p.Name) && strings.Contains(text, fmt.Sprint(now.temperature)) && strings.Contains(text, fmt.Sprint(now.wind))
	}
	return false
}
