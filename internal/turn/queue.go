package turn

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/recheck"
	"github.com/errandbot/errand/internal/store"
)

// platform is an adapter of this process. Its service and checker are set if its traits say that it is hosted.
type platform struct {
	chat.Adapter
	service chat.Service
	checker *recheck.Checker
}

type platforms map[chat.Platform]platform

// queueName names the processes that can deliver the adapter's answers: all that
// are the same bot on a chat service, and otherwise only this node.
func (p platform) queueName(ctx context.Context, node string) (string, error) {
	if !p.Traits().Hosted {
		return node, nil
	}
	identity, err := p.service.Identity(ctx)
	return string(p.Platform()) + "-" + strings.ToLower(identity), err
}

// turnJob asks a process to claim a turn that could not start straight after its commit.
type turnJob struct{ store.Ready }

func (turnJob) Kind() string { return "claim" }

// compactJob shrinks a thread's memory as of a turn, at its asker's expense.
type compactJob struct {
	Thread int64 `json:"thread" river:"unique"`
	// Summarised is where the summary ended, so that a job which died with its process holds up no later one.
	Summarised int          `json:"summarised" river:"unique"`
	Turn       store.Target `json:"turn"`
	Parent     string       `json:"parent"`
	Asker      chat.UserID  `json:"asker"`
}

func (compactJob) Kind() string { return "compact" }

// queue hands work to River. A job is only a prompt: the tables say what is to
// be done, and upkeep repeats a job that was lost. So failures here are only logged.
type queue struct {
	store  *store.Store
	jobs   *river.Client[pgx.Tx]
	node   string
	logger *slog.Logger
}

// wake offers the next turn of each of these threads, if it has one that is ready.
func (q *queue) wake(ctx context.Context, threads ...int64) {
	if len(threads) == 0 {
		return
	}
	ready, err := q.store.ReadyIn(ctx, threads)
	if err == nil {
		err = q.offer(ctx, ready)
	}
	if err != nil && ctx.Err() == nil {
		q.logger.Warn("could not queue a turn; upkeep will", "error", err)
	}
}

func (q *queue) offer(ctx context.Context, turns []store.Ready) error {
	var jobs []river.InsertManyParams
	for _, turn := range turns {
		// A channel with much to do yields to quiet ones.
		priority := 1
		switch {
		case turn.Crowd >= 32:
			priority = 3
		case turn.Crowd >= 8:
			priority = 2
		}
		jobs = append(jobs, river.InsertManyParams{Args: turnJob{turn}, InsertOpts: &river.InsertOpts{Queue: turn.Queue, Priority: priority}})
	}
	if len(jobs) == 0 {
		return nil
	}
	_, err := q.jobs.InsertMany(ctx, jobs)
	return err
}

// compact asks for a thread's memory to be shrunk, unless that is already under way.
func (q *queue) compact(ctx context.Context, a *attempt) {
	name, err := a.platform.queueName(ctx, q.node)
	if err == nil {
		_, err = q.jobs.Insert(ctx, compactJob{
			Thread: a.turn.Thread, Summarised: a.turn.Memory.Summary.Last, Turn: store.Target{ThreadID: a.question.Thread, Message: a.question.ID},
			Parent: a.question.Channel.Parent, Asker: a.question.Author.ID,
		}, &river.InsertOpts{Queue: name, UniqueOpts: river.UniqueOpts{ByArgs: true, ByState: []rivertype.JobState{
			rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRunning, rivertype.JobStateScheduled,
		}}})
	}
	if err != nil && ctx.Err() == nil {
		q.logger.Warn("could not queue a summary", "error", err)
	}
}

// work registers the function for a kind of job. River logs failures below the level that we show.
func work[Job river.JobArgs](workers *river.Workers, logger *slog.Logger, do func(context.Context, Job) error) {
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[Job]) error {
		if err := do(ctx, job.Args); err != nil && ctx.Err() == nil {
			logger.Warn("a job failed: "+job.Kind, "error", err)
		}
		return nil
	}))
}

// River's defaults, of 100 ms between fetches and a second between polls, would be on every queued answer's clock.
const fetchCooldown, fetchPoll = time.Millisecond, 100 * time.Millisecond
