package trigger

import (
	"net/http"
	"testing"
)

func FuzzPayload(f *testing.F) {
	for _, body := range []string{`{"a": [1, 2.50, 9007199254740993], "url": "https://api.github.com/x"}`, `payload=%7B%22a%22%3A1%7D`, "a=1&a=2&b", "\ufeffDisk full"} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		payload, _ := decodePayload(body)
		if text := fitJSON("", withoutAPILinks(payload)); text == "" || len(text) > 2*MaxText {
			t.Errorf("%d bytes would be shown", len(text))
		}
	})
}

func FuzzExpression(f *testing.F) {
	for _, source := range []string{`event == "issues" && payload.a[0].b > 1`, `any(payload.a, .b in [1, 2]) || headers["X-A"] contains "x"`, `len(payload?.c ?? "") + 1`} {
		f.Add(source, `{"a": [{"b": 2}]}`)
	}
	f.Fuzz(func(t *testing.T, source, body string) {
		compiled, err := compile(source)
		if compiled != nil {
			payload, _ := decodePayload([]byte(body))
			_, err = compiled.run(scope{Payload: payload, Headers: http.Header{}})
		}
		if err != nil && len(err.Error()) > 1000 {
			t.Errorf("the error has %d bytes", len(err.Error()))
		}
	})
}
