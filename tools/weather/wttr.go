package weather

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools/internal/webapi"
)

// wttrText is how wttr.in wraps every string.
type wttrText []struct {
	Value string `json:"value"`
}

func (t wttrText) String() string { return textutil.Shorten(strings.TrimSpace(at(t, 0).Value), 80) }

type wttrReply struct {
	Current []struct {
		Sky        wttrText    `json:"weatherDesc"`
		TempC      json.Number `json:"temp_C"`
		TempF      json.Number `json:"temp_F"`
		FeelsLikeC json.Number `json:"FeelsLikeC"`
		FeelsLikeF json.Number `json:"FeelsLikeF"`
		WindKmh    json.Number `json:"windspeedKmph"`
		WindMph    json.Number `json:"windspeedMiles"`
		Humidity   json.Number `json:"humidity"`
	} `json:"current_condition"`
	Areas []struct {
		Name    wttrText `json:"areaName"`
		Region  wttrText `json:"region"`
		Country wttrText `json:"country"`
	} `json:"nearest_area"`
	Days []struct {
		Date  string      `json:"date"`
		HighC json.Number `json:"maxtempC"`
		HighF json.Number `json:"maxtempF"`
		LowC  json.Number `json:"mintempC"`
		LowF  json.Number `json:"mintempF"`
		Hours []struct {
			Time   string   `json:"time"`
			Sky    wttrText `json:"weatherDesc"`
			Chance int      `json:"chanceofrain,string"`
		} `json:"hourly"`
	} `json:"weather"`
}

func (s *service) fromWttr(ctx context.Context, in input) (report, error) {
	// A place that is already resolved must not turn into its namesake.
	location := in.Location
	where, resolved := s.places.Get(cacheKey(location))
	if resolved {
		location = degrees(where.Latitude) + "," + degrees(where.Longitude)
	}
	reply, err := s.client.Do(ctx, webapi.Request{Origin: s.WttrURL, Path: "/" + url.PathEscape(location), Query: url.Values{"format": {"j1"}}})
	if err != nil {
		return report{}, err
	}
	if reply.Status != http.StatusOK {
		return report{}, fmt.Errorf("it is down or does not know the place (HTTP %d)", reply.Status)
	}
	var parsed wttrReply
	if json.Unmarshal(reply.Body, &parsed) != nil || len(parsed.Current) == 0 || len(parsed.Areas) == 0 {
		return report{}, errors.New("its reply holds no weather")
	}
	if area := parsed.Areas[0]; !resolved {
		where = place{Name: area.Name.String(), Region: area.Region.String(), Country: area.Country.String()}
	}
	return parsed.report(where, in), nil
}

func (r wttrReply) report(where place, in input) report {
	pick := func(metric, imperial json.Number) json.Number {
		if in.imperial() {
			return imperial
		}
		return metric
	}
	now := r.Current[0]
	weather := report{
		place: where, sky: strings.ToLower(now.Sky.String()), humidity: now.Humidity,
		temperature: pick(now.TempC, now.TempF), feelsLike: pick(now.FeelsLikeC, now.FeelsLikeF), wind: pick(now.WindKmh, now.WindMph),
		credit: "[Weather data by wttr.in](https://wttr.in/)",
	}
	for _, outlook := range r.Days[:min(in.Days, len(r.Days))] {
		next := day{date: outlook.Date, low: pick(outlook.LowC, outlook.LowF), high: pick(outlook.HighC, outlook.HighF)}
		chance := 0
		for _, hour := range outlook.Hours {
			chance = max(chance, hour.Chance)
			if hour.Time == "1200" {
				next.sky = strings.ToLower(hour.Sky.String())
			}
		}
		next.chance = json.Number(strconv.Itoa(chance))
		weather.days = append(weather.days, next)
	}
	return weather
}
