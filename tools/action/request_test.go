package action

import (
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzAnArgumentArrivesWholeAndInPlace(f *testing.F) {
	for _, seed := range []string{"a", "../x", "%2e%2e", "@y.example/", "?a=b#c", "{{v}}", `"},{"`, "é ü/ß"} {
		f.Add(seed)
	}
	blueprint, err := newBlueprint(Spec{
		Method: http.MethodPost, URL: "https://x.example/in/{{v}}/end?q={{v}}",
		JSON: map[string]any{"text": "<{{v}}>"}, Parameters: map[string]Parameter{"v": {}},
	})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, value string) {
		request, err := blueprint.request(t.Context(), arguments{"v": quote(value)}, "key")
		if err != nil || !utf8.ValidString(value) {
			return
		}
		var body struct{ Text string }
		if err := json.NewDecoder(request.Body).Decode(&body); err != nil || body.Text != "<"+value+">" {
			t.Errorf("the body holds %q, %v", body.Text, err)
		}
		sent := request.URL
		if sent.Host != "x.example" || sent.EscapedPath() != "/in/"+url.PathEscape(value)+"/end" || sent.Query().Get("q") != value {
			t.Errorf("the URL is %s", sent)
		}
		if resolved := path.Clean(sent.Path); !strings.HasPrefix(resolved, "/in/") || resolved == "/in/end" {
			t.Errorf("the path comes to %s", resolved)
		}
	})
}
