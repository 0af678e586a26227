package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeslack"
	"github.com/errandbot/errand/testkit/fakeweather"
)

const apiToken = "api-token-0123456789-abcdefghijklmn"

func (w *world) request(method, url, token, body string) (status int, response string) {
	w.Helper()
	request, err := http.NewRequestWithContext(w.ctx, method, url, strings.NewReader(body))
	w.check(err)
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	reply, err := http.DefaultClient.Do(request)
	w.check(err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	w.check(err)
	return reply.StatusCode, string(data)
}

func (w *world) get(url string) (status int, response string) {
	w.Helper()
	return w.request(http.MethodGet, url, "", "")
}

func TestPolicy(t *testing.T) {
	onBoth(t, func(w *world) {
		support := w.AddChannel("support")
		w.configure(`
users: [%s, %s]
channels:
  %s: {model: openai/small-model, instructions: Answer in haiku., tools: [calculate]}
tools:
  get_weather: {deny: [%s]}`, w.member(w.ana), w.member(w.bo), w.member(support.Channel), w.member(w.AddGroup("interns", w.bo)))
		outsider := w.AddUser(fakechat.User{Name: "Cy"})
		w.serve()
		last := func() fakemodel.Request { return w.model.Requests()[len(w.model.Requests())-1] }

		w.wantIn(w.ask(outsider, w.channel, "Hello").Text, "not on the list")
		if n := len(w.model.Requests()); n > 0 {
			w.Errorf("the model was asked %d times", n)
		}

		w.ask(w.bo, w.channel, "Weather\n"+callWeather)
		if last().Offers("get_weather") || len(w.weather.Requests()) > 0 {
			w.Errorf("a denied tool was offered or ran: %q", last().Tools)
		}
		w.wantIn(w.ask(w.bo, w.channel, "/weather Oslo").Text, "not allowed")
		w.wantIn(w.ask(w.ana, w.channel, "Weather\n"+callWeather).Text, fakeweather.Temperature("Oslo"))
		w.wantAudit("get_weather refused", "get_weather refused", "get_weather ok")

		w.ask(w.ana, support, "Hello")
		if request := last(); request.Model != "small-model" || !strings.Contains(request.System, "haiku") || !slices.Equal(request.Tools, []string{"calculate"}) {
			w.Errorf("the channel's settings were not used: %s %q %q", request.Model, request.System, request.Tools)
		}
	})
}

func TestAMisspeltRuleIsRefusedAtStart(t *testing.T) {
	w := newWorld(t)
	w.configure("tools: {web_serach: {deny: [slack]}}")
	w.wantIn(w.try("", "serve").stderr, "web_serach", "no such tool")
	w.configure("limits:\n  rouns: 3")
	w.wantIn(w.try("", "serve").stderr, "bot.yaml:2", "rouns")
}

func TestRateLimitAndCapsHoldAcrossReplicas(t *testing.T) {
	onBoth(t, func(w *world) {
		w.configure("caps: [{per: person, period: day, tokens: 1500}]")
		w.model.SetScript(fakemodel.Sequence(fakemodel.Response{Text: "Fine.", Usage: fakemodel.Usage{Input: 900, Output: 100}}))
		w.serve("BOT_RATE_LIMIT=3")
		w.serve("BOT_RATE_LIMIT=3")
		for _, want := range []string{"Fine.", "Fine.", "cap of 1500 tokens a day"} {
			w.wantIn(w.ask(w.ana, w.DM(w.ana), "More").Text, want)
			w.settle()
		}
		w.slash(w.ana, w.channel, "usage", "2000 tokens")
		w.wantIn(w.ask(w.ana, w.channel, "/calc 1").Text, "limit of 3 messages a minute")
		w.wantIn(w.ask(w.bo, w.channel, "Me too").Text, "Fine.")
	})
}

func TestOnlyAdminsGetASignInLinkAndOnlyPrivately(t *testing.T) {
	onBoth(t, func(w *world) {
		w.configure("admins: [%s]", w.member(w.ana))
		w.serve("BOT_PUBLIC_URL=https://errand.example.com")
		w.slash(w.bo, w.channel, "admin", "Only the admins")
		w.slash(w.ana, w.channel, "admin", "https://errand.example.com/admin/")
		w.wantNotIn(w.ask(w.ana, w.channel, "/admin").Text, "example.com")
		if tables := w.holdsAnywhere("errand.example.com"); tables != "" {
			w.Errorf("the link is stored in %s", tables)
		}
	})
}

func TestForgetErasesEverywhereAndKeepsDedupe(t *testing.T) {
	onBoth(t, func(w *world) {
		w.helpDesk("")
		w.serve()
		question := w.mention(w.ana, w.channel, "zebra-one\n"+`call remember {"text": "zebra-two"}`+"\n"+`call calculate {"expression": "zebra-three"}`)
		thread := question.Thread()
		w.answer(thread, 1)
		w.ask(w.ana, thread, "File", chat.File{Name: "a.txt", MediaType: "text/plain", Data: []byte("zebra-four")})
		waiting := w.mention(w.ana, w.DM(w.ana), "Ticket\n"+`call ticket {"title": "zebra-five"}`).Place
		w.waitFor(waiting, withButton(chat.Approve))

		w.run("forget", "--user", string(w.ana))
		w.settle()
		w.until("nothing is left", func() bool { return w.holdsAnywhere("zebra") == "" })
		w.run("audit", "verify")

		w.Redeliver(question)
		w.ask(w.bo, thread, "Anyone?")
		w.wantNotIn(w.lastPrompt(), "zebra")
		w.wantReplies(thread, "zebra-one", "Re: File", "Re: Anyone?")
	})
}

func TestForgetReachesWhatReadChannelQuoted(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		w.say(w.ana, w.channel, "zebra crossing")
		w.wantIn(w.ask(w.bo, w.channel, "Today?\ncall read_channel {}").Text, "zebra")
		w.settle()
		w.run("forget", "--user", string(w.ana))
		if tables := w.holdsAnywhere("zebra"); tables != "" {
			w.Errorf("her words are still in %s", tables)
		}
		w.run("audit", "verify")
	})
}

