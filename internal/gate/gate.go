// Package gate is the only code that runs tools. It rules on each call, commits
// the call's audit row, and only then runs it. It records the calls that it does not run, too.
package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/metrics"
	"github.com/errandbot/errand/internal/panics"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/internal/thread"
	"github.com/errandbot/errand/internal/turn/journal"
	"github.com/errandbot/errand/tools"
)

// ErrUnrecorded is wrapped when a call was not made because it could not be recorded.
var ErrUnrecorded = errors.New("the audit log could not be written")

// Keeper opens a gate for each attempt.
type Keeper struct {
	Tools  *tools.Registry
	Policy *policy.Policy
	Rights thread.Rights
	Store  *store.Store
	// Vouch proves to the sealer that a call's row is ours.
	Vouch        func(turn int64, key string) []byte
	ApprovalWait time.Duration
	// ToolChoice may name a tool that the model must call first, which is then always loaded.
	ToolChoice string
	// Location is the time zone of people whose platform does not give one.
	Location *time.Location
	Redactor redact.Redactor
	Metrics  *metrics.Metrics
	Logger   *slog.Logger
}

// Gate is the agent.Host of one attempt.
type Gate struct {
	chat.Progress
	// View is what the model was shown. Set it before the first call.
	View *thread.View
	// Start is when the turn's work would have begun had it never paused.
	Start time.Time

	keeper   *Keeper
	turn     *store.Turn
	question chat.Question
	journal  *journal.Journal
	// earlierLoads is nil until Offer needs it.
	earlierLoads *[]store.Load

	loadAccounts sync.Once
	accounts     store.AccountUse
	// prepared has the invocation of each call, by its key.
	prepared sync.Map

	mu    sync.Mutex
	saved checkpoint
	// rows are the turn's audit rows, oldest first. A read that a crash interrupted runs again, under a row of its own.
	rows []store.Call
}

// Open picks up where earlier attempts left off. The gate can tell what they did even if it comes with an error.
func (k *Keeper) Open(turn *store.Turn, q chat.Question, j *journal.Journal, progress chat.Progress) (g *Gate, err error) {
	g = &Gate{
		Progress: progress, keeper: k, turn: turn, question: q, journal: j,
		saved: checkpoint{Results: map[string]kept{}},
	}
	if turn.Checkpoint != nil {
		err = json.Unmarshal(turn.Checkpoint, &g.saved)
	}
	if g.Start = time.Now().Add(-g.saved.Worked); err != nil || !turn.Resumed {
		return g, err
	}
	if err := j.Commit(interrupt(turn.ID, store.CallRunning)); err != nil {
		return g, errors.Join(ErrUnrecorded, err)
	}
	return g, g.loadRows()
}

// CloseAll closes whatever a turn leaves open when it ends, waits included.
func CloseAll(turn int64) store.Statement {
	return interrupt(turn, store.CallRunning, store.CallWaiting, store.CallApproved)
}

func interrupt(turn int64, statuses ...store.CallStatus) store.Statement {
	return store.InterruptCalls(turn, statuses, "The bot was interrupted during this call: "+tools.ErrOutcomeUnknown.Error()+".", interrupted)
}

func (g *Gate) loadRows() error {
	rows, err := journal.Read(g.journal, func(ctx context.Context) ([]store.Call, error) { return g.keeper.Store.TurnCalls(ctx, g.turn.ID) })
	g.mu.Lock()
	defer g.mu.Unlock()
	g.rows = rows
	return err
}

// Safe implements agent.Host.
func (g *Gate) Safe(call agent.Call) bool {
	r := g.examine(call)
	return r.effect == tools.Read && rule(r.facts).status == store.CallRunning
}

// Call implements agent.Host.
func (g *Gate) Call(ctx context.Context, call agent.Call) (_ agent.Outcome, err error) {
	defer panics.Catch(g.keeper.Logger, "passing the gate", &err)
	if earlier := g.Record(call.Key).Row; slices.Contains([]store.CallStatus{"", store.CallWaiting, store.CallApproved, store.CallInterrupted}, earlier.Status) {
		if err := g.pass(ctx, g.examine(call), earlier); err != nil {
			return agent.Outcome{}, err
		}
	}
	call.Outcome = g.outcome(call.Key)
	if name := g.Record(call.Key).Result.Image; name != "" && !call.Failed {
		if pictures, err := g.View.For(call).Pictures(ctx, name); err == nil {
			call.Image = &agent.File{Name: name, Pictures: pictures}
		}
	}
	if ctx.Err() == nil { // an abandoned call is no part of the conversation
		g.View.Add(call)
	}
	return call.Outcome, nil
}

// request is a call with all that the gate has found out about it.
type request struct {
	facts
	key, model string
	// arguments are as the audit log records them.
	arguments  string
	spec       tools.Spec
	invocation tools.Invocation
	call       tools.Call
	view       *thread.CallView
	// seen has the restrictions of all that the model had read, and so of the arguments.
	seen chat.Provenance
}

