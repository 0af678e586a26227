package discord

import (
	"cmp"
	"context"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/adapters/internal/posting"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/httpx"
	"github.com/errandbot/errand/internal/textutil"
)

const (
	// draftTimeout keeps a stuck draft from holding up the answer for long.
	draftTimeout = 5 * time.Second
	// startPatience is how long an answer waits to start its thread. Discord can limit that for minutes.
	startPatience = 5 * time.Second
)

// reply decides where an answer goes.
type reply struct {
	*Adapter
	rest     *client
	delivery chat.Delivery
	opened   chan struct{} // closed once the first try at a place has ended
	// posts is nil until there is a place, and in is its channel or thread, unless it is private.
	posts   *posting.Reply
	in      string
	typedAt time.Time
}

// Reply implements chat.Adapter. If someone is waiting, it starts the thread while the model works.
func (a *Adapter) Reply(ctx context.Context, delivery chat.Delivery) chat.Reply {
	r := &reply{Adapter: a, rest: a.rest.confirming(delivery.Confirm), delivery: delivery, opened: make(chan struct{})}
	go func() {
		defer close(r.opened)
		if !delivery.Kind.Unasked() {
			_ = r.place(ctx) // open tries again
		}
	}()
	return r
}

func (r *reply) open(ctx context.Context) error {
	select {
	case <-r.opened:
	case <-ctx.Done():
		return ctx.Err()
	}
	if r.posts == nil {
		return r.place(ctx)
	}
	return nil
}

func (r *reply) outlet(id string, question chat.MessageID) outlet {
	return outlet{adapter: r.Adapter, rest: r.rest, delivery: r.delivery, id: id, question: string(question)}
}

func (r *reply) inline() outlet {
	question := r.delivery.Question
	return r.outlet(question.Thread.Channel, cmp.Or(question.ID, question.Thread.Root))
}

func (r *reply) use(o outlet) { r.posts, r.in = posting.New(o, limits, r.delivery, r.logger), o.id }

func (r *reply) place(ctx context.Context) error {
	switch question, in := r.delivery.Question, channelOf(r.delivery.Question); {
	case question.Private:
		r.posts = posting.New(newPrivateOutlet(r.rest, r.delivery), limits, r.delivery, r.logger)
	case question.Thread.Root == "":
		r.use(r.inline())
	case r.delivery.Kind == chat.Triggered:
		if err := r.useExistingThread(ctx); err != nil || r.in != question.Thread.Channel {
			return err
		}
		r.posts = nil
		return r.startThread(ctx, question.Author.Name)
	case question.ID == "":
		return r.useExistingThread(limit.Background(ctx))
	case question.ID == question.Thread.Root && in == question.Thread.Channel:
		return r.startThread(ctx, question.Text)
	default:
		r.use(r.outlet(in, question.ID))
	}
	return nil
}

// startThread is safe to repeat. Where Discord will have no thread, or not soon, the answer goes inline.
func (r *reply) startThread(ctx context.Context, name string) error {
	const nameLimit = 50 // Discord allows 100 UTF-16 units
	question := r.delivery.Question
	if r.delivery.Resumed { // an earlier attempt may have had to do without
		if found, err := r.inline().Find(ctx, r.delivery.Sent, posting.Part{}); len(found) > 0 {
			r.use(r.inline())
			return nil
		} else if err != nil && !chat.Refused(err) {
			return err
		}
	}
	start := &discordgo.ThreadStart{Name: cmp.Or(textutil.Excerpt(name, nameLimit), "Errand")}
	starting := ctx // nobody asked for a help answer, so it waits rather than stand in the channel
	if r.delivery.Kind != chat.Volunteered {
		starting = limit.Within(ctx, startPatience)
	}
	_, err := r.rest.with(starting).MessageThreadStartComplex(question.Thread.Channel, string(question.Thread.Root), start)
	switch {
	case err == nil, hasCode(err, discordgo.ErrCodeThreadAlreadyCreatedForThisMessage):
		r.use(r.outlet(string(question.Thread.Root), ""))
		return nil
	case chat.Refused(err), limit.Exceeded(err):
		r.logger.Warn("cannot start a thread", "error", httpx.WithoutURL(err))
		return r.useExistingThread(ctx)
	}
	return err
}

// useExistingThread finds a forum post too, and a thread whose root was deleted.
func (r *reply) useExistingThread(ctx context.Context) error {
	thread := r.delivery.Question.Thread
	_, err := r.dir.channel(ctx, thread.Workspace, string(thread.Root))
	if chat.Refused(err) {
		r.use(r.inline())
		return nil
	} else if err == nil {
		r.use(r.outlet(string(thread.Root), ""))
	}
	return err
}

// Pace implements chat.Reply.
func (r *reply) Pace() time.Duration { return time.Second }

// Sent implements chat.Reply.
func (r *reply) Sent() []chat.MessageID {
	select {
	case <-r.opened:
		if r.posts != nil {
			return r.posts.Sent()
		}
	default:
	}
	return r.delivery.Sent
}

// Draft implements chat.Reply. Until there is a message to show, the bot is typing.
func (r *reply) Draft(ctx context.Context, draft chat.Draft) error {
	ctx, cancel := context.WithTimeout(ctx, draftTimeout)
	defer cancel()
	err := r.open(ctx)
	if err == nil && (len(limits.Parts(draft.Text)) > 0 || len(draft.Tasks) > 0) {
		err = r.posts.Draft(ctx, draft)
	}
	if err == nil && r.in != "" && len(r.Sent()) == 0 && time.Since(r.typedAt) > chat.DraftRefresh/2 {
		r.typedAt = time.Now()
		_ = r.rest.with(ctx).ChannelTyping(r.in) // Finish reports what is wrong
	}
	return err
}

// Finish implements chat.Reply.
func (r *reply) Finish(ctx context.Context, answer chat.Answer) error {
	if !r.delivery.Kind.Awaited() {
		ctx = limit.Background(ctx)
	}
	if err := r.open(ctx); err != nil {
		return err
	}
	answer.Mentions = r.withRoles(ctx, r.delivery.Question.Thread.Workspace, answer.Mentions)
	err := r.posts.Finish(ctx, answer)
	// Starting a thread and writing in one are separate permissions.
	if question := r.delivery.Question; (r.in == string(question.ID) && channelOf(question) != r.in || r.delivery.Kind == chat.Triggered) &&
		hasCode(err, discordgo.ErrCodeMissingPermissions, discordgo.ErrCodeMissingAccess) {
		r.logger.Warn("cannot write in a thread", "error", err)
		r.use(r.inline())
		err = r.posts.Finish(ctx, answer)
	}
	return err
}
