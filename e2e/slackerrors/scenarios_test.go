package slackerrors

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/livecheck"
	"github.com/errandbot/errand/testkit/fakechat"
)

// scenario is one question, on whose way the adapter calls some methods.
type scenario struct {
	name    string
	methods []string
	// needed says that nothing can stand in for these methods, so a report may take the answer's place.
	needed bool
	// tool is one that the model calls before it answers.
	tool string
	// down is another method, which fails throughout.
	down string
	play func(*workspace)
}

// The slow scenarios come first, so that the others fill their waits.
var scenarios = []scenario{
	{
		name:    "a streamed answer",
		methods: []string{"chat.startStream", "chat.appendStream", "chat.stopStream", "chat.update", "agents.sessions.setStatus"},
		play:    func(w *workspace) { w.mention(); w.answerSlowly() },
	},
	{name: "a draft in a DM", methods: []string{"chat.update", "chat.delete"}, play: draftInDM},
	{name: "a draft in a DM", methods: []string{"chat.postMessage"}, needed: true, play: draftInDM},
	{
		name: "a status in place of a draft", methods: []string{"assistant.threads.setStatus"}, down: "chat.startStream",
		play: func(w *workspace) { w.mention(); w.answerOnceFailed() },
	},
	{name: "a question with a file", methods: []string{"files.info"}, play: func(w *workspace) {
		w.mention(chat.File{Name: "plan.txt", MediaType: "text/plain", Data: []byte("pelican")})
		w.answer()
	}},
	{name: "a mention", methods: []string{"conversations.history"}, play: mention},
	{
		name: "a mention", needed: true, play: mention,
		methods: []string{"auth.test", "apps.connections.open", "users.info", "usergroups.list", "conversations.info"},
	},
	{name: "a mention without streams", methods: []string{"chat.postMessage"}, needed: true, play: func(w *workspace) {
		w.slack.DisableStreams() // or a slow machine would stream a draft, and post nothing
		mention(w)
	}},
	{name: "a mention in a thread", methods: []string{"conversations.replies"}, play: func(w *workspace) {
		w.place = w.slack.Say(fakechat.Post{Place: w.channel, User: w.ana, Text: "Lunch?"}).Thread()
		mention(w)
	}},
	{name: "a mention among many look-ups", methods: []string{"users.list"}, play: func(w *workspace) {
		for range 25 { // a quarter of the limit on users.info, at which the adapter lists everyone
			if _, err := w.adapter.LookUp(w.ctx, chat.Room{}, w.slack.AddUser(fakechat.User{Name: "Pager", Bot: true})); err != nil {
				w.Fatal(err)
			}
		}
		w.mention()
		w.answerOnceFailed()
	}},
	{name: "an answer with a file", methods: []string{"files.getUploadURLExternal", "files.completeUploadExternal"}, tool: fileTool, play: mention},
	{name: "a slash command", methods: []string{"chat.postEphemeral"}, play: slash},
	{name: "a slash command for a file", methods: []string{"conversations.open"}, tool: fileTool, play: slash},
	{name: "a slash command that reads the channel", methods: []string{"conversations.members"}, tool: "read_channel", play: slash},
	{name: "opening the agent view", methods: []string{"assistant.threads.setSuggestedPrompts"}, play: func(w *workspace) {
		w.slack.SendEvent(fmt.Appendf(nil, `{"type": "app_home_opened", "tab": "messages", "channel": %q}`, w.slack.DM(w.ana).Channel))
		w.mention()
		w.answerOnceFailed()
	}},
	{name: "a thumb down", methods: []string{"views.open"}, play: func(w *workspace) {
		mention(w)
		w.until("there is an answer", func() bool { return slices.ContainsFunc(w.slack.Board().Replies(w.place), isAnswer) })
		if err := w.slack.Press(w.slack.Board().Replies(w.place)[0], w.ana, chat.ThumbsDown); err != nil {
			w.Fatal(err)
		}
		w.answerOnceFailed()
	}},
	{name: "catching up", methods: []string{"users.conversations"}, play: func(w *workspace) {
		w.cutOff()
		w.slack.FillSockets(false)
		w.until("the adapter is back", func() bool { return w.stopped() || w.slack.Connections() > 0 })
		w.mention()
		w.answerOnceFailed()
	}},
	{name: "a question that only catching up finds", methods: []string{"users.conversations", "conversations.history"}, needed: true, play: func(w *workspace) {
		w.cutOff()
		mention(w)
		w.slack.FillSockets(false)
	}},
	{name: "doctor --live", methods: []string{"files.delete"}, needed: true, play: doctor},
}

var unavailable = fakechat.Fault{Status: http.StatusServiceUnavailable}

func mention(w *workspace) {
	w.mention()
	w.answer()
}

func draftInDM(w *workspace) {
	w.place = w.slack.DM(w.ana)
	w.slack.Say(fakechat.Post{Place: w.place, User: w.ana, Text: w.question()})
	w.answerSlowly()
}

func slash(w *workspace) {
	w.filesAt = w.slack.DM(w.ana)
	w.slack.Slash(w.channel, w.ana, w.question())
	w.answer()
}

// doctor is the only caller of files.delete. What it prints is the report.
func doctor(w *workspace) {
	livecheck.Run(w.ctx, w.adapter, new(livecheck.Warnings), w.slack.AddChannel("trial").Channel, func(checks ...chat.Check) {
		for _, check := range checks {
			w.report(check.Detail)
		}
	})
	if w.nature != rateLimit && !w.reported() {
		w.Error("doctor does not name the method and the code")
	}
	mention(w)
}

// cutOff keeps the adapter away, once it knows that it was connected: a first start has nothing to catch up on.
func (w *workspace) cutOff() {
	w.slack.SendEvent([]byte(`{"type": "emoji_changed"}`))
	w.until("the adapter has heard an event", func() bool { return w.slack.Unacked() == 0 })
	w.slack.FillSockets(true)
	w.slack.DropConnections()
}

func (w *workspace) question() string { return "A question from " + w.team }

func (w *workspace) mention(files ...chat.File) {
	w.place = w.slack.Say(fakechat.Post{Place: w.place, User: w.ana, Mention: true, Text: w.question(), Files: files}).Thread()
}

// answer lets the model say all that it has to say.
func (w *workspace) answer() {
	w.begin.open()
	w.end.open()
}

func (w *workspace) answerOnceFailed() {
	w.until("the method has failed", func() bool { return w.stopped() || w.fired.Load() > 0 })
	w.answer()
}

// answerSlowly holds the model until there is a draft, and again until that has its first word.
func (w *workspace) answerSlowly() {
	drafted := func(text string) func() bool {
		return func() bool {
			return w.fired.Load() > 0 || slices.ContainsFunc(w.slack.Board().Replies(w.place), saying(text))
		}
	}
	w.until("there is a draft", drafted(""))
	w.begin.open()
	w.until("the draft has a word", drafted(firstWord))
	w.end.open()
}

func saying(text string) func(fakechat.Message) bool {
	return func(m fakechat.Message) bool { return strings.Contains(m.Text, text) }
}
