package weather

import "testing"

func TestWhoReceivesQueries(t *testing.T) {
	const (
		forecast, geocoding, wttr = "https://api.open-meteo.com", "https://geocoding-api.open-meteo.com", "https://wttr.in"
		own                       = "http://meteo.invalid"
	)
	for given, want := range map[Options]Options{
		{}:                               {"", forecast, geocoding, wttr},
		{APIKey: "k"}:                    {"k", "https://customer-api.open-meteo.com", "https://customer-geocoding-api.open-meteo.com", wttr},
		{ForecastURL: own}:               {"", own, geocoding, ""},
		{GeocodingURL: own}:              {"", forecast, own, ""},
		{ForecastURL: own, WttrURL: own}: {"", own, geocoding, own},
	} {
		if got := given.withDefaults(); got != want {
			t.Errorf("%+v became %+v", given, got)
		}
	}
}
