package weather

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

type place struct {
	Name        string  `json:"name"`
	Latitude    float64 `json:"latitude"`
	Longitude   float64 `json:"longitude"`
	County      string  `json:"admin2"`
	Region      string  `json:"admin1"`
	Country     string  `json:"country"`
	CountryCode string  `json:"country_code"`
}

// String is the full name, such as "Paris, Texas, United States".
func (p place) String() string {
	parts := slices.DeleteFunc([]string{p.Name, p.Region, p.Country}, func(part string) bool { return part == "" })
	return strings.Join(slices.Compact(parts), ", ")
}

// within reports whether every qualifier names an area that holds the place.
func (p place) within(qualifiers []string) bool {
	areas := []string{p.County, p.Region, p.Country, p.CountryCode}
	for _, qualifier := range qualifiers {
		qualifier = strings.TrimSpace(qualifier)
		inFull := abbreviations[strings.ToUpper(strings.ReplaceAll(qualifier, ".", ""))]
		if !slices.ContainsFunc(areas, func(area string) bool {
			return area != "" && (plain(area) == plain(qualifier) || plain(area) == plain(inFull))
		}) {
			return false
		}
	}
	return true
}

// plain is a name without what people leave out: capitals, accents and "The".
func plain(name string) string {
	return strings.TrimPrefix(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(name)), "the ")
}

func cacheKey(location string) string { return strings.ToLower(location) }

func (s *service) resolve(ctx context.Context, location string) (place, error) {
	if known, ok := s.places.Get(cacheKey(location)); ok {
		return known, nil
	}
	for _, attempt := range searchesFor(location) {
		var reply struct {
			Results []place `json:"results"`
		}
		query := url.Values{"name": {attempt.name}, "count": {strconv.Itoa(attempt.count)}}
		if err := s.callOpenMeteo(ctx, s.GeocodingURL, "/v1/search", query, &reply); err != nil {
			return place{}, err
		}
		for _, candidate := range reply.Results {
			if candidate.within(attempt.qualifiers) {
				s.places.Add(cacheKey(location), candidate)
				return candidate, nil
			}
		}
	}
	return place{}, fmt.Errorf(`no place matches %q; check the spelling, or give a nearby town as "City, Region" or "City, Country"`, location)
}

// search is one request to the geocoder, and what we check of its results.
type search struct {
	name       string
	count      int
	qualifiers []string
}

// searchesFor lists the ways to find a location, best first. None drops a
// qualifier: the weather of the wrong Paris is worse than none.
func searchesFor(location string) []search {
	const most = 100
	parts := strings.Split(location, ",")
	if len(parts) > 1 {
		// The geocoder reads only the first qualifier, and older versions miss many.
		return []search{{location, 10, parts[2:]}, {parts[0], most, parts[1:]}}
	}
	searches := []search{{location, 1, nil}}
	// The last word or two may be a qualifier: "Paris France", "London United Kingdom".
	words := strings.Fields(location)
	for cut := len(words) - 1; cut >= max(len(words)-2, 1); cut-- {
		searches = append(searches, search{strings.Join(words[:cut], " "), most, []string{strings.Join(words[cut:], " ")}})
	}
	return searches
}

var abbreviations = map[string]string{
	"UK": "GB", "USA": "US", "UNITED STATES OF AMERICA": "US", "UAE": "AE",

	"AL": "Alabama", "AK": "Alaska", "AZ": "Arizona", "AR": "Arkansas", "CA": "California", "CO": "Colorado",
	"CT": "Connecticut", "DC": "District of Columbia", "DE": "Delaware", "FL": "Florida", "GA": "Georgia",
	"HI": "Hawaii", "ID": "Idaho", "IL": "Illinois", "IN": "Indiana", "IA": "Iowa", "KS": "Kansas",
	"KY": "Kentucky", "LA": "Louisiana", "ME": "Maine", "MD": "Maryland", "MA": "Massachusetts",
	"MI": "Michigan", "MN": "Minnesota", "MS": "Mississippi", "MO": "Missouri", "MT": "Montana",
	"NE": "Nebraska", "NV": "Nevada", "NH": "New Hampshire", "NJ": "New Jersey", "NM": "New Mexico",
	"NY": "New York", "NC": "North Carolina", "ND": "North Dakota", "OH": "Ohio", "OK": "Oklahoma",
	"OR": "Oregon", "PA": "Pennsylvania", "RI": "Rhode Island", "SC": "South Carolina", "SD": "South Dakota",
	"TN": "Tennessee", "TX": "Texas", "UT": "Utah", "VT": "Vermont", "VA": "Virginia", "WA": "Washington",
	"WV": "West Virginia", "WI": "Wisconsin", "WY": "Wyoming",

	"AB": "Alberta", "BC": "British Columbia", "MB": "Manitoba", "NB": "New Brunswick",
	"NL": "Newfoundland and Labrador", "NS": "Nova Scotia", "ON": "Ontario", "PE": "Prince Edward Island",
	"QC": "Quebec", "SK": "Saskatchewan",
}
