package weather_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/errandbot/errand/testkit/fakeweather"
	"github.com/errandbot/errand/testkit/tooltest"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/weather"
)

func start(t *testing.T) (*fakeweather.Server, weather.Options) {
	fake := fakeweather.New()
	t.Cleanup(fake.Close)
	return fake, weather.Options{ForecastURL: fake.URL, GeocodingURL: fake.URL, WttrURL: fake.URL}
}

func in(location string) tooltest.Arguments { return tooltest.Arguments{"location": location} }

func fail(fake *fakeweather.Server, status int, services ...string) {
	fake.SetHook(func(request fakeweather.Request) fakeweather.Fault {
		if slices.Contains(services, request.Service) {
			return fakeweather.Fault{Status: status}
		}
		return fakeweather.Fault{}
	})
}

func TestDefaultReport(t *testing.T) {
	_, options := start(t)
	result := tooltest.Answers(t, weather.New(options), in("oslo"))
	const want = `**Oslo, Norway**

Now (14:00 local): 25.1°C, feels like 23.1°C, partly cloudy, wind 29.5 km/h, humidity 64%

- Sat 2 Jan: partly cloudy, high 28.1°C, low 20.1°C, precipitation 10% chance
- Sun 3 Jan: light rain, high 29.1°C, low 20.1°C, precipitation 4.2 mm, 80% chance
- Mon 4 Jan: clear, high 30.1°C, low 20.1°C`
	if result.Text != want {
		t.Errorf("got:\n%s\nwant:\n%s", result.Text, want)
	}
	tooltest.Contains(t, result.Credit, "(https://open-meteo.com/)")
}

func TestLongImperialForecastWithGaps(t *testing.T) {
	_, options := start(t)
	text := tooltest.Answers(t, weather.New(options), tooltest.Arguments{"location": "Oslo", "days": "16", "units": "imperial"}).Text
	tooltest.Contains(t, text, "°F", " mph", "0.165 in", "- Thu 7 Jan: heavy thunderstorm, ", "- Sun 17 Jan: high ")
	if strings.Contains(text, "°C") || strings.Contains(text, fakeweather.Temperature("Oslo")+"°") {
		t.Errorf("metric figures in:\n%s", text)
	}
}

func TestQualifiersAreNeverDropped(t *testing.T) {
	for _, olderServer := range []bool{false, true} {
		fake, options := start(t)
		fake.FilterLate.Store(olderServer)
		tool := weather.New(options)
		for location, want := range map[string]string{
			"Paris":                                  "Paris, Île-de-France, France",
			"Paris France":                           "Paris, Île-de-France, France",
			"Paris, TX":                              "Paris, Texas, United States",
			"paris, texas, USA":                      "Paris, Texas, United States",
			"London, U.K.":                           "London, England, United Kingdom",
			"Paris, Ile-de-France, France":           "Paris, Île-de-France, France",
			"London United Kingdom":                  "London, England, United Kingdom",
			"London, the United Kingdom":             "London, England, United Kingdom",
			"Paris, Texas, United States of America": "Paris, Texas, United States",
			"London, Canada":                         "London, Ontario, Canada",
		} {
			tooltest.Contains(t, tooltest.Answers(t, tool, in(location)).Text, "**"+want+"**")
		}
		for _, location := range []string{"Paris, Norway", "Paris, Texas, France", fakeweather.Nowhere} {
			tooltest.Refuses(t, tool, in(location), "no place matches", location)
		}
		if asked := fake.Subjects(fakeweather.Wttr); asked != nil {
			t.Errorf("wttr.in was asked for %v, though Open-Meteo is up", asked)
		}
	}
}

func TestAPlaceIsFoundByItsOwnName(t *testing.T) {
	for _, olderServer := range []bool{false, true} {
		fake, options := start(t)
		fake.FilterLate.Store(olderServer)
		tool := weather.New(options)
		for location, want := range map[string]string{
			"Warsaw":           "Warsaw, Masovia, Poland",
			"Warszawa":         "Warszawa, Mazowieckie, Polska",
			"Warszawa, Polska": "Warszawa, Mazowieckie, Polska",
			"Warszawa, Poland": "Warsaw, Masovia, Poland",
			"warszawa poland":  "Warsaw, Masovia, Poland",
			"Warszawa, Ohio":   "Warszawa, Ohio, United States",
			"Москва":           "Москва, Россия",
			"Москва, Russia":   "Moscow, Russia",
			"Київ":             "Київ, Україна",
			"東京":               "東京, 日本",
			"Zürich":           "Zurich, Switzerland",
		} {
			tooltest.Contains(t, tooltest.Answers(t, tool, in(location)).Text, "**"+want+"**")
		}
		tooltest.Refuses(t, tool, in("Москва, Poland"), "no place matches")
	}
}

