package fakemodel

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func post(t *testing.T, s *Server, path, body string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL()+"/v1/"+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Anthropic-Version", "2023-06-01")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

const (
	hello      = `{"role":"user","content":"hello"}`
	chatCallA  = `{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]}`
	chatResult = `{"role":"tool","tool_call_id":"a","content":"ok"}`
)

// Other tests rely on these refusals to find their faults.
func TestRefusals(t *testing.T) {
	s := New(Sequence(Response{Text: "Hi"}))
	defer s.Close()
	toolUse := func(id string) string {
		return `{"role":"assistant","content":[{"type":"tool_use","id":"` + id + `","name":"f","input":{}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"` + id + `","content":"ok"}]}`
	}
	for _, c := range []struct{ path, model, messages, want string }{
		{"chat/completions", "m", chatCallA + "," + hello, "no result"},
		{"chat/completions", "m", chatResult, "no open call"},
		{"chat/completions", "m", strings.Replace(chatCallA, "{}", "{", 1) + "," + chatResult, "not a JSON object"},
		{"chat/completions", "m", `{"role":"assistant","content":""}`, "must not be empty"},
		{"chat/completions", "m", `{"role":"user","content":[{"type":"binary"}]}`, "not supported"},
		{"chat/completions", "gemini", chatCallA + "," + chatResult, "thought_signature"},
		{"responses", "m", `{"type":"reasoning","id":"rs_1"}`, "encrypted"},
		{"responses", "m", `{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}`, "no result"},
		{"messages", "m", toolUse("f:0"), "match"},
		{"messages", "m", toolUse("a") + "," + toolUse("a"), "unique"},
		{"messages", "m", toolUse("a"), "define tools"},
		{"messages", "m", `{"role":"user","content":[{"type":"text","text":" "}]}`, "non-whitespace"},
		{"messages", "m", `{"role":"assistant","content":[{"type":"thinking","thinking":"x","signature":"y"}]}`, "invalid signature"},
	} {
		list := "[" + hello + "," + c.messages + "]"
		status, body := post(t, s, c.path, `{"model":"`+c.model+`","stream":true,"max_tokens":99,"messages":`+list+`,"input":`+list+`}`)
		if status != http.StatusBadRequest || !strings.Contains(body, c.want) {
			t.Errorf("%s with %s: %d %s; want %q", c.path, c.messages, status, body, c.want)
		}
	}
	if requests := s.Requests(); len(requests) > 0 {
		t.Errorf("%d refused requests reached the script", len(requests))
	}
}

func TestChatWithoutStream(t *testing.T) {
	s := New(func(request Request) Response {
		return Response{Text: request.LastHuman() + " " + request.Results()[0].Answers.Name, Calls: []Call{{Name: "g", Arguments: "{}"}}}
	})
	defer s.Close()
	_, body := post(t, s, "chat/completions", `{"model":"m","messages":[`+hello+","+chatCallA+","+chatResult+`]}`)
	got := gjson.Get(body, "choices.0.[message.content,message.tool_calls.0.function.name,finish_reason]").Raw
	if want := `["hello f","g","tool_calls"]`; got != want {
		t.Errorf("got %s in %s, want %s", got, body, want)
	}
}
