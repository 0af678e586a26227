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
	ID          int     `json:"id"`
	Name        string  `json:"name"`
	Latitude    float64 `json:"latitude"`
	Longitude   float64 `json:"longitude"`
	County      string  `json:"admin2"`
	Region      string  `json:"admin1"`
	Country     string  `json:"country"`
	CountryCode string  `json:"country_code"`
	Population  int     `json:"population"`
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

// largeCity is a population at which a match is taken for the place that was
// meant, without trying further languages.
const largeCity = 100_000

// resolve takes the most populous of the best matches in each language.
func (s *service) resolve(ctx context.Context, location string) (place, error) {
	if known, ok := s.places.Get(cacheKey(location)); ok {
		return known, nil
	}
	var best *place
	for _, language := range languagesOf(location) {
		match, err := s.find(ctx, location, language)
		if err != nil {
			return place{}, err
		}
		if match != nil && (best == nil || match.Population > best.Population) {
			best = match
		}
		if best != nil && best.Population >= largeCity {
			break
		}
	}
	if best == nil {
		return place{}, fmt.Errorf(`no place matches %q; check the spelling, try its English name, or give a nearby town as "City, Region" or "City, Country"`, location)
	}
	s.places.Add(cacheKey(location), *best)
	return *best, nil
}

// find returns the best match in one language, or nil.
func (s *service) find(ctx context.Context, location, language string) (*place, error) {
	for _, attempt := range searchesFor(location) {
		var reply struct {
			Results []place `json:"results"`
		}
		query := url.Values{"name": {attempt.name}, "count": {strconv.Itoa(attempt.count)}, "language": {language}}
		if err := s.callOpenMeteo(ctx, s.GeocodingURL, "/v1/search", query, &reply); err != nil {
			return nil, err
		}
		for _, candidate := range reply.Results {
			if candidate.within(attempt.qualifiers) {
				return &candidate, nil
			}
		}
		if language == english || len(reply.Results) == 0 {
			continue
		}
		// The results name their areas in that language, but "Warszawa, Poland" does not.
		var translated place
		query = url.Values{"id": {strconv.Itoa(reply.Results[0].ID)}, "language": {english}}
		if err := s.callOpenMeteo(ctx, s.GeocodingURL, "/v1/get", query, &translated); err != nil {
			return nil, err
		}
		if translated.within(attempt.qualifiers) {
			return &translated, nil
		}
	}
	return nil, nil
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