func TestOtherLanguagesAreTriedOnlyInDoubt(t *testing.T) {
	for location, want := range map[string]int{"Oslo": 1, "Smalltown": 1, "Zürich": 1, "Москва": 2, "Äåčéłñø": 5} {
		fake, options := start(t)
		tooltest.Answers(t, weather.New(options), in(location))
		if asked := fake.Places(); len(asked) != want {
			t.Errorf("%s took %d searches, want %d", location, len(asked), want)
		}
	}
}

func TestPlacesAreRememberedButWeatherIsNot(t *testing.T) {
	fake, options := start(t)
	tool := weather.New(options)
	for _, location := range []string{"Town 7", " town  7 "} {
		text := tooltest.Answers(t, tool, in(location)).Text
		if !fakeweather.Shows(text, "Town 7") || fakeweather.Shows(text+"Town 8", "Town 8") {
			t.Errorf("not the weather of Town 7 alone:\n%s", text)
		}
	}
	if places, forecasts := fake.Places(), fake.Subjects(fakeweather.Forecast); len(places) != 1 || len(forecasts) != 2 {
		t.Errorf("looked up %v and fetched %v", places, forecasts)
	}
}

func TestFallback(t *testing.T) {
	fake, options := start(t)
	tool := weather.New(options)

	fail(fake, http.StatusTooManyRequests, fakeweather.Forecast)
	result := tooltest.Answers(t, tool, tooltest.Arguments{"location": "Paris, TX", "days": 5, "units": "imperial"})
	tooltest.Contains(t, result.Text, "**Paris, Texas, United States**", "°F", "cloudy, high", "70% chance", "Only 3 of the 5 days")
	tooltest.Contains(t, result.Credit, "wttr.in")

	fail(fake, http.StatusBadGateway, fakeweather.Geocoding)
	tooltest.Contains(t, tooltest.Answers(t, tool, in("New York")).Text, "**New York, United States**", "°C")
	if asked := fake.Subjects(fakeweather.Wttr); !slices.Equal(asked, []string{"33.66094,-95.55551", "New York"}) {
		t.Errorf("wttr.in was asked for %q", asked)
	}

	fail(fake, http.StatusServiceUnavailable, fakeweather.Geocoding, fakeweather.Wttr)
	tooltest.Refuses(t, tool, in("Oslo"), "Open-Meteo is unavailable", "wttr.in could not stand in")
}

func TestKeyIsSentAndNeverShown(t *testing.T) {
	fake, options := start(t)
	options.APIKey = fakeweather.Key
	tooltest.Answers(t, weather.New(options), in("Oslo"))

	options.APIKey = "a-wrong-secret-key"
	refused := tooltest.Refuses(t, weather.New(options), in("Oslo"), "key is invalid", "OPEN_METEO_API_KEY")
	fake.SetHook(func(fakeweather.Request) fakeweather.Fault { panic(http.ErrAbortHandler) })
	options.APIKey = fakeweather.Key
	dropped := tooltest.Refuses(t, weather.New(options), in("Oslo"), "unavailable")
	if strings.Contains(refused, "a-wrong-secret-key") || strings.Contains(dropped, fakeweather.Key) {
		t.Errorf("a key leaked:\n%s\n%s", refused, dropped)
	}
}

func TestCancellingEndsAHeldRequest(t *testing.T) {
	fake, options := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	fake.SetHook(func(fakeweather.Request) fakeweather.Fault {
		cancel()
		return fakeweather.Fault{Hold: make(chan struct{})}
	})
	_, err := tooltest.Run(ctx, weather.New(options), tools.Call{}, in("Oslo").String())
	if !errors.Is(err, context.Canceled) || len(fake.Requests()) != 1 {
		t.Errorf("%v after %v", err, fake.Requests())
	}
}

func TestBadArgumentsReachNoService(t *testing.T) {
	fake, options := start(t)
	tool := weather.New(options)
	tooltest.Refuses(t, tool, in(" , "), "name of one place")
	tooltest.Refuses(t, tool, tooltest.Arguments{"location": "Oslo", "days": 17}, "1 to 16")
	tooltest.Refuses(t, tool, tooltest.Arguments{"location": "Oslo", "units": "kelvin"}, "imperial")
	if requests := fake.Requests(); len(requests) > 0 {
		t.Errorf("sent %v", requests)
	}
}
