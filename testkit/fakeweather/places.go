package fakeweather

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
)

// Nowhere is the one name that matches no place.
const Nowhere = "Nowhereville"

type place struct {
	Name        string  `json:"name"`
	Latitude    float64 `json:"latitude"`
	Longitude   float64 `json:"longitude"`
	Region      string  `json:"admin1,omitempty"`
	Country     string  `json:"country"`
	CountryCode string  `json:"country_code"`

	regionCode string
}

// Places of one name are listed largest first, as the service ranks them.
var realPlaces = []place{
	{"Paris", 48.85341, 2.3488, "Île-de-France", "France", "FR", ""},
	{"Paris", 33.66094, -95.55551, "Texas", "United States", "US", "TX"},
	{"Oslo", 59.91273, 10.74609, "Oslo", "Norway", "NO", ""},
	{"London", 51.50853, -0.12574, "England", "United Kingdom", "GB", ""},
	{"London", 42.98339, -81.23304, "Ontario", "Canada", "CA", "ON"},
	{"Berlin", 52.52437, 13.41053, "Berlin", "Germany", "DE", ""},
	{"Tokyo", 35.6895, 139.69171, "Tokyo", "Japan", "JP", ""},
	{"New York", 40.71427, -74.00597, "New York", "United States", "US", "NY"},
}

// lookUp matches "name" or "name, qualifier". With filterLate it cuts the list
// to count before it applies the qualifier, and knows no region codes.
func lookUp(query string, count int, filterLate bool) []place {
	name, qualifier, _ := strings.Cut(query, ",")
	qualifier, _, _ = strings.Cut(qualifier, ",")
	name, qualifier = strings.TrimSpace(name), strings.TrimSpace(qualifier)

	found := named(name)
	if filterLate {
		found = found[:min(count, len(found))]
	}
	found = slices.DeleteFunc(found, func(p place) bool {
		is := func(label string) bool { return strings.EqualFold(label, qualifier) }
		matches := qualifier == "" || is(p.Region) || is(p.Country) || is(p.CountryCode) || !filterLate && is(p.regionCode)
		return !matches
	})
	return found[:min(count, len(found))]
}

func named(name string) []place {
	if len(name) < 2 || strings.EqualFold(name, Nowhere) {
		return nil
	}
	var found []place
	for _, p := range realPlaces {
		if strings.EqualFold(p.Name, name) {
			found = append(found, p)
		} else if strings.EqualFold(p.Name+" "+p.Country, name) {
			return nil // the service needs the comma
		}
	}
	if found != nil {
		return found
	}
	seed := hash(strings.ToLower(name))
	return []place{{
		Name: name, Country: "Testland", CountryCode: "ZZ",
		Latitude: float64(seed%60_000) / 1000, Longitude: float64(seed/60_000) / 1000,
	}}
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
	for _, p := range lookUp(location, 1, false) {
		return fmt.Sprint(conditionsAt(p.Latitude, p.Longitude).temperature)
	}
	return ""
}

// Shows reports whether text, such as a request to the model, holds the metric
// result for location: its name, temperature and wind speed. A question or a
// call's arguments hold only the name.
func Shows(text, location string) bool {
	for _, p := range lookUp(location, 1, false) {
		now := conditionsAt(p.Latitude, p.Longitude)
		return strings.Contains(text, p.Name) && strings.Contains(text, fmt.Sprint(now.temperature)) && strings.Contains(text, fmt.Sprint(now.wind))
	}
	return false
}
