package slack

import (
	"errors"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

func TestAReplyThatWasTakenOverChangesNothing(t *testing.T) {
	w := newWorld(t)
	delivery, place := w.ask(w.general)
	var replaced error
	first := delivery
	first.Confirm = func() error { return replaced }
	stale := w.adapter().Reply(t.Context(), first)
	w.must(stale.Draft(t.Context(), chat.Draft{Text: "Half"}))
	unposted := w.adapter().Reply(t.Context(), first)
	delivery.Resumed = true
	w.must(w.adapter().Reply(t.Context(), delivery).Finish(t.Context(), chat.Answer{Text: "Whole"}))

	replaced = errors.New("replaced")
	for _, reply := range []chat.Reply{stale, unposted} {
		err := reply.Finish(t.Context(), chat.Answer{Text: "Stale"})
		equal(t, "refused", errors.Is(err, replaced), true)
	}
	w.answered(place, "Whole")
}

func TestADeletedPartDoesNotDisplaceTheAnswer(t *testing.T) {
	w := newWorld(t)
	delivery, place := w.ask(w.general)
	finish := func() fakechat.Message {
		w.must(w.adapter().Reply(t.Context(), delivery).Finish(t.Context(), chat.Answer{Text: "Whole"}))
		return w.answered(place, "Whole")
	}
	deleted := finish()
	w.slack.Delete(deleted)
	answer := finish()
	delivery.Resumed, delivery.Sent = true, []chat.MessageID{answer.ID, deleted.ID}
	equal(t, "the answer", finish().ID, answer.ID)
}
