package models

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/testkit/fakemodel"
)

func TestTransientFailuresAreRetried(t *testing.T) {
	midCall := func(fault fakemodel.Fault) fakemodel.Response {
		return fakemodel.Response{Text: "Lost", Calls: []fakemodel.Call{paris, oslo}, Fault: fault, FaultAt: 4}
	}
	cases := map[string]struct {
		response fakemodel.Response
		explain  string
	}{
		"429":                 {fakemodel.Response{Status: 429}, "limiting"},
		"408":                 {fakemodel.Response{Status: 408}, "overloaded"},
		"529":                 {fakemodel.Response{Status: 529, ErrorMessage: "Overloaded"}, "overloaded"},
		"cut in a call":       {midCall(fakemodel.Cut), "breaking off"},
		"cut before the stop": {fakemodel.Response{Text: "Looks whole.", Fault: fakemodel.Cut, FaultAt: 99}, "breaking off"},
		"connection dropped":  {midCall(fakemodel.Abort), "breaking off"},
		"error in the stream": {midCall(fakemodel.StreamError), "overloaded"},
		"empty":               {fakemodel.Response{Fault: fakemodel.Empty}, "empty response"},
		"only reasoning":      {fakemodel.Response{Reasoning: "hm", Text: "<think>hm</think>\n"}, "empty response"},
	}
	forEachProvider(t, func(t *testing.T, p provider) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				r := p.start(t, c.response, fine, c.response)
				o := r.answer(question())
				equal(t, "answer", o.Content, fine.Text)
				equal(t, "calls", len(o.ToolCalls)+len(o.ready), 0)
				contains(t, "events", strings.Join(o.events, " "), "after discard before")
				equal(t, "the first request failed", o.requests[0].Err != nil, true)

				o = r.ask(question())
				equal(t, "attempts", len(o.requests), maxAttempts)
				equal(t, "last event", o.events[len(o.events)-1], "after")
				contains(t, "explanation", Explain(o.err), c.explain)
			})
		}
	})
}

func TestPermanentFailuresAreExplained(t *testing.T) {
	cases := []struct {
		response fakemodel.Response
		is       func(error) bool
		explain  string
	}{
		{fakemodel.Response{Status: 401, ErrorMessage: "Incorrect API key: " + testKey}, llms.IsAuthenticationError, "_API_KEY"},
		{fakemodel.Response{Status: 403}, llms.IsAuthenticationError, "has access to"},
		{fakemodel.Response{Status: 404}, func(err error) bool { return err != nil }, "BOT_MODEL"},
		{fakemodel.Response{Status: 429, ErrorCode: "insufficient_quota"}, llms.IsQuotaExceededError, "billing"},
		{fakemodel.Response{Status: 400, ErrorMessage: "bad " + testKey}, llms.IsInvalidRequestError, "rejected"},
		{fakemodel.Response{Fault: fakemodel.Overflow}, IsOverflow, "too long"},
	}
	forEachProvider(t, func(t *testing.T, p provider) {
		for _, c := range cases {
			if c.response.ErrorCode != "" && p.api == fakemodel.Ollama {
				continue // its errors have no codes
			}
			o := p.start(t, c.response).ask(question())
			if !c.is(o.err) {
				t.Fatalf("for %q, the error is %v", c.explain, o.err)
			}
			equal(t, "attempts", len(o.requests), 1)
			contains(t, "explanation", Explain(o.err), c.explain)
			equal(t, "leaks the key", strings.Contains(o.err.Error()+Explain(o.err), testKey), false)
		}
	})
}

func TestRetryAfter(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		limited := func(wait time.Duration) fakemodel.Response { return fakemodel.Response{Status: 429, RetryAfter: wait} }
		r := p.start(t, limited(7*time.Second), fine, limited(time.Hour), limited(time.Minute))
		r.answer(question())
		equal(t, "waited as asked", r.waits[0] >= 7*time.Second && r.waits[0] < 8*time.Second, true)
		equal(t, "gives up on an hour", llms.IsRateLimitError(r.ask(question()).err), true)
		ctx, cancel := context.WithTimeout(t.Context(), 59*time.Second)
		defer cancel()
		equal(t, "gives up before a deadline", llms.IsRateLimitError(r.watch(ctx, func(string) {}, question()).err), true)
		equal(t, "waits", len(r.waits), 1)
	})
}

