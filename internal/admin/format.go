package admin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

func count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// short has one decimal, and none where it would say little.
func short(n float64) string {
	if n >= 10 {
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	return strings.TrimSuffix(strconv.FormatFloat(n, 'f', 1, 64), ".0")
}

func millis(ms float64) string {
	switch {
	case ms < 999.5:
		return short(ms) + " ms"
	case ms < 120e3:
		return short(ms/1e3) + " s"
	case ms < 7200e3:
		return short(ms/60e3) + " min"
	}
	return short(ms/3600e3) + " h"
}

func percent(part, whole int64) string {
	if part == 0 || whole == 0 {
		return "0%"
	}
	if 1000*part < whole {
		return "<0.1%"
	}
	return short(100*float64(part)/float64(whole)) + "%"
}

// price has no sign: the currency is whichever the configured prices are in.
func price(amount float64) string {
	switch {
	case amount >= 1000:
		return count(int64(math.Round(amount)))
	case amount >= 0.1 || amount == 0:
		return fmt.Sprintf("%.2f", amount)
	case amount < 0.0001:
		return "<0.0001"
	}
	return strconv.FormatFloat(amount, 'f', 1-int(math.Floor(math.Log10(amount))), 64) // two digits that count
}

// money never passes an unknown cost off as none.
func money(total store.ActivityTotal) string {
	switch {
	case total.Unpriced == 0:
		return price(total.Cost)
	case total.Cost == 0:
		return "unknown"
	}
	return price(total.Cost) + " + unknown"
}

func cost(spent store.Spent) string {
	return money(store.ActivityTotal{Cost: spent.Cost, Unpriced: spent.Unpriced})
}

// lines estimates how many a text takes up in half of a page.
func lines(text string) (n int) {
	const width = 70
	for line := range strings.Lines(text) {
		n += 1 + len(line)/width
	}
	return n
}

// textSpan is a run of advice. What is between backticks is code.
type textSpan struct {
	Text string
	Code bool
}

func spans(advice string) (all []textSpan) {
	for i, text := range strings.Split(advice, "`") {
		all = append(all, textSpan{text, i%2 == 1})
	}
	return all
}

// pretty indents JSON, unless it nests so deep that the indentation would dwarf it.
func pretty(text string) string {
	var indented bytes.Buffer
	if strings.Count(text, "[")+strings.Count(text, "{") <= 200 && json.Indent(&indented, []byte(text), "", "  ") == nil {
		text = indented.String()
	}
	return textutil.Printable(text)
}

func platformName(platform string) string {
	return cmp.Or(map[string]string{"slack": "Slack", "discord": "Discord", "terminal": "Terminal", "api": "API", oidcPlatform: "Single sign-on"}[platform],
		textutil.Excerpt(platform, 20))
}

// place names a channel.
func place(id, name string, direct bool) string {
	switch {
	case direct && name != "":
		return "#" + textutil.Excerpt(name, 60) + " (private)"
	case direct:
		return "Direct message"
	case name != "":
		return "#" + textutil.Excerpt(name, 60)
	}
	return textutil.Excerpt(id, 60)
}

// tone is the colour of a status, an outcome or a state.
func tone(state string) string {
	switch state {
	case "ok", "answered", "active", "solved":
		return "good"
	case "error", "invalid", "unknown", "failed", "undelivered", "down":
		return "bad"
	case "refused", "denied", "withdrawn", "expired", "limited", "warning", "paused", "unanswered", "unsolved":
		return "warn"
	case "waiting", "approved", "running", "queued":
		return "busy"
	}
	return "plain"
}
