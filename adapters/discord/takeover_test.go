package discord

import (
	"errors"
	"testing"

	"github.com/errandbot/errand/chat"
)

func TestAReplyThatWasTakenOverChangesNothing(t *testing.T) {
	w := newWorld(t)
	a := w.start()
	d, thread := w.ask(w.general)
	var replaced error
	first := d
	first.Confirm = func() error { return replaced }
	stale := a.Reply(w.ctx, first)
	w.must(stale.Draft(w.ctx, chat.Draft{Text: "Half"}))
	d.Resumed = true
	w.finish(d, chat.Answer{Text: "Whole"})

	replaced = errors.New("replaced")
	err := stale.Draft(w.ctx, chat.Draft{Text: "Half and more"})
	equal(w, "refused", errors.Is(err, replaced), true)
	same(w, "the thread", w.shown(thread), "Whole")
}

func TestADeletedPartDoesNotDisplaceTheAnswer(t *testing.T) {
	w := newWorld(t)
	w.start()
	d, thread := w.ask(w.general)
	whole := chat.Answer{Text: "Whole"}
	w.finish(d, whole)
	deleted := w.replies(thread)[0]
	w.fake.Delete(deleted)
	d.Resumed = true
	w.finish(d, whole)
	answer := w.replies(thread)[0]

	d.Sent = []chat.MessageID{answer.ID, deleted.ID}
	w.finish(d, whole)
	same(w, "the thread", w.shown(thread), "Whole")
	equal(w, "the answer", w.replies(thread)[0].ID, answer.ID)
}