func TestRetryAfterForms(t *testing.T) {
	equal(t, "milliseconds", retryAfter(http.Header{"Retry-After-Ms": {"1500"}, "Retry-After": {"2"}}), 1500*time.Millisecond)
	equal(t, "huge", retryAfter(http.Header{"Retry-After": {"1e30"}}) > time.Hour, true)
	equal(t, "date", retryAfter(http.Header{"Retry-After": {time.Now().Add(2 * time.Hour).UTC().Format(http.TimeFormat)}}) > time.Hour, true)
	gemini := `[{"error":{"code":429,"details":[{"@type":"QuotaFailure"},{"@type":"RetryInfo","retryDelay":"31s"}]}}]`
	equal(t, "in Gemini's body", classify(429, gemini).retryAfter, 31*time.Second)
}

func TestStall(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		r := p.startWith(t, func(o *Options) { o.Settings.IdleSeconds = 0.1 }, fakemodel.Response{Text: "one two", Fault: fakemodel.Stall, FaultAt: 1})
		o := r.ask(question())
		contains(t, "explanation", Explain(o.err), "stopped responding")
		equal(t, "attempts", len(o.requests), 2)
	})
}

func TestFallback(t *testing.T) {
	spare := fakemodel.New(fakemodel.Sequence(fine))
	defer spare.Close()
	withFallback := func(o *Options) {
		o.Anthropic, o.Settings.Fallback = Endpoint{BaseURL: spare.URL()}, claude.model
	}
	for attempts, response := range map[int]fakemodel.Response{
		maxAttempts + 1: {Text: "Lost words", Fault: fakemodel.Cut, FaultAt: 1},
		2:               {Status: 429, RetryAfter: 30 * time.Second},
	} {
		o := compatible.startWith(t, withFallback, response).answer(question())
		equal(t, "answer", o.Content, fine.Text)
		equal(t, "requests", len(o.requests), attempts)
		equal(t, "who answered", o.requests[attempts-1].Model, claude.model)
	}
	equal(t, "the main model's key went to the fallback", spare.Requests()[0].Key, "")

	o := compatible.startWith(t, withFallback, fakemodel.Response{Fault: fakemodel.Overflow}).ask(question())
	equal(t, "an overflow goes to the caller", IsOverflow(o.err) && len(o.requests) == 1, true)

	r := compatible.startWith(t, withFallback, fakemodel.Response{Status: 401})
	spare.SetScript(fakemodel.Sequence(fakemodel.Response{Status: 404}, fakemodel.Response{Fault: fakemodel.Overflow}))
	contains(t, "when both fail", Explain(r.ask(question()).err), "OPENAI_API_KEY")
	equal(t, "so does the fallback's overflow", IsOverflow(r.ask(question()).err), true)
}

func TestServerThatIsNoModelAPI(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		r := p.start(t, fine)
		at := func(url string) *rig { return p.startWith(t, func(o *Options) { *o = p.options(url) }, fine) }
		for _, handler := range []http.HandlerFunc{
			func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in</html>") },
			func(w http.ResponseWriter, request *http.Request) {
				http.Redirect(w, request, r.server.URL()+request.URL.Path, http.StatusTemporaryRedirect)
			},
		} {
			server := httptest.NewServer(handler)
			contains(t, "explanation", Explain(at(server.URL).ask(question()).err), "does not lead to a model API")
			server.Close()
		}
		equal(t, "redirected requests", len(r.server.Requests()), 0)

		hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		defer hangsUp.Close()
		err := at(hangsUp.URL).ask(question()).err
		contains(t, "explanation", Explain(err), "could not reach")
		equal(t, "the error holds the URL", strings.Contains(err.Error(), "/v1"), false)
	})
}

