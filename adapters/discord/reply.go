package discord

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/chat"
)

const (
	// draftTimeout keeps a stuck draft from holding up the answer for long.
	draftTimeout = 5 * time.Second
	// lapse is a silence that a running turn never keeps. After one, the process
	// may have been frozen while another replica took the reply over.
	lapse = chat.DraftRefresh + 2*time.Second
)

// reply brings a run of messages into line with the latest draft or answer.
type reply struct {
	adapter  *Adapter
	rest     *client
	delivery chat.Delivery
	opened   chan struct{} // closed once the first try at an outlet has ended
	outlet   outlet
	messages []shown
	// unsure says that Discord may show more of this reply than messages lists.
	unsure bool
	// removed counts deleted messages. It changes the nonces, which Discord
	// would otherwise answer with the deleted message.
	removed int
	// vanished counts those found deleted during one draft or answer.
	vanished int
	noDrafts bool
	activeAt time.Time
}

// shown is a message that exists. Its look is zero when not known.
type shown struct {
	id string
	look
}

// Reply implements chat.Adapter. It starts the thread while the model works.
func (a *Adapter) Reply(ctx context.Context, delivery chat.Delivery) chat.Reply {
	r := &reply{adapter: a, rest: a.rest.confirming(delivery.Confirm), delivery: delivery, opened: make(chan struct{}), activeAt: time.Now()}
	r.restart(r.knownOutlet())
	if r.outlet != nil {
		close(r.opened)
		return r
	}
	go func() {
		defer close(r.opened)
		r.outlet, _ = r.openThread(withPatience(ctx, 0)) // open tries again
	}()
	return r
}

// restart aims the reply at an outlet, knowing only what the delivery says.
func (r *reply) restart(o outlet) {
	r.outlet, r.unsure, r.messages = o, r.delivery.Resumed, nil
	for _, id := range r.delivery.Sent {
		r.messages = append(r.messages, shown{id: string(id)})
	}
}

func (r *reply) open(ctx context.Context) (err error) {
	select {
	case <-r.opened:
	case <-ctx.Done():
		return ctx.Err()
	}
	r.unsure = r.unsure || time.Since(r.activeAt) > lapse
	if r.outlet == nil {
		r.outlet, err = r.openThread(ctx)
	}
	return err
}

// Pace implements chat.Reply.
func (r *reply) Pace() time.Duration { return time.Second }

// Sent implements chat.Reply.
func (r *reply) Sent() []chat.MessageID {
	var ids []chat.MessageID
	for _, m := range r.messages {
		ids = append(ids, chat.MessageID(m.id))
	}
	return ids
}

// Draft implements chat.Reply.
func (r *reply) Draft(ctx context.Context, draft chat.Draft) error {
	defer func() { r.activeAt = time.Now() }()
	if r.noDrafts {
		return nil
	}
	ctx, cancel := context.WithTimeout(withPatience(ctx, 0), draftTimeout)
	defer cancel()
	err := r.open(ctx)
	if err == nil {
		if parts := draftParts(r.delivery, draft); len(parts) > 0 {
			err = r.show(ctx, parts, false)
		} else {
			err = r.outlet.typing(ctx)
		}
	}
	// Finish has ways round a refusal, and reports it if they fail.
	r.noDrafts = refused(err)
	if r.noDrafts || errors.Is(err, errLimited) {
		return nil
	}
	return err
}

// Finish implements chat.Reply.
func (r *reply) Finish(ctx context.Context, answer chat.Answer) error {
	defer func() { r.activeAt = time.Now() }()
	if err := r.open(ctx); err != nil {
		return err
	}
	err := r.showAnswer(ctx, answer)
	// Starting a thread and writing in one are separate permissions.
	if o, ok := r.outlet.(channelOutlet); ok && o.question == "" && o.id == string(r.delivery.Question.ID) &&
		len(r.messages) == 0 && hasCode(err, discordgo.ErrCodeMissingPermissions, discordgo.ErrCodeMissingAccess) {
		r.restart(r.inline())
		err = r.showAnswer(ctx, answer)
	}
	return err
}

func (r *reply) showAnswer(ctx context.Context, answer chat.Answer) error {
	err := r.show(ctx, answerParts(r.delivery, answer), true)
	if len(answer.Files) > 0 && refused(err) {
		return r.show(ctx, answerParts(r.delivery, withoutFiles(answer)), true)
	}
	return err
}

// show makes the reply's messages match parts. The last part is written last,
// so that its buttons appear only once all else is in place.
func (r *reply) show(ctx context.Context, parts []part, final bool) error {
	if r.unsure {
		if err := r.adopt(ctx, parts[0]); err != nil {
			return err
		}
		r.unsure = false
	}
	r.vanished = 0
	for i := 0; i < len(parts); {
		var err error
		switch last := len(r.messages) - 1; {
		case !final && last >= 0 && r.messages[last].finished():
			return nil // another attempt got further than this one
		case last >= len(parts):
			if err = r.outlet.remove(ctx, r.messages[last].id); err == nil || gone(err) {
				r.forget(last)
				continue
			}
		case i > last:
			// The next round checks the result: a repeated nonce returns the
			// earlier message as it was.
			err = r.post(ctx, parts[i])
		case r.messages[i].shows(parts[i]):
			i++
		default:
			if err = r.edit(ctx, i, parts[i]); gone(err) {
				err = r.lose(i, err)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func gone(err error) bool { return hasCode(err, discordgo.ErrCodeUnknownMessage) }

// lose notes that a message turned out to be deleted, so that it is posted
// again, unless a moderator or their bot is evidently set against it.
func (r *reply) lose(i int, cause error) error {
	const persistence = 10
	r.forget(i)
	if r.vanished++; r.vanished > persistence {
		return fmt.Errorf("the reply's messages keep being deleted: %w", cause)
	}
	return nil
}

func (r *reply) forget(i int) {
	r.messages = slices.Delete(r.messages, i, i+1)
	r.removed++
}

func (r *reply) post(ctx context.Context, p part) error {
	var previous string
	if n := len(r.messages); n > 0 {
		previous = r.messages[n-1].id
	}
	posted, err := r.outlet.post(ctx, p, previous, r.nonce())
	if err != nil {
		r.unsure = !refused(err) && !errors.Is(err, errLimited)
		return err
	}
	if slices.ContainsFunc(r.messages, func(m shown) bool { return m.id == posted.ID }) {
		r.removed++ // an earlier attempt used this nonce for a part that has since moved up
		return nil
	}
	r.messages = append(r.messages, shown{posted.ID, posted.look()})
	if o, ok := r.outlet.(channelOutlet); ok && (r.delivery.Resumed || len(r.delivery.Sent) > 0) {
		// The nonce may have named a message that an earlier attempt deleted.
		if _, err := r.adapter.message(ctx, o.id, posted.ID); gone(err) {
			return r.lose(len(r.messages)-1, err)
		}
	}
	return nil
}

// nonce names the next message, the same in every attempt, in 25 characters.
func (r *reply) nonce() string {
	const base, perRemoval = 36, 36 * 36
	return r.delivery.Key + "." + strconv.FormatInt(int64(r.removed%perRemoval*perRemoval+len(r.messages)), base)
}

func (r *reply) edit(ctx context.Context, i int, p part) error {
	r.messages[i].look = look{} // a failed edit may have taken effect
	err := r.outlet.edit(ctx, r.messages[i].id, p)
	if err == nil {
		r.messages[i].look = p.look()
	}
	return err
}
