package slack

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
)

func TestASlashCommandIsAnsweredToItsSenderAlone(t *testing.T) {
	w := newWorld(t)
	a := w.start()
	w.slack.Slash(w.general, w.ana, "")
	w.received("/help")
	w.slack.Slash(w.general, w.ana, "research tides")
	question := w.received("/research tides")
	equal(t, "thread", question.Thread, threadAt(w.general))

	delivery := chat.Delivery{Confirm: stillOurs, Key: "k", Turn: 1, Kind: chat.Command, Question: question}
	reply := a.Reply(t.Context(), delivery)
	w.draft(reply, "")
	w.shows(w.general)
	reply.(*privateReply).question.Time = time.Now().Add(-slowCommand)
	w.draft(reply, "Tides")
	w.draft(reply, "Tides are")
	same(t, "buttons", w.only(w.general).Buttons, chat.Stop)

	text, parts := longAnswer(6)
	chart := chat.File{Name: "chart.png", Data: []byte("x")}
	w.finish(reply, text, chart)
	w.finish(w.resume(delivery, reply.Sent()...), text, chart)
	parts[5] += "\n\nThe files go to your direct messages with me."
	w.shows(w.general, append([]string{""}, parts...)...)
	for _, m := range w.slack.Board().Replies(w.general) {
		equal(t, "seen by", m.Only, w.ana)
	}
	equal(t, "files in the DM", len(w.only(w.slack.DM(w.ana)).Files), 1)
}

func TestAResponseURLStaysOutOfErrors(t *testing.T) {
	w := newWorld(t)
	a := w.start()
	w.slack.Slash(w.general, w.ana, "help")
	question := w.received("/help")
	ended, end := context.WithCancel(t.Context())
	end()
	if err := a.Whisper(ended, question, "Hello"); err == nil || strings.Contains(err.Error(), "/hooks/") {
		t.Errorf("got %v", err)
	}
}
