package slack

import (
	"cmp"
	"context"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/adapters/internal/posting"
	"github.com/errandbot/errand/chat"
)

const (
	// editPace is the least time between edits that Slack's guide for agents asks for.
	editPace = 3 * time.Second
	// statusLife is well within the two minutes for which Slack shows a status.
	statusLife = time.Minute
)

// reply is an answer that everyone in its thread sees. A draft is one message,
// streamed or edited. Where the limits have no room for one, it is a status line.
type reply struct {
	*posting.Reply
	outlet  *outlet
	attempt context.Context
	uploads uploads
	// statusAt is when the status line was set, and processing says that the agent view's is.
	statusAt            time.Time
	counted, processing bool
}

// Reply implements chat.Adapter.
func (a *Adapter) Reply(ctx context.Context, delivery chat.Delivery) chat.Reply {
	if delivery.Question.Private {
		return a.newPrivateReply(delivery)
	}
	o := &outlet{Adapter: a, delivery: delivery, thread: delivery.Question.Thread}
	return &reply{Reply: posting.New(o, limits, delivery, a.log), outlet: o, attempt: ctx, uploads: uploads{posted: map[string]int{}, unsure: delivery.Resumed}}
}

// Pace gives each open draft an equal share of its method's limit.
func (r *reply) Pace() time.Duration {
	o := r.outlet
	if o.stream != nil || !r.counted {
		return min(o.api.limits.Pace(rateOf("chat.appendStream"), int(o.drafts.Load())), editPace)
	}
	return max(o.api.limits.Pace(rateOf("chat.update"), int(o.drafts.Load())), editPace)
}

func (r *reply) Draft(ctx context.Context, draft chat.Draft) error {
	o, err := r.outlet, r.Reply.Draft(ctx, draft)
	if len(r.Sent()) > 0 && !r.counted {
		r.counted = true
		o.drafts.Add(1)
		context.AfterFunc(r.attempt, func() { o.drafts.Add(-1) })
	}
	ctx = limit.Within(ctx, 0)
	if !r.counted && time.Since(r.statusAt) > statusLife {
		r.statusAt = time.Now()
		r.showStatus(ctx, "is working…")
	}
	if !r.processing && o.delivery.Turn != 0 {
		r.processing = o.setSession(ctx, o.thread, slackgo.AgentSessionStatusProcessing)
	}
	return err
}

// showStatus needs a thread, so at the top of a DM it uses the question's own.
func (r *reply) showStatus(ctx context.Context, status string) {
	o := r.outlet
	err := o.api.call(ctx, "assistant.threads.setStatus", func(ctx context.Context) error {
		return o.api.SetAssistantThreadsStatusContext(ctx, slackgo.AssistantThreadsSetStatusParameters{
			ChannelID: o.thread.Channel, ThreadTS: string(cmp.Or(o.thread.Root, o.delivery.Question.ID)), Status: status,
		})
	})
	if err != nil {
		o.log.Warn("cannot show a status", "error", err)
	}
}

func (r *reply) Finish(ctx context.Context, answer chat.Answer) error {
	o := r.outlet
	if !o.delivery.Kind.Awaited() {
		ctx = limit.Background(ctx)
	}
	shown, abridged := answer, false
	if !r.uploads.refused {
		shown, abridged = limits.Abridge(answer)
	}
	if err := r.Reply.Finish(ctx, shown); err != nil {
		return err
	}
	if err := o.attach(ctx, &r.uploads, o.delivery.Question, o.thread, string(r.Sent()[0]), shown.Files); err != nil {
		return err
	} else if abridged && r.uploads.refused {
		return r.Finish(ctx, answer)
	}
	ctx = limit.Within(ctx, briefly)
	if !r.statusAt.IsZero() && o.thread.Root == "" { // only a reply in its thread would clear it
		r.showStatus(ctx, "")
	}
	if answer.Approval != 0 {
		o.setSession(ctx, o.thread, slackgo.AgentSessionStatusSuspended)
	} else if r.processing || o.delivery.Resumed && o.delivery.Turn != 0 {
		o.setSession(ctx, o.thread, slackgo.AgentSessionStatusActive)
	}
	r.processing, r.statusAt = false, time.Time{}
	return nil
}
