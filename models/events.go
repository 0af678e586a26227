package models

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/tidwall/gjson"
)

// readEvents hands over the data of each server-sent event, until the reply has ended.
func readEvents(body io.Reader, r *reply, handle func(event gjson.Result)) error {
	var name string
	var data []byte
	lines := scanLines(body)
	for r.err == nil && r.stop == "" && lines.Scan() {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		value = bytes.TrimSpace(value)
		switch {
		case string(field) == "event":
			name = string(value)
		case string(field) == "data":
			data = append(append(data, value...), '\n')
		case len(lines.Bytes()) > 0: // a comment, or a field that means nothing here
		case len(bytes.TrimSpace(data)) == 0, name == "ping":
			name, data = "", data[:0]
		case bytes.HasPrefix(data, []byte("[DONE]")):
			return nil
		default:
			event := gjson.ParseBytes(bytes.TrimSpace(data))
			if name == "error" || event.Get("type").Str == "error" || event.Get("error").Type != gjson.Null {
				return classify(0, string(bytes.TrimSpace(data)))
			}
			if !gjson.ValidBytes(data) {
				return errors.New("an event is not JSON")
			}
			handle(event)
			name, data = "", data[:0]
		}
	}
	return cmp.Or(r.err, lines.Err())
}
