package turn

import (
	"context"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"golang.org/x/sync/semaphore"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/accounts"
	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/command"
	"github.com/errandbot/errand/internal/gate"
	"github.com/errandbot/errand/internal/health"
	"github.com/errandbot/errand/internal/logonce"
	"github.com/errandbot/errand/internal/memory"
	"github.com/errandbot/errand/internal/metrics"
	"github.com/errandbot/errand/internal/node"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/recheck"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/reply"
	"github.com/errandbot/errand/internal/skill"
	"github.com/errandbot/errand/internal/spend"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/thread"
	"github.com/errandbot/errand/internal/tracing"
	"github.com/errandbot/errand/internal/trigger"
	"github.com/errandbot/errand/internal/turn/journal"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/tools"
)

// Options are what Start deals out to the engine's parts. Unless it says otherwise, each is required.
type Options struct {
	Store *store.Store
	Node  *node.Node
	Audit *audit.Log
	// Services are the hosted adapters, and Local the others.
	Services []chat.Service
	Local    []chat.Adapter
	Tools    *tools.Registry
	Policy   *policy.Policy
	// Model returns the model for a channel's settings, or nil if none is connected.
	Model func(policy.Channel) *models.Model
	// ToolChoice is the models' setting of that name.
	ToolChoice string
	// Transcriber, if set, hears the audio that a platform has no transcript of.
	Transcriber *models.Transcriber
	// Persona, if set, is added to the system prompt.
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
	// SignInLink, if set, makes a link to the console for an admin.
	SignInLink func(ctx context.Context, room chat.Room, admin chat.Person) (string, error)
	Skills     skill.Library
	// ModelHealth, if set, is told how requests to models go.
	ModelHealth *health.Models
	// Accounts keeps the sign-ins that tools act through.
	Accounts *accounts.Keeper
	// Triggers run on the services that this process has.
	Triggers trigger.Set
	// Chores are shared among the processes that have any.
	Chores []Chore
	// Tracer is nil if no traces are exported.
	Tracer   *tracing.Tracer
	Redactor redact.Redactor
	Metrics  *metrics.Metrics
	Logger   *slog.Logger
}

// Engine takes a process's messages, and works the turns that its adapters can deliver.
type Engine struct {
	chat.Inbox
	// Accept takes the events of webhooks.
	Accept trigger.Accept
	claims *claims
	queue  *queue
	upkeep *upkeep
	// endUpkeep stops the loops, and endAttempts whatever is still running.
	endUpkeep, endAttempts context.CancelFunc
}

// Start begins working turns, and recovering those of dead processes.
func Start(ctx context.Context, o Options) (_ *Engine, err error) {
	e, r, in := assemble(o)
	e.claims.ctx, e.endAttempts = context.WithCancel(context.WithoutCancel(ctx))
	ctx, e.endUpkeep = context.WithCancel(e.claims.ctx)

	// Half of the bound is kept for River, so that new turns cannot starve those that had to wait.
	workers := river.QueueConfig{MaxWorkers: o.MaxTurns - o.MaxTurns/2}
	config := riverConfig(o, e.claims, r.responder)
	if len(o.Chores) > 0 {
		(&chores{running: ctx, node: o.Node, all: o.Chores, logger: config.Logger}).register(config)
	}
	if len(o.Local) > 0 {
		config.Queues[o.Node.ID()] = workers
	}
	if e.queue.jobs, err = river.NewClient(riverpgxv5.New(o.Store.Pool()), config); err == nil {
		err = e.queue.jobs.Start(e.claims.ctx)
	}
	if err != nil {
		e.endAttempts()
		return nil, err
	}

	if len(o.Local) > 0 {
		e.upkeep.repeat(ctx, "lost jobs", e.upkeep.reoffer(o.Node.ID()))
	}
	e.upkeep.repeat(ctx, "stops", e.upkeep.relayStops)
	e.upkeep.repeat(ctx, "recovery", e.upkeep.recover)
	e.upkeep.repeat(ctx, "waits", in.waits.settle)
	e.upkeep.repeat(ctx, "postponed turns", in.triggers.retry)
	for _, p := range in.platforms {
		if p.Traits().Schedules {
			e.upkeep.repeat(ctx, "schedules", func(ctx context.Context) error { return r.schedules.fireDue(ctx, p, time.Now()) })
		}
		if len(in.triggers.on(p.Platform())) > 0 {
			e.upkeep.repeat(ctx, "triggers", in.triggers.firing(p))
		}
		if p.Traits().Hosted {
			e.upkeep.running.Go(func() { e.join(ctx, p, workers) })
		}
	}
	return e, nil
}

// join works a service's queue and its unchecked threads, once the service has said who the bot is there.
func (e *Engine) join(ctx context.Context, p platform, workers river.QueueConfig) {
	var name string
	err := clock.Backoff{Next: 100 * time.Millisecond, Limit: 10 * time.Second}.Retry(ctx, func() (err error) {
		name, err = p.queueName(ctx, e.queue.node)
		return err
	}, func(error) bool { return true }) // the service itself reports why it cannot start
	if err != nil {
		return
	}
	if err := e.queue.jobs.Queues().Add(name, workers); err != nil {
		e.upkeep.logger.Error("cannot work a queue", "queue", name, "error", err)
	}
	e.upkeep.repeat(ctx, "lost jobs", e.upkeep.reoffer(name))
	p.checker.Work(ctx, name)
}

