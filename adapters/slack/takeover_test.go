package slack

import (
	"errors"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/permit"
	"github.com/errandbot/errand/testkit/fakechat"
)

func TestAReplyThatWasTakenOverChangesNothing(t *testing.T) {
	w := newWorld(t)
	delivery, place := w.ask(w.general)
	stale := w.adapter().Reply(t.Context(), delivery)
	w.must(stale.Draft(t.Context(), chat.Draft{Text: "Half"}))
	unposted := w.adapter().Reply(t.Context(), delivery)
	delivery.Resumed = true
	w.must(w.adapter().Reply(t.Context(), delivery).Finish(t.Context(), chat.Answer{Text: "Whole"}))

	replaced := errors.New("replaced")
	for _, reply := range []chat.Reply{stale, unposted} {
		err := reply.Finish(permit.With(t.Context(), func() error { return replaced }), chat.Answer{Text: "Stale"})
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
