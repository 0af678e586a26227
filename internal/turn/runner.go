// Package turn takes a message from its commit to its answer. It owns the
// inbox, the order of turns, their checkpoints, the tool gate and delivery.
//
// A turn is the duty to answer one message; an attempt is one process working
// on it. An attempt can die at any point, so it records what it does in a
// journal, and the next attempt continues from there.
package turn

import (
	"context"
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
	begun      sync.WaitGroup
	stopUpkeep context.CancelFunc
	// suspects are what the reaper found in its last round. Only it uses them.
	suspects []store.Stalled

	mu         sync.Mutex
	running    map[store.Fence]context.CancelCauseFunc
	compacting map[int64]bool
	// room counts the turns of each queue that may still begin at once; it is nil once stopping.
	room map[string]int
}

var _ chat.Inbox = (*Runner)(nil)

// Start begins working turns, and recovering those of dead processes.
func Start(ctx context.Context, options Options) (*Runner, error) {
	r := &Runner{
		Options:    options,
		adapters:   map[chat.Platform]chat.Adapter{},
		running:    map[store.Fence]context.CancelCauseFunc{},
		compacting: map[int64]bool{},
		room:       map[string]int{},
	}
	queues := map[string]river.QueueConfig{}
	for _, adapter := range options.Adapters {
		r.adapters[adapter.Platform()] = adapter
		// Half of the bound is kept for River, so that new turns cannot starve those that had to wait.
		queue := r.queueOf(adapter)
		r.room[queue] = options.MaxTurns / 2
		queues[queue] = river.QueueConfig{MaxWorkers: options.MaxTurns - r.room[queue]}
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
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[store.TurnJob]) error {
		r.work(ctx, store.Fence{TurnJob: job.Args, Job: job.ID}, time.Now(), nil) // loading checks the fence
		return nil                                                                // whatever an attempt leaves undone, the reaper finds
	}))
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
	r.mu.Lock()
	r.room = nil
	r.mu.Unlock()

	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if r.jobs != nil && r.jobs.Stop(ctx) != nil {
			<-r.jobs.Stopped()
		}
		r.begun.Wait()
	}()
	select {
	case <-ended:
	case <-ctx.Done():
		r.Logger.Info("handing over unfinished turns")
		select {
		case <-ended:
		case <-time.After(2 * handoverTime):
		}
	}
	r.stopUpkeep()
	r.background.Wait()
}
