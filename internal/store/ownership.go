package store

import (
	"context"
	"slices"
	"time"

	"github.com/errandbot/errand/chat"
)

// Fence is a node's ownership of a thread, from one claim.
type Fence struct {
	Thread int64
	Node   string
	Epoch  int64
}

// Hold locks the thread, and fails its whole commit with ErrFenced if the ownership has ended.
func (f Fence) Hold() Statement {
	return statement("hold a fence", `SELECT hold_fence(@thread, @epoch, @node)`, args{"thread": f.Thread, "epoch": f.Epoch, "node": orNull(f.Node)})
}

// Release is Hold for the last commit, and ends the ownership with it.
func (f Fence) Release() Statement {
	return statement("release a thread", `SELECT hold_fence(@thread, @epoch, @node, release => true)`, args{"thread": f.Thread, "epoch": f.Epoch, "node": orNull(f.Node)})
}

// LockThreads orders a change with the writes of the threads' owners.
func LockThreads(threads ...int64) Statement {
	return statement("lock threads", `SELECT FROM threads WHERE id = ANY(@threads) ORDER BY id FOR NO KEY UPDATE`, args{"threads": threads})
}

// Target names a turn to claim, which may not have an ID yet.
type Target struct {
	chat.ThreadID
	Message chat.MessageID `json:"message"`
	// Crashes must still be the turn's count, since it decides how the turn may be run.
	Crashes int `json:"crashes"`
	// New admits only a turn that the same commit adds, and so none that a redelivery finds.
	New bool `json:"-" db:"-"`
}

// Turn is all that an attempt starts from. The table turns explains the flags.
type Turn struct {
	Fence
	// Root is that of the thread whose order and memory it shares.
	Root     chat.MessageID
	ID       int64
	Seq      int
	Kind     chat.Kind
	Schedule int64
	// Message has no text: that is in the last entry of Memory, unless the message has been deleted.
	Message chat.Message
	// First marks the turn that brought the bot into the thread.
	First, Resumed, StopAsked, Retracted bool
	// Approved says that one of its calls has been approved, and is yet to run.
	Approved         bool
	Crashes          int
	Created, Claimed time.Time
	Checkpoint       []byte
	Sent             []chat.MessageID
	// Recent are the times of the asker's other turns in the minute before this one, the latest first.
	Recent []time.Time
	Notes  []Note
	// HasDocuments says that the installation has some, whoever may search them.
	HasDocuments bool
	// Preferences are the asker's.
	Preferences chat.Preferences
	Memory      Memory `db:"-"`
}

// Loading bounds what a claim reads.
type Loading struct{ Recent, Entries int }

// Claim runs lock, which must lock the target's thread. Then it gives the thread
// to a node and loads the turn, if that is the thread's next and nobody owns the
// thread. Otherwise it returns nil. It takes one round trip.
func (s *Store) Claim(ctx context.Context, lock []Statement, target Target, node string, load Loading) (*Turn, error) {
	var claimed []Turn
	var memory memoryRows
	statements := append(slices.Clip(lock), into(&claimed, statement("claim a thread", `
		WITH head AS (
			SELECT * FROM turns
			WHERE thread_id = (SELECT id FROM threads WHERE (platform, workspace, channel, root) = (@platform, @workspace, @channel, @root))
			  AND state <> 'done' ORDER BY seq LIMIT 1
		)
		UPDATE threads t SET owner = @node, epoch = epoch + 1 FROM head u
		WHERE t.id = (SELECT thread_id FROM head) AND t.owner IS NULL AND u.message_id = @message AND u.state = 'queued' AND u.crashes = @crashes
		  AND (u.created_at = now() OR NOT @new)
		RETURNING t.id, t.owner, t.epoch, t.root, u.id, u.seq, u.kind, coalesce(u.schedule_id, 0), u.envelope,
			u.seq IS NOT DISTINCT FROM t.first_seq, u.resumed, u.stop_asked, u.retracted OR u.outdated,
			u.resumed AND EXISTS (SELECT FROM tool_calls WHERE turn_id = u.id AND status = 'approved'),
			u.crashes, u.created_at, now(), u.checkpoint, u.sent,
			ARRAY(SELECT e.created_at FROM turns e
			      WHERE e.user_id = u.user_id AND e.platform = u.platform AND e.id <> u.id AND e.outcome IS DISTINCT FROM 'limited'
			        AND e.kind IN ('asked', 'command') AND e.created_at BETWEEN u.created_at - interval '1 minute' AND u.created_at
			      ORDER BY e.created_at DESC LIMIT @recent),
			(SELECT json_agg(n ORDER BY n.id) FROM notes n WHERE (n.platform, n.workspace, n.channel) = (t.platform, t.workspace, t.channel)),
			EXISTS (TABLE collections),
			(SELECT json_object_agg(p.name, p.value) FROM preferences p WHERE (p.user_id, p.platform, p.directory) = (u.user_id, u.platform, @directory))`,
		inThread(target.ThreadID, args{"node": node, "message": target.Message, "crashes": target.Crashes, "new": target.New, "recent": load.Recent, "directory": target.Directory()}))))
	if load.Entries > 0 {
		statements = append(statements, memory.statements(target, load.Entries)...)
	}
	if err := s.Do(ctx, statements...); err != nil || len(claimed) == 0 {
		return nil, err
	}
	claimed[0].Memory = memory.result()
	return &claimed[0], nil
}