func assemble(o Options) (*Engine, *runner, *inbox) {
	all, free, in := platforms{}, map[chat.Platform]int{}, new(inbox)
	for _, service := range o.Services {
		checker := &recheck.Checker{Store: o.Store, Service: service, Inbox: in, Redactor: o.Redactor, Logger: logonce.New(o.Logger)}
		all[service.Platform()], free[service.Platform()] = platform{service, service, checker}, o.MaxTurns/2
	}
	for _, adapter := range o.Local {
		all[adapter.Platform()], free[adapter.Platform()] = platform{Adapter: adapter}, o.MaxTurns/2
	}
	scribe := thread.Scribe{Policy: o.Policy, Redactor: o.Redactor, Location: o.Location}
	rights := thread.Rights{Store: o.Store, Policy: o.Policy, Tools: o.Tools}
	q := &queue{store: o.Store, node: o.Node.ID(), logger: logonce.New(o.Logger)}
	cs := &claims{
		store: o.Store, node: o.Node.ID(), loading: store.Loading{Recent: o.RateLimit, Entries: thread.MaxEntries(o.HistoryTokens)},
		inFlight: o.Metrics.TurnsInFlight, suspects: semaphore.NewWeighted(suspectsAtOnce), held: map[*claim]bool{}, free: free,
	}
	desk := help{store: o.Store, policy: o.Policy}
	*in = inbox{
		store: o.Store, audit: o.Audit, policy: o.Policy, scribe: scribe, platforms: all, claims: cs, queue: q, help: desk,
		triggers: triggers{set: o.Triggers, store: o.Store, inbox: in, logger: logonce.New(o.Logger)},
		waits:    waits{store: o.Store, platforms: all, queue: q, accounts: o.Accounts, logger: o.Logger},
	}
	r := &runner{
		store: o.Store, node: o.Node, platforms: all, queue: q, waits: in.waits, redactor: o.Redactor, metrics: o.Metrics, tracer: o.Tracer, logger: o.Logger,
		help: desk, admission: admission{policy: o.Policy, scribe: scribe, help: desk, rateLimit: o.RateLimit},
		schedules: schedules{store: o.Store, audit: o.Audit, inbox: in}, triggers: in.triggers,
		responder: responder{
			policy: o.Policy, scribe: scribe, help: desk, model: o.Model, persona: o.Persona, limits: o.Limits, historyTokens: o.HistoryTokens,
			meters:   spend.Meters{Store: o.Store, Policy: o.Policy, Metrics: o.Metrics, Health: o.ModelHealth, Redactor: o.Redactor},
			commands: command.Commands{Store: o.Store, Policy: o.Policy, SignInLink: o.SignInLink, Accounts: o.Accounts},
			reader: thread.Reader{
				Rights: rights, Skills: o.Skills, Location: o.Location, Logger: o.Logger, Summaries: thread.Summaries{Store: o.Store, Redactor: o.Redactor, Location: o.Location},
			},
			files: thread.Files{Store: o.Store, Memory: memory.NewBudget(), Redactor: o.Redactor, Logger: o.Logger}, transcriber: o.Transcriber,
			keeper: &gate.Keeper{
				Tools: o.Tools, Policy: o.Policy, Rights: rights, Store: o.Store, Vouch: o.Audit.Vouch, ApprovalWait: o.ApprovalWait,
				ToolChoice: o.ToolChoice, Location: o.Location, Redactor: o.Redactor, Metrics: o.Metrics, Logger: o.Logger,
			},
		},
	}
	cs.run = r.run
	u := &upkeep{store: o.Store, node: o.Node, claims: cs, queue: q, metrics: o.Metrics, logger: o.Logger}
	return &Engine{Inbox: in, Accept: in.triggers.accept, claims: cs, queue: q, upkeep: u}, r, in
}

func riverConfig(o Options, cs *claims, r responder) *river.Config {
	// An attempt ends by its own limits before this; River only clears up after dead ones.
	timeout := o.Limits.Time + 3*reply.Patience
	logger := logonce.New(o.Logger)
	config := &river.Config{
		ID: o.Node.ID(), Queues: map[string]river.QueueConfig{}, Workers: river.NewWorkers(), MaxAttempts: 1,
		FetchCooldown: fetchCooldown, FetchPollInterval: fetchPoll, JobTimeout: timeout, RescueStuckJobsAfter: timeout + time.Hour,
		CompletedJobRetentionPeriod: time.Minute, ReindexerSchedule: river.NeverSchedule(), Logger: logger,
		// Only the leader starts periodic jobs, so a process that has none must not lead.
		LeaderElectionDisabled: len(o.Chores) == 0,
	}
	work(config.Workers, logger, cs.resume)
	work(config.Workers, logger, r.compact)
	return config
}

// Stop takes no more turns, and lets those in flight finish until ctx ends. It
// hands the rest over to other processes, and none counts as a crash.
func (e *Engine) Stop(ctx context.Context) {
	defer e.endAttempts()
	e.endUpkeep()
	e.upkeep.running.Wait()
	e.claims.locked(func() { e.claims.stopping = true })

	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if e.queue.jobs.Stop(ctx) != nil {
			<-e.queue.jobs.Stopped()
		}
		e.claims.direct.Wait()
	}()
	select {
	case <-ended:
	case <-ctx.Done():
		e.upkeep.logger.Info("handing over unfinished turns")
		e.endAttempts()
		select {
		case <-ended:
		case <-time.After(2 * journal.CloseTime): // an adapter may be stuck
		}
	}

	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), journal.CloseTime)
	defer cancel()
	threads, _ := e.queue.store.HandOver(closing, e.queue.node) // failing that, they are recovered as after a crash
	e.queue.wake(closing, threads...)
	// Nobody else reads this node's queue, and a process that never leads would leave its finished jobs for ever.
	_, _ = e.queue.jobs.JobDeleteMany(closing, river.NewJobDeleteManyParams().Queues(e.queue.node).First(10_000))
}
