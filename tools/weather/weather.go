// Package weather is the get_weather tool: Open-Meteo, or wttr.in while that is down.
package weather

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/internal/webapi"
)

const (
	defaultDays      = 3
	maxDays          = 16
	maxLocationBytes = 200
	cachedPlaces     = 2048

	// Open-Meteo gets less than the tool's time, to leave some for wttr.in.
	openMeteoTimeout = 8 * time.Second
	timeout          = 20 * time.Second
)

// Options say where weather comes from. URLs are origins, without /v1. The zero
// value uses the free public services.
type Options struct {
	// APIKey belongs to an Open-Meteo subscription, and selects its hosts.
	APIKey       string
	ForecastURL  string
	GeocodingURL string
	// WttrURL is the fallback. It has a default only while both other URLs are
	// unset: whoever hosts Open-Meteo may want no query to leave.
	WttrURL string
}

func (o Options) withDefaults() Options {
	if o.ForecastURL == "" && o.GeocodingURL == "" {
		o.WttrURL = cmp.Or(o.WttrURL, "https://wttr.in")
	}
	prefix := "https://"
	if o.APIKey != "" {
		prefix += "customer-"
	}
	o.ForecastURL = cmp.Or(o.ForecastURL, prefix+"api.open-meteo.com")
	o.GeocodingURL = cmp.Or(o.GeocodingURL, prefix+"geocoding-api.open-meteo.com")
	return o
}

type input struct {
	Location string `json:"location" jsonschema:"City, or City, Region or Country, in English"`
	Days     int    `json:"days,omitempty" jsonschema:"1-16 from today, default 3"`
	Units    string `json:"units,omitempty" enum:"metric,imperial"`
}

func (in input) imperial() bool { return in.Units == "imperial" }

type service struct {
	Options
	client webapi.Client
	places *lru.Cache[string, place]
}

// New returns the tool.
func New(options Options) *tools.Tool {
	places, _ := lru.New[string, place](cachedPlaces) // fails only for a size below one
	s := &service{Options: options.withDefaults(), client: webapi.NewClient(), places: places}
	return tools.New(tools.Spec{
		Name:        "get_weather",
		Description: "Current weather and daily forecast.",
		Effect:      tools.Read,
		Timeout:     timeout,
		Progress:    "Checking the weather",
		Subject:     "location",
	}, s.run)
}

func (s *service) run(ctx context.Context, call tools.Call, in input) (tools.Result, error) {
	in.Location = strings.Trim(strings.Join(strings.Fields(in.Location), " "), " ,")
	in.Days, in.Units = cmp.Or(in.Days, defaultDays), cmp.Or(in.Units, call.Preferences[chat.Units])
	if in.Location == "" || len(in.Location) > maxLocationBytes {
		return tools.Result{}, errors.New(`give the name of one place, such as "Oslo" or "Paris, TX"`)
	}
	if in.Days < 1 || in.Days > maxDays {
		return tools.Result{}, fmt.Errorf("days must be from 1 to %d: no forecast reaches further", maxDays)
	}

	weather, err := s.fromOpenMeteo(ctx, in)
	if errors.Is(err, errUnavailable) && s.WttrURL != "" && ctx.Err() == nil {
		var fallbackErr error
		if weather, fallbackErr = s.fromWttr(ctx, in); fallbackErr != nil {
			return tools.Result{}, fmt.Errorf("%w, and wttr.in could not stand in: %w", err, fallbackErr)
		}
	} else if err != nil {
		return tools.Result{}, err
	}
	return tools.Result{Text: weather.markdown(in), Credit: weather.credit}, nil
}
