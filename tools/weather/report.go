package weather

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// report is the weather from either service. Its figures are as the service
// wrote them, in the units asked for; one that is missing is empty.
type report struct {
	place                                  place
	localTime, sky                         string
	temperature, feelsLike, humidity, wind json.Number
	days                                   []day
	credit                                 string
}

type day struct {
	date, sky                        string
	low, high, precipitation, chance json.Number
}

func (r report) markdown(in input) string {
	temperature, speed, depth := "°C", " km/h", " mm"
	if in.imperial() {
		temperature, speed, depth = "°F", " mph", " in"
	}

	var text strings.Builder
	fmt.Fprintf(&text, "**%s**\n\nNow", r.place)
	if now, err := time.Parse("2006-01-02T15:04", r.localTime); err == nil {
		text.WriteString(now.Format(" (15:04 local)"))
	}
	fmt.Fprintf(&text, ": %s\n", list(figure("", r.temperature, temperature), figure("feels like ", r.feelsLike, temperature),
		r.sky, figure("wind ", r.wind, speed), figure("humidity ", r.humidity, "%")))

	for _, d := range r.days {
		// Models are poor at weekdays, and people ask about "Saturday".
		if date, err := time.Parse(time.DateOnly, d.date); err == nil {
			fmt.Fprintf(&text, "\n- %s: %s", date.Format("Mon 2 Jan"),
				list(d.sky, figure("high ", d.high, temperature), figure("low ", d.low, temperature), d.wetness(depth)))
		}
	}
	if len(r.days) < in.Days {
		fmt.Fprintf(&text, "\n\nOnly %d of the %d days are available.", len(r.days), in.Days)
	}
	return text.String()
}

// wetness is empty on a dry day.
func (d day) wetness(depth string) string {
	var parts []string
	if positive(d.precipitation) {
		parts = append(parts, figure("", d.precipitation, depth))
	}
	if positive(d.chance) {
		parts = append(parts, figure("", d.chance, "% chance"))
	}
	if parts == nil {
		return ""
	}
	return "precipitation " + strings.Join(parts, ", ")
}

func positive(number json.Number) bool {
	value, err := number.Float64()
	return err == nil && value > 0
}

func figure(label string, value json.Number, unit string) string {
	if value == "" {
		return ""
	}
	return label + value.String() + unit
}

func list(parts ...string) string {
	if parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" }); len(parts) == 0 {
		return "no data"
	}
	return strings.Join(parts, ", ")
}
