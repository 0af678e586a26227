package weather

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools/internal/webapi"
)

// errUnavailable marks the failures that another service can make up for. A
// wrong key or URL is not one: a fallback would hide it.
var errUnavailable = errors.New("the weather service Open-Meteo is unavailable")

type forecast struct {
	Current struct {
		Time        string      `json:"time"`
		Code        *int        `json:"weather_code"`
		Temperature json.Number `json:"temperature_2m"`
		FeelsLike   json.Number `json:"apparent_temperature"`
		Humidity    json.Number `json:"relative_humidity_2m"`
		Wind        json.Number `json:"wind_speed_10m"`
	} `json:"current"`
	Daily struct {
		Dates         []string      `json:"time"`
		Codes         []*int        `json:"weather_code"`
		Highs         []json.Number `json:"temperature_2m_max"`
		Lows          []json.Number `json:"temperature_2m_min"`
		Precipitation []json.Number `json:"precipitation_sum"`
		Chances       []json.Number `json:"precipitation_probability_max"`
	} `json:"daily"`
}

func (s *service) fromOpenMeteo(ctx context.Context, in input) (report, error) {
	ctx, cancel := context.WithTimeout(ctx, openMeteoTimeout)
	defer cancel()
	where, err := s.resolve(ctx, in.Location)
	if err != nil {
		return report{}, err
	}

	// Ten variables: an eleventh would count as a second call against the quota.
	query := url.Values{
		"latitude":      {degrees(where.Latitude)},
		"longitude":     {degrees(where.Longitude)},
		"timezone":      {"auto"},
		"forecast_days": {strconv.Itoa(in.Days)},
		"current":       {"weather_code,temperature_2m,apparent_temperature,relative_humidity_2m,wind_speed_10m"},
		"daily":         {"weather_code,temperature_2m_max,temperature_2m_min,precipitation_sum,precipitation_probability_max"},
	}
	if in.imperial() {
		query.Set("temperature_unit", "fahrenheit")
		query.Set("wind_speed_unit", "mph")
		query.Set("precipitation_unit", "inch")
	}
	var reply forecast
	if err := s.callOpenMeteo(ctx, s.ForecastURL, "/v1/forecast", query, &reply); err != nil {
		return report{}, err
	}
	now, daily := reply.Current, reply.Daily
	if now.Temperature == "" && at(daily.Highs, 0) == "" {
		return report{}, fmt.Errorf("%w: its reply holds no weather", errUnavailable)
	}

	weather := report{
		place: where, localTime: now.Time, sky: describe(now.Code),
		temperature: now.Temperature, feelsLike: now.FeelsLike, humidity: now.Humidity, wind: now.Wind,
		credit: "[Weather data by Open-Meteo.com](https://open-meteo.com/)",
	}
	for i, date := range daily.Dates {
		weather.days = append(weather.days, day{
			date: date, sky: describe(at(daily.Codes, i)), low: at(daily.Lows, i), high: at(daily.Highs, i),
			precipitation: at(daily.Precipitation, i), chance: at(daily.Chances, i),
		})
	}
	return weather, nil
}

func (s *service) callOpenMeteo(ctx context.Context, origin, path string, query url.Values, into any) error {
	if s.APIKey != "" {
		query.Set("apikey", s.APIKey)
	}
	reply, err := s.client.Do(ctx, webapi.Request{Origin: origin, Path: path, Query: query})
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", errUnavailable, err)
	case reply.Status == http.StatusTooManyRequests:
		return fmt.Errorf("%w: its rate limit or quota is used up", errUnavailable)
	case reply.Status >= http.StatusInternalServerError:
		return fmt.Errorf("%w: HTTP %d", errUnavailable, reply.Status)
	case reply.Status != http.StatusOK:
		var refusal struct {
			Reason string `json:"reason"`
		}
		_ = json.Unmarshal(reply.Body, &refusal) // the status alone will do
		return fmt.Errorf("the weather service Open-Meteo refused the request (HTTP %d, %q); an admin should check OPEN_METEO_API_KEY and the OPEN_METEO URLs",
			reply.Status, textutil.Shorten(redact.New(s.APIKey).String(refusal.Reason), 200))
	}
	if err := json.Unmarshal(reply.Body, into); err != nil {
		return fmt.Errorf("%w: its reply is unreadable: %w", errUnavailable, err)
	}
	return nil
}

func degrees(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// at returns the zero value past the end of a list, as for a null inside it.
func at[T any](list []T, i int) (value T) {
	if i < len(list) {
		value = list[i]
	}
	return value
}

// describe puts a WMO weather code into words, or none if it is unknown.
func describe(code *int) string {
	if code == nil {
		return ""
	}
	return skies[*code]
}

var skies = map[int]string{
	0: "clear", 1: "mostly clear", 2: "partly cloudy", 3: "overcast", 45: "fog", 48: "freezing fog",
	51: "light drizzle", 53: "drizzle", 55: "heavy drizzle", 56: "light freezing drizzle", 57: "freezing drizzle",
	61: "light rain", 63: "rain", 65: "heavy rain", 66: "light freezing rain", 67: "freezing rain",
	71: "light snow", 73: "snow", 75: "heavy snow", 77: "snow grains",
	80: "light showers", 81: "showers", 82: "violent showers", 85: "light snow showers", 86: "heavy snow showers",
	95: "thunderstorm", 96: "thunderstorm with hail", 97: "heavy thunderstorm", 99: "thunderstorm with heavy hail",
}
