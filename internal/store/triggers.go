package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// TriggerEvent is something that a trigger is to act on.
type TriggerEvent struct {
	Trigger, Delivery string
	// RepeatWindow, unless zero, is how long the same delivery is a repeat.
	RepeatWindow time.Duration
	Key          string
	Message      chat.Message
}

// AddTriggerEvent does nothing for a repeat. It adds nothing either, and reports that, if so many are pending already.
func (s *Store) AddTriggerEvent(ctx context.Context, e TriggerEvent, mostPending int) (full bool, err error) {
	return one[bool](ctx, s, "add a trigger's event", `
		WITH backlog AS (SELECT FROM trigger_events WHERE trigger = @trigger AND key IS NOT NULL OFFSET @most - 1 LIMIT 1),
		added AS (
			INSERT INTO trigger_events AS e (trigger, delivery, repeat_until, key, message)
			SELECT @trigger, @delivery, now() + @window::interval, @key, @message WHERE NOT EXISTS (TABLE backlog)
			ON CONFLICT ON CONSTRAINT trigger_events_identity DO UPDATE
			SET received_at = now(), repeat_until = excluded.repeat_until, key = excluded.key, message = excluded.message WHERE e.repeat_until < now()
		)
		SELECT EXISTS (TABLE backlog)`,
		args{"trigger": e.Trigger, "delivery": e.Delivery, "window": orNull(e.RepeatWindow), "key": e.Key, "message": e.Message, "most": mostPending})
}

// TriggersDue returns which of these triggers have events pending.
func (s *Store) TriggersDue(ctx context.Context, names []string) ([]string, error) {
	return all[string](ctx, s, "find triggers with events", `
		SELECT name FROM unnest(@names::text[]) name WHERE EXISTS (SELECT FROM trigger_events WHERE trigger = name AND key IS NOT NULL)`, args{"names": names})
}

// Pending is an event that no turn has taken.
type Pending struct {
	ID       int64
	Key      string
	Received time.Time
	// Root is that of the thread of its key, if it has one. Busy says that the key's last turn is unfinished.
	Root chat.MessageID
	Busy bool
}

// PendingEvents returns a trigger's, oldest first. A key's thread counts if it is in this channel, and was active since a time.
func (s *Store) PendingEvents(ctx context.Context, trigger, channel string, since time.Time) ([]Pending, error) {
	return all[Pending](ctx, s, "list pending events", `
		SELECT e.id, e.key, e.received_at, CASE WHEN NOT t.for_commands THEN t.root ELSE '' END,
		       EXISTS (SELECT FROM turns WHERE thread_id = t.id AND state <> 'done' AND kind = 'triggered')
		FROM trigger_events e
		LEFT JOIN trigger_threads k ON (k.trigger, k.key) = (e.trigger, sha256(convert_to(e.key, 'UTF8'))) AND k.active_at >= @since
		LEFT JOIN threads t ON t.id = k.thread_id AND t.channel = @channel
		WHERE e.trigger = @trigger AND e.key IS NOT NULL ORDER BY e.received_at, e.id`, args{"trigger": trigger, "channel": channel, "since": since})
}

// EventMessages returns what some pending events say, oldest first.
func (s *Store) EventMessages(ctx context.Context, ids []int64) ([]chat.Message, error) {
	type row struct{ Message chat.Message }
	rows, err := all[row](ctx, s, "read pending events", `SELECT message FROM trigger_events WHERE id = ANY(@ids) ORDER BY received_at, id`, args{"ids": ids})
	return column(rows, func(r row) chat.Message { return r.Message }), err
}

// Span is when a turn was committed, and when it ended. For one that is unfinished, that is now.
type Span struct{ Created, Finished time.Time }

// LatestTurns returns those of one asker, the latest first.
func (s *Store) LatestTurns(ctx context.Context, asker chat.UserID, limit int) ([]Span, error) {
	return all[Span](ctx, s, "list an asker's latest turns", `
		SELECT created_at, coalesce(finished_at, now()) FROM turns WHERE user_id = @user AND kind = 'triggered' ORDER BY created_at DESC LIMIT @limit`,
		args{"user": asker, "limit": limit})
}

// TakeEvents empties events whose turn the same commit has added to a thread, and makes that the thread of their keys.
func TakeEvents(ids []int64, home chat.ThreadID) Statement {
	return statement("take events", `
		WITH taken AS (UPDATE trigger_events SET key = NULL, message = NULL WHERE id = ANY(@ids))
		INSERT INTO trigger_threads (trigger, key, thread_id)
		SELECT DISTINCT e.trigger, sha256(convert_to(e.key, 'UTF8')), t.id FROM trigger_events e, threads t
		WHERE e.id = ANY(@ids) AND e.key <> '' AND (t.platform, t.workspace, t.channel, t.root) = (@platform, @workspace, @channel, @root)
		ON CONFLICT (trigger, key) DO UPDATE SET thread_id = excluded.thread_id, active_at = now()`, inThread(home, args{"ids": ids}))
}

// ExpireEvents forgets the deliveries and keys from before a time.
func ExpireEvents(cutoff time.Time) Statement {
	return statement("expire triggers' events", `
		WITH keys AS (DELETE FROM trigger_threads WHERE active_at < @cutoff)
		DELETE FROM trigger_events WHERE received_at < @cutoff`, args{"cutoff": cutoff})
}

// Reroot makes a thread whose answer was posted at the top of a channel into the thread under that
// post, with its memory. If someone has asked there already, that thread stands, and gets the keys.
func Reroot(thread int64, root chat.MessageID) Statement {
	return statement("give a thread its root", `
		WITH other AS (
			SELECT o.id FROM threads t JOIN threads o USING (platform, workspace, channel) WHERE t.id = @thread AND o.root = @root
		), keys AS (UPDATE trigger_threads SET thread_id = other.id FROM other WHERE thread_id = @thread)
		UPDATE threads SET root = @root, for_commands = false, sole_user = NULL WHERE id = @thread AND NOT EXISTS (TABLE other)`,
		args{"thread": thread, "root": root})
}
