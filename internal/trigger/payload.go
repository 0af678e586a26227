package trigger

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/errandbot/errand/internal/textutil"
)

// MaxText is the most bytes of one event that a model is given.
const MaxText = 24_000

var formBody = regexp.MustCompile(`^[\w.%\[\]+-]+=[^\s&]*(&[\w.%\[\]+-]+=[^\s&]*)*$`)

// decodePayload reads JSON or a form. Any other body is text, which expressions find
// as payload.text. It goes by the body alone, because `curl -d` calls everything a form.
func decodePayload(body []byte) (payload any, isText bool) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if value, ok := decodeJSON(body); ok {
		return value, false
	}
	form, err := url.ParseQuery(string(body))
	if err != nil || !formBody.Match(body) {
		return map[string]any{"text": string(body)}, true
	}
	if value, ok := decodeJSON([]byte(form.Get("payload"))); ok { // as GitHub sends it
		return value, false
	}
	fields := map[string]any{}
	for name, values := range form {
		fields[name] = strings.Join(values, ",")
	}
	return fields, false
}

func decodeJSON(text []byte) (value any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if !json.Valid(text) || decoder.Decode(&value) != nil {
		return nil, false
	}
	return rewrite(value, exactNumber), true
}

// exactNumber keeps an ID of 19 digits whole, which a float would round.
func exactNumber(value any) any {
	number, ok := value.(json.Number)
	if !ok {
		return value
	}
	if whole, err := number.Int64(); err == nil {
		return int(whole)
	}
	if fraction, err := number.Float64(); err == nil && strings.ContainsAny(number.String(), ".eE") {
		return fraction
	}
	return number.String()
}

// rewrite copies decoded JSON, passing each value through change once its parts have been.
func rewrite(value any, change func(any) any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for name, part := range value {
			copied[name] = rewrite(part, change)
		}
		return change(copied)
	case []any:
		copied := make([]any, len(value))
		for i, part := range value {
			copied[i] = rewrite(part, change)
		}
		return change(copied)
	}
	return change(value)
}

// withoutAPILinks drops what makes up most of a GitHub payload and tells a reader nothing.
func withoutAPILinks(payload any) any {
	return rewrite(payload, func(value any) any {
		object, _ := value.(map[string]any)
		for name, part := range object {
			link, _ := part.(string)
			toAPI := strings.HasPrefix(link, "https://api.github.com/") || strings.Contains(link, "/api/v3/")
			if toAPI && strings.HasSuffix(name, "url") || name == "_links" || name == "avatar_url" || name == "gravatar_id" || name == "node_id" {
				delete(object, name)
			}
		}
		return value
	})
}

// fitJSON shortens a big payload's longest lists and strings, and says where. Cutting
// its end would lose whole fields, such as the summary that follows a list of alerts.
func fitJSON(heading string, payload any) string {
	text := heading + encode(payload)
	for items := 128; len(text) > MaxText && items > 0; items /= 2 {
		text = heading + encode(rewrite(payload, func(value any) any { return shorten(value, items) }))
	}
	return fitText(text)
}

func shorten(value any, items int) any {
	const bytesPerItem = 150
	switch value := value.(type) {
	case []any:
		if len(value) > items {
			return append(value[:items], fmt.Sprintf("(%d more of %d are left out)", len(value)-items, len(value)))
		}
	case string:
		return cut(value, max(items, 4)*bytesPerItem)
	}
	return value
}

func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return strings.TrimSpace(text.String())
}

func fitText(text string) string {
	if strings.TrimSpace(text) == "" {
		return "(The event has no content.)"
	}
	return cut(textutil.Printable(strings.ToValidUTF8(text, "\ufffd")), MaxText)
}

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	note := fmt.Sprintf(" (cut here; it has %d bytes)", len(text))
	return textutil.Shorten(text, limit-len(note)) + note
}
