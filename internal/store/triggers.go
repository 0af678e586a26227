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

// AddTriggerEvent does nothing for a repeat, or for a post whose deletion came first. It adds nothing either, and reports that, if so many are pending already.
func (s *Store) AddTriggerEvent(ctx context.Context, e TriggerEvent, mostPending int) (full bool, err error) {
	return one[bool](ctx, s, "add a trigger's event", `
		WITH backlog AS (SELECT FROM trigger_events WHERE trigger = @trigger AND key IS NOT NULL OFFSET @most - 1 LIMIT 1),
		added AS (
			INSERT INTO trigger_events AS e (trigger, delivery, repeat_until, key, message)
			SELECT @trigger, @delivery, now() + @window::interval, @key, @message WHERE NOT EXISTS (TABLE backlog)
			   AND NOT EXISTS (SELECT FROM retractions WHERE deleted AND (message_id, platform, channel) = (@post, @platform, @channel))
			ON CONFLICT ON CONSTRAINT trigger_events_identity DO UPDATE
			SET received_at = now(), repeat_until = excluded.repeat_until, key = excluded.key, message = excluded.message WHERE e.repeat_until < now()
		)
		SELECT EXISTS (TABLE backlog)`,
		args{
			"trigger": e.Trigger, "delivery": e.Delivery, "window": orNull(e.RepeatWindow), "key": e.Key, "message": e.Message, "most": mostPending,
			"post": e.Message.ID, "platform": e.Message.Thread.Platform, "channel": e.Message.Thread.Channel,
		})
}

// EditEvent replaces the text of the pending event that a post made, if there is one.
func EditEvent(trigger string, post chat.MessageID, text string) Statement {
	return statement("edit a pending event", `
		UPDATE trigger_events SET message = jsonb_set(message::jsonb, '{text}', to_jsonb(@text::text))::json
		WHERE trigger = @trigger AND key IS NOT NULL AND message->>'id' = @post`, args{"trigger": trigger, "post": post, "text": text})
}

// DropEvent empties the pending event that a post made, if there is one. Lock the trigger first.
func DropEvent(trigger string, post chat.MessageID) Statement {
	return statement("drop a pending event", `
		UPDATE trigger_events SET key = NULL, message = NULL WHERE trigger = @trigger AND key IS NOT NULL AND message->>'id' = @post`,
		args{"trigger": trigger, "post": post})
}

// ReleaseKeys lets the keys of a thread start another, unless its root is a post of an unfinished turn, which will post a new root.
func ReleaseKeys(thread chat.ThreadID) Statement {
	return statement("release a thread's keys", `
		DELETE FROM trigger_threads k
		WHERE thread_id = (SELECT id FROM threads WHERE (platform, workspace, channel, root) = (@platform, @workspace, @channel, @root))
		  AND NOT EXISTS (SELECT FROM turns WHERE thread_id = k.thread_id AND state <> 'done' AND @root = ANY(sent))`, inThread(thread, args{}))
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

// Span is when a turn was committed, and when it ended. For one that is unfinished, both are the first.
type Span struct{ Created, Finished time.Time }

// LatestTurns returns those of one asker, the latest first.
func (s *Store) LatestTurns(ctx context.Context, asker chat.UserID, limit int) ([]Span, error) {
	return all[Span](ctx, s, "list an asker's latest turns", `
		SELECT created_at, coalesce(finished_at, created_at) FROM turns WHERE user_id = @user AND kind = 'triggered' ORDER BY created_at DESC LIMIT @limit`,
		args{"user": asker, "limit": limit})
}

// Echoes returns what SaveEchoes last stored for a trigger, or zero.
func (s *Store) Echoes(ctx context.Context, trigger string) (int, error) {
	return one[int](ctx, s, "read a trigger's echoes", `SELECT coalesce((SELECT echoes FROM trigger_echoes WHERE trigger = @trigger), 0)`, args{"trigger": trigger})
}

// SaveEchoes stores how many of a trigger's turns in a row were for a post that closely followed our answer.
func SaveEchoes(trigger string, echoes int) Statement {
	return statement("save a trigger's echoes", `
		INSERT INTO trigger_echoes VALUES (@trigger, @echoes) ON CONFLICT (trigger) DO UPDATE SET echoes = excluded.echoes`, args{"trigger": trigger, "echoes": echoes})
}

// Postpone parks a turn whose post the platform would not take, until a delay has passed. One that has been stopped stays ready.
func Postpone(turn int64, cause string, delay time.Duration) Statement {
	return statement("postpone a turn", `
		WITH parked AS (UPDATE turns SET resumed = true, state = CASE WHEN stop_asked THEN state ELSE 'waiting' END WHERE id = @turn)
		INSERT INTO postponed_turns VALUES (@turn, @cause, now() + @delay::interval)
		ON CONFLICT (turn_id) DO UPDATE SET cause = excluded.cause, retry_at = excluded.retry_at`, args{"turn": turn, "cause": cause, "delay": delay})
}

// EndPostponement says that a turn needs no more tries.
func EndPostponement(turn int64) Statement {
	return statement("end a turn's postponement", `DELETE FROM postponed_turns WHERE turn_id = @turn`, args{"turn": turn})
}

// RetryPostponed makes ready the turns whose delay has passed, and returns their threads.
func (s *Store) RetryPostponed(ctx context.Context) ([]int64, error) {
	return all[int64](ctx, s, "retry postponed turns", `
		UPDATE turns SET state = 'queued' WHERE id = ANY(ARRAY(SELECT turn_id FROM postponed_turns WHERE retry_at <= now())) AND state = 'waiting'
		RETURNING thread_id`, nil)
}

// Postponed returns the cause for each of a trigger's postponed turns in a channel, the latest first.
func (s *Store) Postponed(ctx context.Context, trigger chat.UserID, channel string) ([]string, error) {
	return all[string](ctx, s, "list postponed turns", `
		SELECT cause FROM postponed_turns JOIN turns ON id = turn_id WHERE (user_id, channel) = (@user, @channel) AND state <> 'done' ORDER BY id DESC`,
		args{"user": trigger, "channel": channel})
}

// OverdueEvents counts those of a trigger that have been pending for longer than a span.
func (s *Store) OverdueEvents(ctx context.Context, trigger string, span time.Duration) (int, error) {
	return one[int](ctx, s, "count overdue events", `
		SELECT count(*) FROM trigger_events WHERE trigger = @trigger AND key IS NOT NULL AND received_at < now() - @span::interval`,
		args{"trigger": trigger, "span": span})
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