func TestAGroupDMIsHiddenLikeAnyDM(t *testing.T) {
	slack := fakeslack.New()
	w := newWorld(t).connect(slack)
	group := slack.AddGroupDM()
	w.serve()
	w.ask(w.ana, group, "Sum\n"+`call calculate {"expression": "4321 + 1"}`)
	w.wantIn(w.run("audit", "export"), "calculate", "hidden")
	w.wantNotIn(w.run("audit", "export"), "4321 + 1")
}

func TestVerifyCatchesTampering(t *testing.T) {
	w := newWorld(t)
	w.run("tool", "run", "calculate", `{"expression": "1+1"}`)
	w.run("audit", "verify")
	w.sql(`UPDATE tool_calls SET result = '3'`)
	if result := w.try("", "audit", "verify"); result.code == 0 {
		t.Errorf("a changed row passed: %+v", result)
	}
	w.env = append(w.env, "BOT_AUDIT_KEY=another-key-0123456789-abcdefghijklmnop")
	w.wantIn(w.try("", "serve").stderr, "BOT_AUDIT_KEY")
}

func TestAPIAndOperations(t *testing.T) {
	w := newWorld(t)
	if status, _ := w.request(http.MethodPost, w.serve().url+"/api/question", apiToken, `{"userQuestion": "Hi"}`); status != http.StatusNotFound {
		t.Errorf("without BOT_API_TOKEN the API answered %d", status)
	}
	url := w.serve("BOT_API_TOKEN=" + apiToken).url
	for token, want := range map[string]int{"wrong": http.StatusUnauthorized, apiToken: http.StatusBadRequest} {
		if status, _ := w.request(http.MethodPost, url+"/api/question", token, `{}`); status != want {
			t.Errorf("status %d, want %d", status, want)
		}
	}

	var reply struct {
		Answer string
		Thread string `json:"thread_id"`
	}
	_, body := w.request(http.MethodPost, url+"/api/question", apiToken, `{"userQuestion": "Trip\ncall get_weather {\"location\": \"Oslo\"}"}`)
	w.check(json.Unmarshal([]byte(body), &reply))
	w.wantIn(reply.Answer, fakeweather.Temperature("Oslo"))
	w.request(http.MethodPost, url+"/api/question", apiToken, `{"userQuestion": "More", "thread_id": "`+reply.Thread+`"}`)
	w.wantIn(w.lastPrompt(), "Trip", "More")

	_, metrics := w.get(url + "/metrics")
	w.wantIn(metrics, `errand_tool_call_seconds_count{status="ok",tool="get_weather"} 1`, `errand_connection_up{name="database"} 1`)
	_, page := w.get(url + "/")
	w.wantIn(page, "Sign in")
	w.wantNotIn(page, "get_weather")
}
