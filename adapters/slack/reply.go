package slack

import (
	"context"
	"slices"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/chat"
)

// editPace is the least time between edits that Slack's guide for agents asks for.
const editPace = 3 * time.Second

// reply is an answer that everyone in its thread sees. A draft is one message,
// streamed or edited. Finish turns whatever is there into the answer.
type reply struct {
	*Adapter
	attempt  context.Context
	delivery chat.Delivery
	thread   chat.ThreadID

	parts []part
	// unsure says that the reply may have messages that are not in parts.
	unsure       bool
	stream       *stream
	releaseDraft func()
	processing   bool // the agent view says so
	uploads      uploads
}

// part is one of a reply's messages. Its digest is empty if what it shows is not known.
type part struct{ ts, digest string }

// Reply implements chat.Adapter.
func (a *Adapter) Reply(ctx context.Context, delivery chat.Delivery) chat.Reply {
	if delivery.Question.Private {
		return a.newPrivateReply(delivery)
	}
	r := &reply{
		Adapter: a, attempt: ctx, delivery: delivery, thread: delivery.Question.Thread,
		unsure: delivery.Resumed, uploads: uploads{unsure: delivery.Resumed},
	}
	for _, ts := range delivery.Sent {
		r.parts = append(r.parts, part{ts: string(ts)})
	}
	return r
}

func (r *reply) Sent() []chat.MessageID {
	var sent []chat.MessageID
	for _, p := range r.parts {
		sent = append(sent, chat.MessageID(p.ts))
	}
	return sent
}

func (r *reply) Pace() time.Duration {
	if r.stream != nil || len(r.parts) == 0 {
		return r.budget.streamPace()
	}
	return editPace
}

func (r *reply) Draft(ctx context.Context, draft chat.Draft) error {
	err := r.draft(ctx, draft)
	if !r.processing && r.delivery.Turn != 0 && len(r.parts) > 0 {
		r.processing = r.setStatus(ctx, r.thread, slackgo.AgentSessionStatusProcessing, never)
	}
	if isLimited(err) {
		return nil
	}
	return forCore(err)
}

func (r *reply) draft(ctx context.Context, draft chat.Draft) error {
	if err := r.survey(ctx, never); err != nil {
		return err
	}
	if len(r.parts) == 0 {
		return r.open(ctx, draft)
	}
	if r.stream != nil {
		if streamed, err := r.extendStream(ctx, draft); streamed || err != nil {
			return err
		}
	}
	b := draftBody(draft, r.delivery.Turn)
	if r.parts[0].digest == b.digest() || r.api.strained("chat.update") || !r.budget.spendOnProgress() {
		return nil
	}
	return r.rewrite(ctx, 0, b, never)
}

// open shows the first draft, if the budget has room for another.
func (r *reply) open(ctx context.Context, draft chat.Draft) error {
	if r.api.strained("chat.update", postLimit(r.thread.Channel)) {
		return nil
	}
	if r.releaseDraft == nil {
		if r.releaseDraft = r.budget.drafts.take(r.attempt, maxDrafts); r.releaseDraft == nil {
			return nil
		}
	}
	if streamed, err := r.startStream(ctx, draft); streamed || err != nil {
		return err
	}
	return r.post(ctx, draftBody(draft, r.delivery.Turn), never)
}

func (r *reply) Finish(ctx context.Context, answer chat.Answer) error {
	if err := r.show(ctx, answerBodies(answer, r.delivery.Turn)); err != nil {
		return forCore(err)
	}
	if r.releaseDraft != nil {
		r.releaseDraft()
		r.releaseDraft = nil
	}
	if err := r.attach(ctx, &r.uploads, r.delivery.Question, r.thread, r.parts[0].ts, answer.Files); err != nil {
		return forCore(err)
	}
	if r.processing || answer.Approval != 0 || r.delivery.Resumed && r.delivery.Turn != 0 {
		status := slackgo.AgentSessionStatusActive
		if answer.Approval != 0 {
			status = slackgo.AgentSessionStatusSuspended
		}
		r.setStatus(ctx, r.thread, status, always)
		r.processing = false
	}
	return nil
}