// Ready is a turn that can be claimed now.
type Ready struct {
	Target
	Thread int64  `json:"thread"`
	Turn   int64  `json:"turn"`
	Queue  string `json:"-"`
	// Crowd counts the unfinished turns of its channel, up to 32. It is zero for a turn that has run before.
	Crowd int `json:"-"`
}

// ReadyIn returns the turns of these threads that can be claimed.
func (s *Store) ReadyIn(ctx context.Context, threads []int64) ([]Ready, error) {
	return all[Ready](ctx, s, "find ready turns in threads", `SELECT * FROM ready_turns WHERE thread_id = ANY(@threads)`, args{"threads": threads})
}

// OldestReady returns a queue's oldest turns that can be claimed.
func (s *Store) OldestReady(ctx context.Context, queue string, limit int) ([]Ready, error) {
	return all[Ready](ctx, s, "find the oldest ready turns", `
		WITH ready AS MATERIALIZED (SELECT id FROM ready_turns WHERE queue = @queue)
		SELECT * FROM ready_turns WHERE id = ANY(ARRAY(TABLE ready ORDER BY id LIMIT @limit))`, args{"queue": queue, "limit": limit})
}

// Stranded is a turn whose owner is not working on it, or that nobody can deliver.
type Stranded struct {
	Fence
	Turn    int64
	Message chat.MessageID
	Crashes int
	// Orphaned says that only a node that is now dead could have delivered it.
	Orphaned bool
}

// FindStranded looks for the turns of dead nodes, and for those of this node that
// are not among running. Unless trustSilence is set, only a node that has signed off is dead.
func (s *Store) FindStranded(ctx context.Context, node string, running []int64, trustSilence bool) ([]Stranded, error) {
	return all[Stranded](ctx, s, "find stranded turns", `
		WITH alive AS (SELECT id FROM nodes WHERE id = @node OR NOT @trust_silence OR beat_at > now() - @dead_after::interval)
		SELECT t.id, coalesce(t.owner, ''), t.epoch, u.id, u.message_id, u.crashes, coalesce(u.node NOT IN (TABLE alive), false)
		FROM head_turns u JOIN threads t ON t.id = u.thread_id
		WHERE u.state = 'queued' AND u.id <> ALL(coalesce(@running::bigint[], '{}'))
		  AND (t.owner = @node OR t.owner NOT IN (TABLE alive) OR u.node NOT IN (TABLE alive))`,
		args{"node": node, "running": running, "trust_silence": trustSilence, "dead_after": DeadAfter})
}

// Recover counts a crash and frees the thread. Hold the fence first. It fails its
// commit with ErrOvertaken if the owner is another node, and has come back to life.
func (t Stranded) Recover(by string) Statement {
	return statement("recover a turn", `
		WITH freed AS (UPDATE threads SET owner = NULL, epoch = epoch + 1 WHERE id = @thread),
		   counted AS (UPDATE turns SET crashes = crashes + 1, resumed = true WHERE id = @turn)
		SELECT fail_as_overtaken() FROM nodes WHERE id = @owner AND id <> @by AND beat_at > now() - @dead_after::interval`,
		args{"thread": t.Thread, "turn": t.Turn, "owner": t.Node, "by": by, "dead_after": DeadAfter})
}

// HandOver releases all of a node's threads, and returns them.
func (s *Store) HandOver(ctx context.Context, node string) ([]int64, error) {
	return all[int64](ctx, s, "hand over threads", `
		WITH released AS (UPDATE threads t SET owner = NULL, epoch = epoch + 1 FROM head_turns u WHERE t.id = u.thread_id AND t.owner = @node RETURNING u.id)
		UPDATE turns SET resumed = true WHERE id IN (TABLE released) RETURNING thread_id`, args{"node": node})
}
