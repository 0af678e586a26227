package turn

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/reply"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/thread"
)

// After maxCrashes attempts have died, a turn only says that it failed. After two more, upkeep ends it.
const maxCrashes = 6

// silence is the refusal of a turn that nobody is waiting for, and that has shown nothing yet.
type silence struct {
	outcome store.Outcome
	cause   error
}

func (s silence) Error() string { return s.cause.Error() }

// admission decides whether a turn may go ahead.
type admission struct {
	policy    *policy.Policy
	scribe    thread.Scribe
	help      help
	rateLimit int
}

// admit returns nil, or why the turn must end without doing more. It brings the asker's rights up to date if they may be old.
func (ad admission) admit(ctx context.Context, a *attempt) error {
	turn := a.turn
	switch {
	case turn.Memory.Entries == nil && !turn.Resumed:
		a.journal.Later(store.RequireMention(turn.Thread)) // history was not read, so we cannot assume that the asker is alone
		return silence{store.Stopped, reply.ErrStopped}
	case turn.StopAsked:
		return reply.ErrStopped
	case turn.Crashes >= maxCrashes:
		return reply.ErrGaveUp
	}
	// One crash is bad luck. After more, whatever causes them gets time to pass.
	_ = clock.Sleep(ctx, time.Duration(turn.Crashes-1)*time.Second/2) // a stop is noticed below

	err := ad.refresh(ctx, a)
	if err == nil && !ad.policy.Admits(a.question.Traits, a.question.Message) {
		err = reply.NotAdmitted
		// Someone who is only missing from the list of users may be in a group that the bot cannot read just now.
		if maker := a.question.Author; turn.Kind.Due() && !maker.Stranger && !ad.policy.Blocked.Has(a.question.Thread.Platform, maker) {
			err = reply.Unconfirmed
		}
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && turn.Kind == chat.Volunteered:
		return ad.help.admit(ctx, a)
	case err != nil && !turn.Kind.Written() && !turn.Resumed:
		return silence{store.Limited, err}
	case err != nil && !errors.Is(err, reply.NotAdmitted):
		return reply.Unconfirmed
	case err == nil && turn.Kind.Awaited() && !turn.Resumed && ad.rateLimit > 0 && len(turn.Recent) >= ad.rateLimit:
		return reply.RateLimited(ad.rateLimit, max(time.Until(turn.Recent[ad.rateLimit-1].Add(time.Minute)), time.Second))
	}
	return err
}

// refresh looks up the maker of a schedule, or an asker who has waited for approval.
func (ad admission) refresh(ctx context.Context, a *attempt) error {
	q, service := a.question.Message, a.platform.service
	if !a.question.Traits.Hosted || q.Author.Trigger || !a.turn.Kind.Due() && !a.turn.Approved {
		return nil
	}
	since := clock.Later(q.Time, time.Now().Add(-time.Minute)) // schedules that fall due together share their look-ups
	err := reply.Retry(ctx, a.logger, func(ctx context.Context) (err error) {
		if a.turn.Kind.Due() {
			q.Author, q.Channel, err = service.Describe(ctx, q.Thread, a.question.Author.ID, since)
		} else {
			q.Author, err = service.LookUp(ctx, q.Thread.Room, a.question.Author.ID)
		}
		return err
	})
	if err == nil {
		q.Author.NoHistory = q.Author.NoHistory || a.question.Author.NoHistory && !a.turn.Kind.Due() // LookUp knows no room
		q.Author.TimeZone = cmp.Or(q.Author.TimeZone, a.question.Author.TimeZone)
		if q.Channel.Confidential() && !a.question.Channel.Confidential() { // it was public when the schedule was made
			a.last = append(a.last, store.MarkPrivate(a.turn.ID))
		}
		a.question.Message = ad.scribe.Clean(q)
	}
	return err
}
