package models

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/testkit/fakemodel"
)

const stopChunk = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`

func deltaChunk(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

func fragment(labels, name, arguments string) string {
	return deltaChunk(fmt.Sprintf(`"content":null,"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]`, labels, name, arguments))
}

func TestCallFragmentsOfManyServers(t *testing.T) {
	const name, start, inParis, inOslo = "get_weather", `{"location":`, `"Paris"}`, `"Oslo"}`
	for server, events := range map[string][]string{
		"interleaved": {
			fragment(`"index":0,"id":"a",`, name, start), fragment(`"index":1,"id":"b",`, name, start),
			fragment(`"index":0,`, "", inParis), fragment(`"index":1,`, "", inOslo),
		},
		"interleaved by ID": {
			fragment(`"id":"a",`, name, start), fragment(`"id":"b",`, name, start), fragment(`"id":"a",`, "", inParis), fragment(`"id":"b",`, "", inOslo),
		},
		"no labels":         {fragment("", name, ""), fragment("", "", start+inParis), fragment("", name, ""), fragment("", "", start+inOslo)},
		"always index 0":    {fragment(`"index":0,"id":"a",`, name, start+inParis), fragment(`"index":0,"id":"b",`, name, start+inOslo)},
		"index 0, no IDs":   {fragment(`"index":0,"id":"",`, name, start+inParis), fragment(`"index":0,"id":"",`, name, start+inOslo)},
		"a call sent twice": {fragment(`"id":"a",`, name, start+inParis), fragment(`"id":"a",`, name, start+inParis), fragment(`"id":"b",`, name, start+inOslo)},
		"labels repeated": {
			fragment(`"index":0,"id":"a",`, name, start), fragment(`"index":0,"id":"a",`, name, inParis), fragment(`"index":0,"id":"a",`, name, ""),
			fragment(`"index":1,"id":"b",`, name, start+inOslo), fragment(`"index":2,`, "", ""),
		},
		"an ID for each fragment": {
			fragment(`"index":0,"id":"a",`, name, start), fragment(`"index":0,"id":"x",`, "", inParis), fragment(`"index":1,"id":"b",`, name, start+inOslo),
		},
		"empty object first": {
			fragment(`"index":0,"id":"a",`, name, "{}"), fragment(`"index":0,`, "", start+inParis), fragment(`"index":1,"id":"b",`, name, start+inOslo),
		},
		"arguments as an object": {deltaChunk(`"tool_calls":[{"function":{"name":"get_weather","arguments":{"location":"Paris"}}},` +
			`{"function":{"name":"get_weather","arguments":{"location":"Oslo"}}}]`)},
	} {
		t.Run(server, func(t *testing.T) {
			o := compatible.start(t, fakemodel.Response{Events: append(events, stopChunk)}).answer(question())
			equal(t, "calls", describe(o.ToolCalls), bothCalls)
			equal(t, "calls reported", describe(o.ready), bothCalls)
			equal(t, "stop", o.StopReason, StopTools)
			equal(t, "IDs differ", o.ToolCalls[0].ID != o.ToolCalls[1].ID && o.ToolCalls[0].ID != "", true)
		})
	}
}

func TestChatStreamOddities(t *testing.T) {
	hello := deltaChunk(`"content":"Hello"`)
	for name, c := range map[string]struct {
		events []string
		want   string
	}{
		"usage with a choice": {[]string{hello, stopChunk, `{"choices":[{"delta":{},"finish_reason":null}],"usage":{"prompt_tokens":5,"completion_tokens":2,"total_tokens":12}}`}, "Hello end {5 0 0 7}"},
		"content as parts":    {[]string{deltaChunk(`"content":[{"type":"thinking","thinking":[{"text":"hm"}]},{"type":"text","text":"Hello"}]`), stopChunk}, "Hello end {94 0 0 2}"},
		"refusal":             {[]string{deltaChunk(`"reasoning":"hm","refusal":"No."`), stopChunk}, "No. refusal {94 0 0 1}"},
		"done with no reason": {[]string{hello, "[DONE]"}, "breaking off"},
		"a broken chunk":      {[]string{hello, `{"choices":[{"delta":{"content":" lost`, stopChunk}, "breaking off"},
		"finish by error":     {[]string{hello, `{"choices":[{"finish_reason":"error"}]}`}, "overloaded"},
		"error after finish":  {[]string{hello, stopChunk, `{"error":"out of memory"}`}, "overloaded"},
	} {
		o := compatible.start(t, fakemodel.Response{Events: c.events}).ask(question())
		got := Explain(o.err)
		if o.err == nil {
			got = fmt.Sprint(o.Content, " ", o.StopReason, " ", o.requests[0].Usage)
		}
		contains(t, name, got, c.want)
	}
}

func TestReasoningDetailsGoBackWhole(t *testing.T) {
	detail := func(fields string) string { return deltaChunk(`"reasoning_details":[{` + fields + `}]`) }
	r := compatible.start(t, fakemodel.Response{Events: []string{
		detail(`"type":"reasoning.text","index":0,"text":"one "`), detail(`"type":"reasoning.text","index":0,"text":"two"`),
		detail(`"type":"reasoning.text","index":0,"signature":"s"`), detail(`"type":"reasoning.encrypted","data":"d"`),
		fragment(`"id":"functions.run_code:0",`, "run_code", "{}"), stopChunk,
	}}, fine)
	r.answer(r.answer(question()).next(t, question()))
	sent := gjson.GetBytes(r.last().Raw, "messages.2")
	equal(t, "details", sent.Get("reasoning_details").Raw, `[{"type":"reasoning.text","index":0,"text":"one two","signature":"s"},{"type":"reasoning.encrypted","data":"d"}]`)
	equal(t, "the model's own ID", sent.Get("tool_calls.0.id").Str, "functions.run_code:0")
}

func TestMistralGetsItsKindOfID(t *testing.T) {
	mistral := compatible
	mistral.model = "openai/Mistral-Small"
	r := mistral.start(t, fine)
	r.answer(messyHistory())
	for _, m := range r.last().Messages {
		for _, call := range m.Calls {
			equal(t, call.ID+" fits", len(call.ID) == 9 && !strings.ContainsAny(call.ID, "_-"), true)
		}
	}
}

// BenchmarkChatTurn is a call and then a 20-chunk answer. It includes the fake
// server, which a profile shows apart.
func BenchmarkChatTurn(b *testing.B) {
	for _, kilobytes := range []int{4, 60} {
		b.Run(fmt.Sprintf("%dKB", kilobytes), func(b *testing.B) {
			r := compatible.start(b, fine)
			r.server.SetRecording(false)
			r.server.SetScript(func(request fakemodel.Request) fakemodel.Response {
				if len(request.Results()) == 0 {
					return fakemodel.Response{Calls: []fakemodel.Call{paris}}
				}
				return fakemodel.Response{Text: strings.Repeat("word ", 20)}
			})
			var history []llms.MessageContent
			for i := range kilobytes {
				id := fmt.Sprint("call_", i)
				history = append(history, said(strings.Repeat("ask ", 20)), assistantSaid(called(id, paris.Name, paris.Arguments)),
					result(id, strings.Repeat("a \"line\"\n", 45)), assistantSaid(llms.TextPart(strings.Repeat("word ", 30))))
			}
			history = append(history, said("Weather in Paris?"))
			b.ReportAllocs()
			for b.Loop() {
				r.answer(r.answer(history).next(b, history))
			}
		})
	}
}
