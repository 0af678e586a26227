package e2e

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeservice"
)

var directive = regexp.MustCompile(`(?m)call (\w+) (\{.*)$`)

// obliging is a model that does as it is told. It makes a call for each line
// "call TOOL {ARGUMENTS}" of the question, and answers with the question's
// first line and the results.
func obliging(request fakemodel.Request) fakemodel.Response {
	question, results := lastQuestion(request)
	var response fakemodel.Response
	if len(results) == 0 {
		for _, match := range directive.FindAllStringSubmatch(question, -1) {
			response.Calls = append(response.Calls, fakemodel.Call{Name: match[1], Arguments: match[2]})
		}
	}
	if len(response.Calls) == 0 {
		first, _, _ := strings.Cut(question, "\n")
		response.Text = strings.Join(append([]string{"Re: " + first}, results...), "\n\n")
	}
	return response
}

var (
	untrustedMarks = strings.NewReplacer("<untrusted>", "", "</untrusted>", "")
	heading        = regexp.MustCompile(`(?m)^\[[^\]]+, \w{3} \d{4}-[^\]]+\] `)
)

// lastQuestion is the newest thing that a person said, and the tool results since.
func lastQuestion(request fakemodel.Request) (question string, results []string) {
	for _, message := range request.Messages {
		if said := heading.Split(message.Text, -1); message.Role == fakemodel.Human && len(said) > 1 {
			question, results = said[len(said)-1], nil
		} else if message.Role == fakemodel.Tool {
			results = append(results, untrustedMarks.Replace(message.Text))
		}
	}
	return question, results
}

// lastPrompt is the whole of the newest request to the model, as text.
func (w *world) lastPrompt() string {
	w.Helper()
	requests := w.model.Requests()
	if len(requests) == 0 {
		w.Fatal("the model was never asked")
	}
	return promptText(requests[len(requests)-1])
}

func promptText(request fakemodel.Request) string {
	text := request.System
	for _, message := range request.Messages {
		text += "\n" + message.Text
	}
	return text
}

func (w *world) mention(user chat.UserID, place fakechat.Place, text string, files ...chat.File) fakechat.Message {
	return w.Say(fakechat.Post{Place: place, User: user, Mention: true, Text: text, Files: files})
}

func (w *world) say(user chat.UserID, place fakechat.Place, text string) fakechat.Message {
	return w.Say(fakechat.Post{Place: place, User: user, Text: text})
}

// finished reports whether a message ends an answer: only those carry thumbs.
func finished(message fakechat.Message) bool { return slices.Contains(message.Buttons, chat.ThumbsUp) }

func unfinished(message fakechat.Message) bool { return !finished(message) }

// waitFor returns the first of the bot's messages at a place that matches.
func (w *world) waitFor(place fakechat.Place, matches func(fakechat.Message) bool) fakechat.Message {
	w.Helper()
	replies, err := w.Board().Wait(w.ctx, place, func(replies []fakechat.Message) bool { return slices.ContainsFunc(replies, matches) })
	w.check(err)
	return replies[slices.IndexFunc(replies, matches)]
}

func saying(text string) func(fakechat.Message) bool {
	return func(message fakechat.Message) bool { return strings.Contains(message.Text, text) }
}

func withButton(verb chat.Verb) func(fakechat.Message) bool {
	return func(message fakechat.Message) bool { return slices.Contains(message.Buttons, verb) }
}

// answer waits for the nth finished answer at a place, counting from 1.
func (w *world) answer(place fakechat.Place, n int) fakechat.Message {
	w.Helper()
	replies, err := w.Board().Wait(w.ctx, place, func(replies []fakechat.Message) bool {
		return len(slices.DeleteFunc(slices.Clone(replies), unfinished)) >= n
	})
	w.check(err)
	return slices.DeleteFunc(replies, unfinished)[n-1]
}

// ask mentions the bot, or messages it in a DM, and returns the answer.
func (w *world) ask(user chat.UserID, place fakechat.Place, text string, files ...chat.File) fakechat.Message {
	w.Helper()
	direct := place == w.DM(user)
	before := 0
	if direct || place.Thread != "" {
		before = len(slices.DeleteFunc(w.Board().Replies(place), unfinished))
	}
	question := w.Say(fakechat.Post{Place: place, User: user, Mention: !direct, Text: text, Files: files})
	if !direct {
		place = question.Thread()
	}
	return w.answer(place, before+1)
}

// wantReplies checks, once all turns are done, that the bot's public messages
// at a place are exactly these: each finished, and holding its text.
func (w *world) wantReplies(place fakechat.Place, texts ...string) {
	w.Helper()
	w.settle()
	replies := slices.DeleteFunc(w.Board().Replies(place), func(m fakechat.Message) bool { return m.Only != "" })
	if len(replies) != len(texts) {
		w.Fatalf("want %d replies, got %+v", len(texts), replies)
	}
	for i, reply := range replies {
		w.wantIn(reply.Text, texts[i])
		if reply.Streaming || !finished(reply) {
			w.Errorf("reply %d is unfinished: %+v", i, reply)
		}
	}
}

// barrier lets a test stop the world at a chosen moment.
type barrier struct {
	// reached is closed when something first arrives.
	reached chan struct{}
	arrive  func()
	held    chan struct{}
	release func()
}

func (w *world) newBarrier() *barrier {
	b := &barrier{reached: make(chan struct{}), held: make(chan struct{})}
	b.arrive = sync.OnceFunc(func() { close(b.reached) })
	b.release = sync.OnceFunc(func() { close(b.held) })
	w.Cleanup(b.release)
	return b
}

// holdService keeps a fake service's requests waiting.
func (w *world) holdService(service *fakeservice.Server) *barrier {
	b := w.newBarrier()
	service.SetHook(func(fakeservice.Request) fakeservice.Fault {
		b.arrive()
		return fakeservice.Fault{Hold: b.held}
	})
	return b
}

// holdAnswers makes the model pause in each answer, after so many words.
func (w *world) holdAnswers(words int) *barrier {
	b := w.newBarrier()
	w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
		response := obliging(request)
		if response.Text != "" {
			b.arrive()
			response.Hold, response.HoldAt = b.held, words
		}
		return response
	})
	return b
}