func TestClosedConnectionIsNoFailure(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		origin, err := url.Parse(p.start(t, fine).server.URL())
		if err != nil {
			t.Fatal(err)
		}
		var used sync.Map
		oneEach := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if _, again := used.LoadOrStore(request.RemoteAddr, true); again {
				panic(http.ErrAbortHandler)
			}
			answer := httptest.NewRecorder()
			httputil.NewSingleHostReverseProxy(origin).ServeHTTP(answer, request)
			_, _ = answer.Body.WriteTo(w)
		}))
		defer oneEach.Close()
		r := p.startWith(t, func(o *Options) { *o = p.options(oneEach.URL) }, fine)
		for range 3 {
			equal(t, "requests", len(r.answer(question()).requests), 1)
		}
	})
}

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	half := strings.Repeat("x", maxReplyBytes/2+1)
	many := make([]fakemodel.Call, maxCalls+1)
	for i := range many {
		many[i] = paris
	}
	for _, p := range []provider{compatible, openAI, claude} {
		for _, response := range []fakemodel.Response{{Reasoning: half, Text: half}, {Calls: many}} {
			o := p.start(t, response).ask(question())
			contains(t, p.label, Explain(o.err), "beyond any sensible length")
			equal(t, "attempts", len(o.requests), 1)
		}
	}

	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		comment := []byte(": " + strings.Repeat("x", 32<<10) + "\n\n")
		for err := error(nil); err == nil; {
			_, err = w.Write(comment)
		}
	}))
	defer endless.Close()
	o := compatible.startWith(t, func(o *Options) { o.OpenAI.BaseURL = endless.URL }, fine).ask(question())
	contains(t, "an endless stream", Explain(o.err), "beyond any sensible length")
}

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   *kind
	}{
		{400, `[{"error":{"code":400,"message":"API key not valid. Please pass a valid API key.","status":"INVALID_ARGUMENT"}}]`, badKey},
		{400, `[{"error":{"code":400,"message":"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."}}]`, overflow},
		{400, `{"error":{"code":400,"message":"request is too big","type":"exceed_context_size_error"}}`, overflow},
		{400, `{"object":"error","message":"This model's maximum context length is 4096 tokens.","code":400}`, overflow},
		{413, `<html>Request Entity Too Large</html>`, overflow},
		{429, `{"error":{"message":"Request too large for the context window of your tokens per minute"}}`, rateLimited},
		{400, `{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low."}}`, noQuota},
		{402, `{"error":{"code":402,"message":"Insufficient credits"}}`, noQuota},
		{404, `{"error":"model 'qwen' not found"}`, notFound},
		{400, `{"error":{"message":"x/y is not a valid model ID","code":400}}`, notFound},
		{400, `{"error":{"code":"content_filter","message":"The response was filtered"}}`, filtered},
		{500, `{"error":{"code":500,"message":"image input is not supported - hint: provide the mmproj"}}`, noImages},
		{400, `{"error":{"message":"messages.0.content.1.image.source.base64: image exceeds 5 MB maximum"}}`, noImages},
		{502, `Bad Gateway`, overloaded},
		{422, `{"detail":"1 error: {'msg': 'bad', 'input': 'my context length secret'}"}`, rejected},
		{0, `{"error":{"code":429,"message":"slow down"}}`, rateLimited},
		{0, `{"type":"error","code":"context_length_exceeded","message":"too much"}`, overflow},
		{0, `{"code":"invalid_prompt","message":"no"}`, rejected},
	} {
		failed := classify(c.status, c.body)
		equal(t, c.body, failed.kind.sentence, c.want.sentence)
		equal(t, "quotes the input", strings.Contains(failed.detail, "secret"), false)
	}
}

func TestARefusedImageFailsOnlyItsOwnTurn(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		refusal := fakemodel.Response{Status: 400, ErrorMessage: "Could not process image"}
		r := p.start(t, refusal, refusal, fine)
		look := said("Look")
		look.Parts = append(look.Parts, llms.BinaryPart("image/png", []byte("\x89PNG\r\n\x1a\n")))
		contains(t, "explanation", Explain(r.ask([]llms.MessageContent{look}).err), "could not take that image")

		later := []llms.MessageContent{look, assistantSaid(llms.TextPart("I cannot.")), said("Never mind")}
		r.answer(later)
		equal(t, "images after a refusal", len(r.last().Messages[0].Images), 0)
		r.answer(later)
		equal(t, "images with no refusal", len(r.last().Messages[0].Images), 1)
	})
}

func TestFilteredPromptIsARefusal(t *testing.T) {
	o := azure.start(t, fakemodel.Response{Status: 400, ErrorCode: "content_filter"}).answer(question())
	equal(t, "stop", o.StopReason, StopRefusal)
}
