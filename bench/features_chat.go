package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
)

func fetchPage(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	address := fmt.Sprintf("%s/article/%d/%s", w.site.URL, n, w.newPlace())
	t := w.toolTurn(marker, call("fetch_url", `{"url":%q}`, address))
	t.question = "Read " + address + " first. " + t.question // an address that nobody wrote needs approval
	return w.chat(ctx, t, w.channels[0])
}

func (w *workshop) newChannel() fakechat.Place {
	return w.platform.AddChannel(strings.ToLower(w.newPlace()))
}

func (w *workshop) rememberTurn(n int) *turn {
	return w.toolTurn("Saved as note", repeated(n, func(int) fakemodel.Call { return call("remember", `{"text":%q}`, prose(20)) })...)
}

func remember(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	return w.chat(ctx, w.rememberTurn(n), w.newChannel())
}

func forget(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	var last atomic.Pointer[fakemodel.Request]
	saving, channel := w.rememberTurn(n), w.newChannel()
	saving.observe = func(request fakemodel.Request) { last.Store(&request) }
	if _, err := w.chat(ctx, saving, channel); err != nil {
		return 0, err
	}
	var calls []fakemodel.Call
	for _, result := range last.Load().Results() {
		_, rest, _ := strings.Cut(result.Text, "Saved as note ")
		id, _, _ := strings.Cut(rest, ".")
		calls = append(calls, call("forget", `{"id":%s}`, id))
	}
	return w.chat(ctx, w.toolTurn("Forgot note", calls...), channel)
}

func attachment(name string, generate func(size int) ([]byte, error)) timer {
	return func(ctx context.Context, w *workshop, size int) (time.Duration, error) {
		data, err := generate(size)
		if err != nil {
			return 0, err
		}
		t := w.weatherTurn()
		t.files, t.calling.Calls = []chat.File{{Name: name, MediaType: mediaTypes[filepath.Ext(name)], Data: data}}, nil
		t.informed = func(request fakemodel.Request) bool {
			question := request.Messages[len(request.Messages)-1]
			return strings.Contains(question.Text, marker) || len(question.Images) > 0
		}
		return w.chat(ctx, t, w.newChannel()) // or the bot would also read the files of earlier runs
	}
}

// asNewcomer makes its calls for a new person each time, since they change what that person has.
func asNewcomer(want string, one func(i int) fakemodel.Call) timer {
	return func(ctx context.Context, w *workshop, n int) (time.Duration, error) {
		a, err := w.ask(ctx, w.toolTurn(want, repeated(n, one)...), w.addPeople(1)[0], w.newChannel())
		return a.whole, err
	}
}

// chatter posts messages that are not for the bot, and lets it get through their events.
func (w *workshop) chatter(ctx context.Context, place fakechat.Place, texts []string) error {
	for i, text := range texts {
		w.platform.Say(fakechat.Post{Place: place, User: w.people[i%8], Text: text})
	}
	_, err := w.chat(ctx, w.weatherTurn(), fakechat.Place{Channel: place.Channel})
	return err
}

// haystack is n messages, of which the oldest is the needle.
func haystack(n int) []string {
	return append([]string{needle}, repeated(n-1, func(int) string { return prose(15) })...)
}

func readChannel(arguments string) timer {
	return func(ctx context.Context, w *workshop, n int) (time.Duration, error) {
		channel := w.newChannel()
		if err := w.chatter(ctx, channel, haystack(n)); err != nil {
			return 0, err
		}
		return w.chat(ctx, w.toolTurn(needle, call("read_channel", "%s", arguments)), channel)
	}
}

func joinThread(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	thread, texts := w.platform.Say(fakechat.Post{Place: w.newChannel(), User: w.people[1], Text: prose(15)}).Thread(), haystack(n)
	if err := w.chatter(ctx, thread, texts); err != nil {
		return 0, err
	}
	return w.chat(ctx, w.directTurn(func(request fakemodel.Request) bool {
		return request.Contains(texts[n-1]) && (request.Contains(needle) || request.Contains(strings.TrimSpace(summary)))
	}), thread)
}

// findInFile times a follow-up, which searches the file that came with the first question.
func findInFile(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	first, half := w.weatherTurn(), paragraphs(n/2, "%s\n\n")
	first.files = []chat.File{{Name: "contract.txt", MediaType: "text/plain", Data: []byte(half + needle + "\n\n" + half)}}
	a, err := w.ask(ctx, first, w.people[0], w.newChannel())
	if err != nil {
		return 0, err
	}
	return w.chat(ctx, w.toolTurn(needle, call("read", `{"source":"contract.txt","find":"pelican colony"}`)), a.thread)
}

func python(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	if !w.hasPython {
		return 0, fmt.Errorf("%w: Python has no sandbox here; see docs/code.md", errSkipped)
	}
	return w.chat(ctx, w.toolTurn(fmt.Sprint(n*(n+1)/2), call("run_code", `{"language":"python","code":"sum(i + 1 for i in range(%d))"}`, n)), w.channels[0])
}

func (w *workshop) writeSkill(body string) error {
	return w.writeFile("skills/minutes/SKILL.md", "---\nname: minutes\ndescription: Write the minutes of a meeting.\n---\n"+body)
}

func openSkill(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	if err := w.writeSkill(paragraphs(n, "%s\n\n") + needle); err != nil {
		return 0, err
	}
	return w.chat(ctx, w.toolTurn(needle, call("read", `{"source":"minutes"}`)), w.skillChannel)
}
