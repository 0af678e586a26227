// Package turn takes a message from its commit to its answer. It owns the
// inbox, the order of turns, their checkpoints, the tool gate and delivery.
//
// A turn is the duty to answer one message; an attempt is one process working
// on it. An attempt can die at any point, so it records what it does in a
// journal, and the next attempt continues from there.
package turn

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/metrics"
	"github.com/errandbot/errand/internal/node"
	"github.com/errandbot/errand/internal/permit"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

// Options are a runner's parts and settings. Unless it says otherwise, each is required.
type Options struct {
	Store    *store.Store
	Node     *node.Node
	Audit    *audit.Log
	Adapters []chat.Adapter
	Tools    *tools.Registry
	Policy   *policy.Policy
	// Models holds DefaultModel and every model that the policy names. It may be empty.
	Models       map[string]llms.Model
	DefaultModel string
	// Persona, if set, replaces the opening of the system prompt.
	Persona       string
	Limits        agent.Limits
	HistoryTokens int
	ApprovalWait  time.Duration
	// RateLimit is the turns that a person may start in a minute; zero for any number.
	RateLimit int
	// MaxTurns bounds the turns in flight on each platform.
	MaxTurns int
	// Location is the time zone of people whose platform does not give one.
	Location *time.Location
	// TerminalUser, if set, is whose terminal schedules fire in this process.
	TerminalUser chat.UserID
	// SignInLink, if set, makes a link to the console for an admin.
	SignInLink func(ctx context.Context, platform chat.Platform, admin chat.Person) (string, error)
	Redactor   redact.Redactor
	Metrics    *metrics.Metrics
	Logger     *slog.Logger
}

// Runner is the chat.Inbox of a process, and works the turns that its adapters can deliver.
type Runner struct {
	Options
	adapters map[chat.Platform]chat.Adapter
	jobs     *river.Client[pgx.Tx]

	// life ends when Stop's patience does; background is the work tied to it.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
	stopUpkeep context.CancelFunc

	mu         sync.Mutex
	running    map[store.Fence]context.CancelCauseFunc
	compacting map[int64]bool
}

var _ chat.Inbox = (*Runner)(nil)

// Start begins working turns, and recovering those of dead processes.
func Start(ctx context.Context, options Options) (*Runner, error) {
	r := &Runner{
		Options:    options,
		adapters:   map[chat.Platform]chat.Adapter{},
		running:    map[store.Fence]context.CancelCauseFunc{},
		compacting: map[int64]bool{},
	}
	queues := map[string]river.QueueConfig{}
	for _, adapter := range options.Adapters {
		r.adapters[adapter.Platform()] = adapter
		queues[r.queueOf(adapter)] = river.QueueConfig{MaxWorkers: options.MaxTurns}
	}
	r.life, r.end = context.WithCancel(context.WithoutCancel(ctx))
	if len(queues) > 0 {
		if err := r.startJobs(queues); err != nil {
			r.end()
			return nil, err
		}
	}
	upkeep, stopUpkeep := context.WithCancel(r.life)
	r.stopUpkeep = stopUpkeep
	r.background.Go(func() { r.keepUp(upkeep) })
	return r, nil
}

func (r *Runner) startJobs(queues map[string]river.QueueConfig) error {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(r.work))
	// An attempt ends by its own limits long before this; River only clears up after dead ones.
	timeout := 2*r.Limits.Time + 2*deliveryPatience
	var err error
	r.jobs, err = river.NewClient(riverpgxv5.New(r.Store.Pool()), &river.Config{
		ID:                          r.Node.ID(),
		Queues:                      queues,
		Workers:                     workers,
		FetchCooldown:               store.FetchCooldown,
		FetchPollInterval:           100 * time.Millisecond,
		JobTimeout:                  timeout,
		RescueStuckJobsAfter:        2 * timeout,
		CompletedJobRetentionPeriod: time.Minute,
		ReindexerSchedule:           river.NeverSchedule(),
		Logger:                      riverLogger(r.Logger),
	})
	if err != nil {
		return err
	}
	return r.jobs.Start(r.life)
}

// queueOf is shared by all replicas for a chat service. Any other adapter's
// answer can only be delivered by the process that took the question.
func (r *Runner) queueOf(adapter chat.Adapter) string {
	if _, shared := adapter.(chat.Service); shared {
		return string(adapter.Platform())
	}
	return r.Node.ID()
}

// Stop takes no more turns, and lets those in flight finish until ctx ends.
// The rest are left for another process to resume.
func (r *Runner) Stop(ctx context.Context) {
	defer r.end()
	defer context.AfterFunc(ctx, r.end)()
	if r.jobs != nil {
		if err := r.jobs.Stop(ctx); err != nil {
			r.Logger.Info("handing over unfinished turns")
			select {
			case <-r.jobs.Stopped():
			case <-time.After(2 * handoverTime):
			}
		}
	}
	r.stopUpkeep()
	r.background.Wait()
}

// work never fails its job: whatever an attempt leaves undone, the reaper finds.
func (r *Runner) work(ctx context.Context, job *river.Job[store.TurnJob]) error {
	r.Metrics.TurnsInFlight.Inc()
	defer r.Metrics.TurnsInFlight.Dec()

	fence := store.Fence{TurnJob: job.Args, Job: job.ID}
	life, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	work, stop := context.WithCancelCause(life)
	defer stop(nil)

	r.mu.Lock()
	r.running[fence] = stop
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		delete(r.running, fence)
		r.mu.Unlock()
	}()

	logger := r.Logger.With("turn", fence.Turn)
	journal := newJournal(life, abort, r, fence)
	defer journal.close()
	var attempt *attempt
	err := journal.persist(func(ctx context.Context) (err error) {
		attempt, err = r.load(ctx, journal, logger)
		return err
	})
	if err == nil {
		err = attempt.run(permit.With(life, journal.confirm), work)
		if errors.Is(context.Cause(life), store.ErrFenced) {
			attempt.withdraw(ctx)
		}
	}
	if err != nil && !errors.Is(err, store.ErrFenced) && ctx.Err() == nil {
		logger.Warn("an attempt ended early; the turn will be resumed", "error", err)
	}
	return nil
}

// inFlight returns the attempts that this process is running.
func (r *Runner) inFlight() (turns, jobs []int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for fence := range r.running {
		turns, jobs = append(turns, fence.Turn), append(jobs, fence.Job)
	}
	return turns, jobs
}

// interrupt stops a turn at once if it runs here. Elsewhere, upkeep does.
func (r *Runner) interrupt(turn int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for fence, stop := range r.running {
		if fence.Turn == turn {
			stop(errStopped)
		}
	}
}
