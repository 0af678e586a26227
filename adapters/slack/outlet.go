package slack

import (
	"context"
	"slices"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/adapters/internal/posting"
	"github.com/errandbot/errand/chat"
)

// outlet is the posting.Outlet of a thread, a channel or a DM.
type outlet struct {
	*Adapter
	delivery chat.Delivery
	thread   chat.ThreadID
	stream   *stream
}

func (o *outlet) metadata(digest string) slackgo.MsgOption {
	return slackgo.MsgOptionMetadata(slackgo.SlackMetadata{
		EventType: replyEvent, EventPayload: map[string]any{"key": o.delivery.Key, "digest": digest},
	})
}

func (o *outlet) Post(ctx context.Context, p posting.Part, _, _ string) (posted posting.Message, err error) {
	if p.Draft {
		// A draft is a debt: its answer will cost an edit or a deletion. Those are limited for the whole
		// workspace, whereas an answer with no draft costs one post. So the edit is counted in advance.
		if err := o.api.limits.Do(ctx, func() error { return nil }, rateOf("chat.update")); err != nil {
			return posted, err
		}
		if posted.ID, err = o.startStream(ctx, p); posted.ID != "" || err != nil {
			return posted, err
		}
	}
	err = o.sendPart(p, true, func(content slackgo.MsgOption) (err error) {
		posted.ID, err = o.send(ctx, postingIn(o.thread.Channel), content, inThread(o.thread), o.metadata(digest(p)))
		return err
	})
	return showing(posted.ID, digest(p)), err
}

func (o *outlet) Edit(ctx context.Context, ts string, p posting.Part) (posting.Message, error) {
	edited := showing(ts, digest(p))
	if o.stream != nil && o.stream.ts == ts {
		if extended, err := o.extendStream(ctx, p); extended || err != nil {
			return edited, err
		}
		if err := o.stopStream(ctx, ts); err != nil {
			return edited, err
		}
	}
	return edited, o.sendPart(p, true, func(content slackgo.MsgOption) error {
		return o.change(ctx, "chat.update", ts, slackgo.MsgOptionUpdate(ts), content, o.metadata(digest(p)))
	})
}

func (o *outlet) Delete(ctx context.Context, ts string) error {
	return o.change(ctx, "chat.delete", ts, slackgo.MsgOptionDelete(ts))
}

// change updates or deletes a message, which may have been left streaming.
func (o *outlet) change(ctx context.Context, method, ts string, options ...slackgo.MsgOption) error {
	_, err := o.send(ctx, method, options...)
	if hasCode(err, "streaming_state_conflict") && o.stopStream(ctx, ts) == nil {
		_, err = o.send(ctx, method, options...)
	}
	if hasCode(err, "message_not_found") {
		return posting.ErrGone
	}
	return err
}

// send makes a call that changes the reply, unless another attempt has taken it over.
func (o *outlet) send(ctx context.Context, method string, options ...slackgo.MsgOption) (ts string, err error) {
	err = o.api.call(ctx, method, func(ctx context.Context) (err error) {
		if err = o.delivery.Confirm(); err == nil {
			_, ts, _, err = o.api.SendMessageContext(ctx, o.thread.Channel, options...)
		}
		return err
	})
	return ts, err
}

// Find goes by metadata, since Slack has no idempotency keys.
func (o *outlet) Find(ctx context.Context, _ []chat.MessageID, _ posting.Part) (found []posting.Message, err error) {
	after := stampOf(o.delivery.Question.Time.Add(-time.Minute)) // by our clock, not Slack's
	if isPosted(o.delivery.Question) {
		after = string(o.delivery.Question.ID)
	}
	own, err := o.ownSince(ctx, o.thread, after)
	for _, m := range own {
		if m.Metadata.Payload.Key == o.delivery.Key || o.isOrphan(&m) {
			ours := showing(m.TS, m.Metadata.Payload.Digest)
			ours.Final = slices.ContainsFunc(m.Blocks, func(block node) bool { return block.Type == "context_actions" })
			found = append(found, ours)
		}
	}
	return found, err
}

// ownSince lists the bot's messages in a conversation.
func (a *Adapter) ownSince(ctx context.Context, thread chat.ThreadID, after string) ([]message, error) {
	self, err := a.directory.identity(ctx)
	if err != nil {
		return nil, err
	}
	found, err := a.api.readAll(ctx, span{channel: thread.Channel, root: string(thread.Root), after: after})
	return slices.DeleteFunc(found, func(m message) bool { return !self.wrote(&m) }), err
}