// show makes the reply's messages be exactly these. The surplus goes first, so
// that the answer is whole by the time its buttons appear.
func (r *reply) show(ctx context.Context, bodies []body) error {
	if err := r.survey(ctx, always); err != nil {
		return err
	}
	if err := r.trim(ctx, len(bodies), always); err != nil {
		return err
	}
	for i := 0; i < len(bodies); {
		var err error
		switch {
		case i == len(r.parts):
			err = r.post(ctx, bodies[i], always)
		case r.parts[i].digest != bodies[i].digest():
			err = r.correct(ctx, i, bodies[i])
		default:
			i++
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// correct rewrites a part, or removes it and those after it so that they are
// posted afresh: posting has a limit of its own, and can be much sooner.
func (r *reply) correct(ctx context.Context, i int, b body) error {
	r.budget.spendUpdate()
	err := r.rewrite(ctx, i, b, briefly)
	switch {
	case hasCode(err, "cant_update_message", "edit_window_closed"):
		return r.trim(ctx, i, always)
	case !isLimited(err):
		return err
	case !r.api.strained(postLimit(r.thread.Channel)) && r.trim(ctx, i, never) == nil:
		return nil
	}
	return r.rewrite(ctx, i, b, always)
}

func (r *reply) metadata(digest string) slackgo.MsgOption {
	return slackgo.MsgOptionMetadata(slackgo.SlackMetadata{
		EventType: replyEvent, EventPayload: map[string]any{"key": r.delivery.Key, "digest": digest},
	})
}

func (r *reply) post(ctx context.Context, b body, wait patience) error {
	digest := b.digest()
	err := b.orPlain(func(b body) error {
		return r.write(ctx, postLimit(r.thread.Channel), wait, func(ctx context.Context) error {
			_, ts, err := r.api.PostMessageContext(ctx, r.thread.Channel, b.option(), inThread(r.thread), r.metadata(digest))
			if err == nil {
				r.parts = append(r.parts, part{ts, digest})
			}
			return err
		})
	})
	r.unsure = isUncertain(err)
	return err
}

// rewrite changes what a part shows, or drops it if someone has deleted it.
func (r *reply) rewrite(ctx context.Context, i int, b body, wait patience) error {
	p, digest := &r.parts[i], b.digest()
	p.digest = ""
	if r.stream != nil && r.stream.ts == p.ts {
		if err := r.stopStream(ctx, p.ts, wait); err != nil {
			return err
		}
	}
	err := b.orPlain(func(b body) error {
		return r.change(ctx, "chat.update", p.ts, wait, slackgo.MsgOptionUpdate(p.ts), b.option(), r.metadata(digest))
	})
	switch {
	case err == nil:
		p.digest = digest
	case hasCode(err, "message_not_found"):
		r.parts = slices.Delete(r.parts, i, i+1)
		return nil
	}
	return err
}

// trim deletes all but the first keep parts, from the end.
func (r *reply) trim(ctx context.Context, keep int, wait patience) error {
	for len(r.parts) > keep {
		end := &r.parts[len(r.parts)-1]
		end.digest = ""
		if err := r.change(ctx, "chat.delete", end.ts, wait, slackgo.MsgOptionDelete(end.ts)); err != nil && !hasCode(err, "message_not_found") {
			return err
		}
		r.dropStream(end.ts)
		r.parts = r.parts[:len(r.parts)-1]
	}
	return nil
}

// change updates or deletes a message, which an earlier attempt may have left streaming.
func (r *reply) change(ctx context.Context, method, ts string, wait patience, options ...slackgo.MsgOption) error {
	_, err := r.send(ctx, method, wait, options...)
	if hasCode(err, "streaming_state_conflict") {
		if err = r.stopStream(ctx, ts, wait); err == nil {
			_, err = r.send(ctx, method, wait, options...)
		}
	}
	return err
}

func (r *reply) send(ctx context.Context, method string, wait patience, options ...slackgo.MsgOption) (ts string, err error) {
	err = r.write(ctx, method, wait, func(ctx context.Context) (err error) {
		_, ts, _, err = r.api.SendMessageContext(ctx, r.thread.Channel, options...)
		return err
	})
	return ts, err
}

// write makes a call that changes the reply, unless another attempt has taken it over.
func (r *reply) write(ctx context.Context, limit string, wait patience, do func(context.Context) error) error {
	return r.api.call(ctx, limit, wait, func(ctx context.Context) error {
		if err := r.delivery.Confirm(); err != nil {
			return err
		}
		return do(ctx)
	})
}

// survey adopts the reply's messages that were posted without our hearing of it.
// Slack has no idempotency keys, so this is what keeps an answer single.
func (r *reply) survey(ctx context.Context, wait patience) error {
	if !r.unsure {
		return nil
	}
	found, err := r.ownSince(ctx, r.thread, askedAt(r.delivery.Question), wait)
	if err != nil {
		return err
	}
	var seen []part
	for _, m := range found {
		if m.Metadata.Payload.Key == r.delivery.Key || r.isOrphan(&m) {
			r.parts = slices.DeleteFunc(r.parts, func(p part) bool { return p.ts == m.TS })
			seen = append(seen, part{m.TS, m.Metadata.Payload.Digest})
		}
	}
	// Parts that history lacks may have been deleted, so none is kept in place of one that it has.
	r.parts, r.unsure = append(seen, r.parts...), false
	return nil
}

// askedAt is a timestamp before anything that answers the question.
func askedAt(question chat.Message) string {
	switch {
	case isPosted(question):
		return string(question.ID)
	case question.Time.IsZero():
		return stampOf(time.Now().Add(-24 * time.Hour))
	}
	return stampOf(question.Time.Add(-time.Minute)) // by our clock, not Slack's
}

// ownSince lists the bot's messages in a conversation. Where it may not read
// them it finds none: a rare duplicate is better than no answer.
func (a *Adapter) ownSince(ctx context.Context, thread chat.ThreadID, after string, wait patience) ([]message, error) {
	self, err := a.directory.identity(ctx)
	if err != nil {
		return nil, err
	}
	found, err := a.api.readAll(ctx, span{channel: thread.Channel, root: string(thread.Root), after: after}, wait)
	if isRefusal(err) {
		a.log.Warn("cannot look for an earlier attempt's messages", "channel", thread.Channel, "error", err)
		return nil, nil
	}
	return slices.DeleteFunc(found, func(m message) bool { return !self.wrote(&m) }), err
}
