// Package fakeweather stands in for Open-Meteo and wttr.in. It knows a few real
// places, and makes one up for any other name except Nowhere.
package fakeweather

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errandbot/errand/testkit/fakeservice"
)

// The services, as a hook sees them.
const (
	Geocoding = "geocoding"
	Forecast  = "forecast"
	Wttr      = "wttr"
)

// Key is the only API key that the fake accepts. It also serves without one.
const Key = "open-meteo-test-key"

type (
	// Request is what a hook sees.
	Request = fakeservice.Request
	// Fault is what a hook returns.
	Fault = fakeservice.Fault

	object = fakeservice.Object
)

// Server is the fake.
type Server struct {
	*fakeservice.Server
	// FilterLate makes geocoding behave as older self-hosted servers do: a
	// qualifier is applied after the count, and "TX" means nothing.
	FilterLate atomic.Bool

	mu sync.Mutex
	// byID holds the real places, and those that have been made up so far.
	byID map[string]place
}

// New starts the fake on loopback.
func New() *Server {
	s := &Server{Server: fakeservice.New(), byID: map[string]place{}}
	s.remember(realPlaces)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/search", s.geocode)
	mux.HandleFunc("GET /v1/get", s.placeByID)
	mux.HandleFunc("GET /v1/forecast", s.forecast)
	mux.HandleFunc("GET /{place}", s.wttr)
	s.Start(mux)
	return s
}

// Env points a bot at the fake.
func (s *Server) Env() []string {
	return []string{"OPEN_METEO_URL=" + s.URL, "OPEN_METEO_GEOCODING_URL=" + s.URL, "WTTR_URL=" + s.URL}
}

// Places returns the names that were looked up, in order. A bot that remembers
// a place looks it up only once; Requests also has its forecasts.
func (s *Server) Places() []string { return s.Subjects(Geocoding, Wttr) }

func refuse(w http.ResponseWriter, status int, reason string) {
	fakeservice.Reply(w, status, object{"error": true, "reason": reason})
}

// admit reports whether an Open-Meteo request is to be served.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, request Request) bool {
	if key := r.FormValue("apikey"); key != "" && key != Key {
		refuse(w, http.StatusBadRequest, "The supplied API key is invalid: "+key)
		return false
	}
	status := s.Admit(r, request)
	if status != 0 {
		refuse(w, status, http.StatusText(status))
	}
	return status == 0
}

func (s *Server) geocode(w http.ResponseWriter, r *http.Request) {
	name := r.FormValue("name")
	count, err := strconv.Atoi(cmp.Or(r.FormValue("count"), "10"))
	if !r.Form.Has("name") || err != nil || count < 1 || count > 100 {
		refuse(w, http.StatusBadRequest, "Parameter name is required, and count must be between 1 and 100.")
		return
	}
	if !s.admit(w, r, Request{Service: Geocoding, Subject: name}) {
		return
	}
	reply := object{"generationtime_ms": 0.4}
	query := search{text: name, language: r.FormValue("language"), count: count, filterLate: s.FilterLate.Load()}
	if found := query.results(); len(found) > 0 {
		reply["results"] = found
		s.remember(found)
	}
	fakeservice.Reply(w, http.StatusOK, reply)
}

// remember keeps the first version of a place, so a real one stays in English.
func (s *Server) remember(places []place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range places {
		id := strconv.Itoa(p.ID)
		s.byID[id] = cmp.Or(s.byID[id], p)
	}
}

func (s *Server) placeWith(id string) (place, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := s.byID[id]
	return found, ok
}

func (s *Server) placeByID(w http.ResponseWriter, r *http.Request) {
	id := r.FormValue("id")
	found, ok := s.placeWith(id)
	if !ok {
		refuse(w, http.StatusBadRequest, "Location ID not found.")
		return
	}
	if s.admit(w, r, Request{Service: Geocoding, Subject: id}) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(found.in(r.FormValue("language"))) // the caller may be gone
	}
}

func (s *Server) forecast(w http.ResponseWriter, r *http.Request) {
	point := r.FormValue("latitude") + "," + r.FormValue("longitude")
	latitude, longitude, ok := parsePoint(point)
	days, err := strconv.Atoi(cmp.Or(r.FormValue("forecast_days"), "7"))
	if !ok || err != nil || days < 0 || days > 16 {
		refuse(w, http.StatusBadRequest, "Latitude, longitude or forecast_days is out of range.")
		return
	}
	reply, err := forecastFor(r, conditionsAt(latitude, longitude), days)
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	if s.admit(w, r, Request{Service: Forecast, Subject: point}) {
		fakeservice.Reply(w, http.StatusOK, reply)
	}
}

func parsePoint(point string) (latitude, longitude float64, ok bool) {
	_, err := fmt.Sscanf(point, "%f,%f", &latitude, &longitude)
	return latitude, longitude, err == nil && math.Abs(latitude) <= 90 && math.Abs(longitude) <= 180
}

