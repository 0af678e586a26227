package fakeweather_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/errandbot/errand/testkit/fakeweather"
)

func get(t *testing.T, url string) (status int, body []byte) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, body
}

// The baseline bots of the benchmark pass on the name and the raw figures.
func TestShowsKnowsAPlainClientsResult(t *testing.T) {
	fake := fakeweather.New()
	defer fake.Close()
	for i := range 50 {
		name := fmt.Sprint("Town", i)
		var found struct {
			Results []struct{ Latitude, Longitude float64 }
		}
		if _, body := get(t, fake.URL+"/v1/search?count=1&name="+name); json.Unmarshal(body, &found) != nil || len(found.Results) != 1 {
			t.Fatalf("%s: %s", name, body)
		}
		_, body := get(t, fmt.Sprintf("%s/v1/forecast?latitude=%v&longitude=%v&current=temperature_2m,weather_code,wind_speed_10m",
			fake.URL, found.Results[0].Latitude, found.Results[0].Longitude))
		if fakeweather.Shows(name, name) || !fakeweather.Shows(name+string(body), name) {
			t.Errorf("%s: %s", name, body)
		}
	}
}

func TestANameIsKnownOnlyInItsLanguage(t *testing.T) {
	fake := fakeweather.New()
	defer fake.Close()
	for query, want := range map[string]string{
		"name=Warszawa":             "[{Warszawa United States}]",
		"name=Warszawa&language=pl": "[{Warszawa Polska} {Warszawa United States}]",
		"name=Warsaw&language=pl":   "[{Warszawa Polska}]",
		"name=Москва":               "[]",
		"name=Москва&language=ru":   "[{Москва Россия}]",
		"name=ZÜR&language=unknown": "[{Zurich Switzerland}]",
		"name=東":                    "[]",
	} {
		var found struct {
			Results []struct{ Name, Country string }
		}
		if _, body := get(t, fake.URL+"/v1/search?"+query); json.Unmarshal(body, &found) != nil || fmt.Sprint(found.Results) != want {
			t.Errorf("%s: %s", query, body)
		}
	}
}

func TestRefusesWhatOpenMeteoRefuses(t *testing.T) {
	fake := fakeweather.New()
	defer fake.Close()
	const here = "/v1/forecast?latitude=1&longitude=2"
	for _, path := range []string{
		"/v1/search", "/v1/get?id=0", "/v1/search?name=Oslo&count=101", "/v1/forecast?latitude=91&longitude=0",
		here + "&forecast_days=17", here + "&current=temperature", here + "&wind_speed_unit=imperial",
	} {
		if status, body := get(t, fake.URL+path); status != http.StatusBadRequest {
			t.Errorf("%s: %d %s", path, status, body)
		}
	}
}
