package turn

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/errandbot/errand/internal/node"
)

// Chore is background work that is done at start and then at intervals, by one process at a time.
// Run may take any time. Its context ends when the process stops, or may have been taken for dead.
type Chore struct {
	Name  string
	Every time.Duration
	Run   func(context.Context) error
}

type choreJob struct {
	Name string `json:"name"`
}

func (choreJob) Kind() string { return "chore" }

const choreQueue = "chores"

// chores is River's worker for them.
type chores struct {
	river.WorkerDefaults[choreJob]
	// running ends when the process begins to stop, since a chore can go on later from where it was.
	running context.Context
	node    *node.Node
	all     []Chore
	logger  *slog.Logger
	// busy has the names of those that this process is doing, or waiting to do.
	busy sync.Map
}

func (c *chores) register(config *river.Config) {
	river.AddWorker(config.Workers, c)
	// The spare worker clears away the jobs of chores that are still under way.
	config.Queues[choreQueue] = river.QueueConfig{MaxWorkers: len(c.all) + 1, FetchPollInterval: 10 * time.Second}
	for _, chore := range c.all {
		config.PeriodicJobs = append(config.PeriodicJobs, river.NewPeriodicJob(river.PeriodicInterval(chore.Every), func() (river.JobArgs, *river.InsertOpts) {
			return choreJob{chore.Name}, &river.InsertOpts{Queue: choreQueue}
		}, &river.PeriodicJobOpts{RunOnStart: true}))
	}
}

// Timeout implements river.Worker. There is none.
func (*chores) Timeout(*river.Job[choreJob]) time.Duration { return -1 }

// Work implements river.Worker. It takes a lease, because a unique job that died with its process would block the next for an hour.
func (c *chores) Work(_ context.Context, job *river.Job[choreJob]) error {
	name := job.Args.Name
	if _, busy := c.busy.LoadOrStore(name, true); busy {
		return nil
	}
	defer c.busy.Delete(name)
	for _, chore := range c.all {
		if chore.Name != name {
			continue
		}
		if err := c.node.Lead(c.running, "chore "+name, chore.Run); err != nil && c.running.Err() == nil {
			c.logger.Warn("a chore failed: "+name, "error", err)
		}
	}
	return nil
}