// units holds, for each parameter, the conversion from metric that a value asks for.
var units = map[string]map[string]func(float64) float64{
	"temperature_unit":   {"": metric, "celsius": metric, "fahrenheit": fahrenheit},
	"wind_speed_unit":    {"": metric, "kmh": metric, "mph": miles},
	"precipitation_unit": {"": metric, "mm": metric, "inch": func(mm float64) float64 { return math.Round(mm/25.4*1000) / 1000 }},
}

func metric(value float64) float64       { return math.Round(value*10) / 10 }
func fahrenheit(celsius float64) float64 { return metric(celsius*1.8 + 32) }
func miles(km float64) float64           { return metric(km / 1.609344) }

// date is the given day of every forecast.
func date(day int) string {
	return time.Date(2027, time.January, 2+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

func forecastFor(r *http.Request, now conditions, days int) (object, error) {
	unit := func(name string) func(float64) float64 { return units[name][r.FormValue(name)] }
	degrees, speed, depth := unit("temperature_unit"), unit("wind_speed_unit"), unit("precipitation_unit")
	if degrees == nil || speed == nil || depth == nil {
		return nil, fmt.Errorf("invalid unit in %s", r.URL.RawQuery)
	}
	daily := func(value func(day int) any) []any {
		values := make([]any, days)
		for day := range values {
			values[day] = value(day)
		}
		return values
	}
	sections := map[string]object{
		"current": {
			"time": date(0) + "T14:00", "temperature_2m": degrees(now.temperature), "apparent_temperature": degrees(now.temperature - 2),
			"relative_humidity_2m": 64, "weather_code": 2, "wind_speed_10m": speed(now.wind),
		},
		"daily": {
			"time":               daily(func(day int) any { return date(day) }),
			"weather_code":       daily(func(day int) any { return []int{2, 61, 0, 4, 2, 97, 0, 4}[day%8] }), // 4 is not in the documented list
			"temperature_2m_max": daily(func(day int) any { return degrees(now.temperature + 3 + float64(day)) }),
			"temperature_2m_min": daily(func(int) any { return degrees(now.temperature - 5) }),
			"precipitation_sum":  daily(func(day int) any { return depth([]float64{0, 4.2, 0, 0}[day%4]) }),
			"precipitation_probability_max": daily(func(day int) any {
				if day > 13 {
					return nil // the far end of a real forecast has gaps
				}
				return []int{10, 80, 0, 0}[day%4]
			}),
		},
	}
	reply := object{"timezone": "GMT", "utc_offset_seconds": 0}
	for name, known := range sections {
		if r.FormValue(name) == "" {
			continue
		}
		section := object{"time": known["time"]}
		for variable := range strings.SplitSeq(r.FormValue(name), ",") {
			if section[variable] = known[variable]; known[variable] == nil {
				return nil, fmt.Errorf("invalid %s variable %s", name, variable)
			}
		}
		reply[name] = section
	}
	return reply, nil
}

func (s *Server) wttr(w http.ResponseWriter, r *http.Request) {
	location := r.PathValue("place")
	if status := s.Admit(r, Request{Service: Wttr, Subject: location}); status != 0 {
		http.Error(w, "Sorry, we are running out of queries to the weather service.", status)
		return
	}
	found := bestMatch(location)
	if latitude, longitude, ok := parsePoint(location); ok {
		found = []place{{Name: "Nearest Village", Country: "Testland", Latitude: latitude, Longitude: longitude}}
	}
	if len(found) == 0 {
		http.Error(w, "location not found", http.StatusInternalServerError)
		return
	}
	if r.FormValue("format") != "j1" {
		fmt.Fprintln(w, "Weather report, drawn for a terminal")
		return
	}
	now := conditionsAt(found[0].Latitude, found[0].Longitude)
	whole := func(value float64) string { return strconv.Itoa(int(math.Round(value))) }
	text := func(value string) []object { return []object{{"value": value}} }
	var days []object
	for day := range 3 {
		high, low := now.temperature+3, now.temperature-5
		days = append(days, object{
			"date": date(day), "maxtempC": whole(high), "maxtempF": whole(fahrenheit(high)), "mintempC": whole(low), "mintempF": whole(fahrenheit(low)),
			"hourly": []object{
				{"time": "900", "chanceofrain": "70", "weatherDesc": text("Light rain")},
				{"time": "1200", "chanceofrain": "20", "weatherDesc": text("Cloudy ")},
			},
		})
	}
	fakeservice.Reply(w, http.StatusOK, object{
		"current_condition": []object{{
			"temp_C": whole(now.temperature), "temp_F": whole(fahrenheit(now.temperature)),
			"FeelsLikeC": whole(now.temperature - 2), "FeelsLikeF": whole(fahrenheit(now.temperature - 2)),
			"windspeedKmph": whole(now.wind), "windspeedMiles": whole(miles(now.wind)),
			"humidity": "64", "uvIndex": 1, "weatherDesc": text("Partly cloudy"),
		}},
		"nearest_area": []object{{"areaName": text(found[0].Name), "region": text(found[0].Region), "country": text(found[0].Country)}},
		"weather":      days,
	})
}