func (g *Gate) examine(call agent.Call) *request {
	clean, q, view := g.keeper.Redactor.String, g.question, g.View.For(call)
	r := &request{
		key: call.Key, model: call.Model, arguments: textutil.Shorten(clean(call.Arguments), tools.MaxArgumentBytes), view: view, seen: view.Seen(),
		facts: facts{
			asked: q.Message, kind: q.Kind, tool: textutil.Shorten(clean(call.Name), 100), rule: g.keeper.Policy.Tool(q.Message, call.Name),
			overLimit: call.Refusal, holdsSecret: g.keeper.Redactor.Finds(call.Arguments),
			afterOutsideContent: call.Model != "" && view.HoldsOutside(), // a command is the person's own wish
		},
		call: tools.Call{
			Question: q, Now: time.Now().In(q.Author.Location(g.keeper.Location)), Key: q.Key("call") + "-" + call.Key,
			Conversation: view, Store: g.keeper.Store, Loadable: func() []*tools.Tool { return g.menu().loadable },
		},
	}
	r.call.AfterOutsideContent, r.call.AfterOthers, r.call.Skills = r.afterOutsideContent, call.Model != "" && view.HoldsOthers(), view.Skills()
	tool := g.find(call.Name)
	if tool == nil {
		r.offered = g.menu().standing()
		return r
	}
	var err error
	r.spec, r.effect, r.account = tool.Spec, tool.Effect, g.accountFacts(tool.Account)
	r.afterRestrictedResult = call.Model != "" && g.keeper.Rights.Restricted(r.seen)
	r.byModel, r.askersOwn = call.Model != "", tool.AskersOwn
	if r.rule.Verdict != policy.Deny { // even a call that never runs is only for those who may use its tool
		r.seen = r.seen.DerivedFrom(chat.Provenance{Tools: []string{r.tool}, Personal: tool.Account.Personal, Confidential: tool.Account.Personal})
	}
	// A call is examined more than once, and checking its arguments is the costly part.
	if known, ok := g.prepared.Load(call.Key); ok {
		r.invocation = known.(tools.Invocation)
	} else if r.invocation, err = tool.Prepare(call.Arguments); err == nil {
		g.prepared.Store(call.Key, r.invocation)
	} else {
		r.badArguments = textutil.Shorten(clean(err.Error()), 2000)
		return r
	}
	// Escapes in the JSON can spell a secret that only shows once decoded.
	decoded := string(r.invocation.Arguments)
	r.effect, r.arguments, r.caution, r.harmless = r.invocation.Effect, clean(decoded), r.invocation.NeedsApproval(r.call), r.invocation.Harmless
	r.holdsSecret = r.holdsSecret || g.keeper.Redactor.Finds(decoded)
	g.mu.Lock()
	defer g.mu.Unlock()
	r.seen = r.seen.DerivedFrom(g.saved.Results[call.Key].Provenance) // an earlier attempt may have seen more
	r.repeats = slices.ContainsFunc(g.rows, func(row store.Call) bool {
		return row.Status == store.CallUnknown && row.Tool == r.tool && row.Arguments == r.arguments
	})
	r.account.declined = r.account.Personal && slices.ContainsFunc(g.rows, func(row store.Call) bool {
		return row.Account == r.accountName() && (row.Status == store.CallDenied || row.Status == store.CallExpired)
	})
	return r
}

// pass takes a call through the gate: rule, record, run.
func (g *Gate) pass(ctx context.Context, r *request, earlier store.Call) error {
	ruling := rule(r.facts)
	if err := context.Cause(ctx); err != nil && r.effect != tools.Read {
		return err
	}
	if ruling.wait == store.ForApproval && earlier.Decider != "" {
		ruling.status = store.CallRunning
	}
	if earlier.Status != store.CallWaiting {
		switch row, err := g.record(r, ruling, earlier); {
		case err != nil:
			return errors.Join(ErrUnrecorded, err)
		case row.Status == store.CallRunning:
			return g.run(ctx, r, row)
		case row.Status != store.CallWaiting:
			return nil
		}
	}
	if ruling.wait == "" && r.account.Personal { // its server had turned it away
		ruling = signIn(r.facts)
	}
	return g.park(r, ruling)
}

// record commits a call's row, as the ruling has it.
func (g *Gate) record(r *request, ruling ruling, earlier store.Call) (store.Call, error) {
	row := store.Call{
		Turn: g.turn.ID, Key: earlier.Key, Model: r.model, Tool: r.tool, Effect: string(r.effect), Arguments: r.arguments,
		Account: r.accountName(), Direct: r.seen.Confidential, Status: store.CallRunning, Decider: earlier.Decider, DeciderName: earlier.DeciderName,
	}
	if earlier.Status != store.CallApproved {
		_, suffix, _ := strings.Cut(earlier.Key, ".")
		tries, _ := strconv.Atoi(suffix) // none for a new call
		row.Key = fmt.Sprint(r.key, ".", tries+1)
	}
	if row.Voucher = g.keeper.Vouch(row.Turn, row.Key); ruling.status == store.CallWaiting {
		row.Status = store.CallWaiting
	}
	writes := []store.Statement{store.OpenCall(r.asked, row)}
	switch row.Status = ruling.status; row.Status {
	case store.CallRunning:
	case store.CallWaiting:
		writes = append(writes, g.beginWait(row, ruling))
	default:
		row.Result = ruling.reason
		writes = append(writes, store.CloseCall(row))
	}
	g.change(func() { g.saved.Results[r.key] = kept{Result: tools.Result{Provenance: r.seen}} })

	// A read can be asked for again after a crash. Any other call needs its checkpoint, so that a resumed turn reuses its key and does not repeat it.
	commit := g.journal.CommitWithCheckpoint
	if r.effect == tools.Read && row.Status == store.CallRunning {
		commit = g.journal.Commit
	}
	err := commit(writes...)
	if err == nil {
		g.addRow(row)
	}
	return row, err
}

func (g *Gate) addRow(row store.Call) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.rows = append(g.rows, row)
}
