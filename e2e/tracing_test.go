package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/errandbot/errand/chat"
)

func TestATurnIsOneTraceAcrossReplicasAndAWait(t *testing.T) {
	w, _ := onSlack(t)
	var mu sync.Mutex
	var exported []byte // protobuf messages merge when they are joined
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path == "/v1/traces" && r.Header.Get("X-Api-Key") == "the-key" {
			mu.Lock()
			defer mu.Unlock()
			exported = append(exported, body...)
		}
	}))
	defer collector.Close()
	w.writeFile(".env", "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL+"\nOTEL_EXPORTER_OTLP_HEADERS=x-api-key=the-key\n")
	w.configure("tools: {get_weather: {default: ask}}")

	first := w.serve()
	question := w.mention(w.ana, w.channel, "Pelicans\n"+`call get_weather {"location": "Oslo"}`)
	request := w.waitFor(question.Thread(), withButton(chat.Approve))
	w.untilSQL(`(SELECT state = 'waiting' FROM turns)`)
	w.check(first.Stop())
	second := w.serve()
	w.check(w.Press(request, w.ana, chat.Approve))
	w.answer(question.Thread(), 1)
	w.check(second.Stop())

	mu.Lock()
	defer mu.Unlock()
	var data tracepb.TracesData
	w.check(proto.Unmarshal(exported, &data))
	var spans []*tracepb.Span
	for _, replica := range data.GetResourceSpans() {
		spans = append(spans, replica.GetScopeSpans()[0].GetSpans()...)
	}
	var tree []string
	for _, span := range spans {
		parent := "none"
		if i := slices.IndexFunc(spans, func(s *tracepb.Span) bool { return bytes.Equal(s.GetSpanId(), span.GetParentSpanId()) }); i >= 0 {
			parent = spans[i].GetName()
		}
		if tree = append(tree, parent+" > "+span.GetName()); !bytes.Equal(span.GetTraceId(), spans[0].GetTraceId()) {
			t.Errorf("%s is in another trace", span.GetName())
		}
	}
	asking, attempt := "attempt > chat "+w.model.Requests()[0].Model, "invoke_agent Errand > attempt"
	want := []string{asking, asking, "attempt > deliver", "attempt > deliver", "attempt > execute_tool get_weather", attempt, attempt, "none > invoke_agent Errand"}
	if slices.Sort(tree); !slices.Equal(tree, want) {
		t.Errorf("the trace is %q, want %q", tree, want)
	}
	w.wantIn(fmt.Sprint(&data), "gen_ai.usage.input_tokens", "gen_ai.provider.name", "answered")
	w.wantNotIn(string(exported), "Pelicans", "Oslo", "Ana", "general")
}
