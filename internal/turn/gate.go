package turn

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

var errUnrecorded = errors.New("the audit log could not be written")

// gate is the only code that runs tools. It runs none before the call's audit
// row is committed, and it records the calls that it does not run, too.
type gate struct {
	attempt      *attempt
	tools        []*tools.Tool
	conversation *conversation

	mu sync.Mutex
	// rows are the audit rows of each call, by its key. A read that a crash
	// interrupted runs again, under a row of its own.
	rows     map[string][]store.Call
	prepared map[string]tools.Invocation
	// waiting is the call that the turn has stopped for, and why.
	waiting    store.Call
	waitReason string
}

func (a *attempt) openGate(prompt *agent.Prompt) (*gate, error) {
	g := &gate{
		attempt:      a,
		tools:        a.availableTools(),
		conversation: &conversation{store: a.Store, thread: a.id.Thread, seq: a.turn.Seq, prompt: prompt},
		rows:         map[string][]store.Call{},
		prepared:     map[string]tools.Invocation{},
	}
	if !a.resumed() {
		return g, nil
	}
	if err := a.journal.commit(store.CloseOrphans(a.id.Turn)); err != nil {
		return g, errors.Join(errUnrecorded, err)
	}
	return g, g.loadRows()
}

func (g *gate) loadRows() error {
	err := g.attempt.journal.persist(func(ctx context.Context) error {
		rows, err := g.attempt.Store.TurnCalls(ctx, g.attempt.id.Turn)
		g.mu.Lock()
		defer g.mu.Unlock()
		clear(g.rows)
		for _, row := range rows {
			key, _, _ := strings.Cut(row.Key, ".")
			g.rows[key] = append(g.rows[key], row)
		}
		return err
	})
	if err != nil {
		return errors.Join(errInternal, err)
	}
	return nil
}

// latest returns a call's newest row, which is zero for a new call, and the number of its rows.
func (g *gate) latest(key string) (store.Call, int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if rows := g.rows[key]; len(rows) > 0 {
		return rows[len(rows)-1], len(rows)
	}
	return store.Call{}, 0
}

// Safe implements agent.Host.
func (g *gate) Safe(call agent.Call) bool {
	ruling := g.rule(call)
	return ruling.refusal == "" && ruling.ask == "" && ruling.Effect == tools.Read
}

// Call implements agent.Host.
func (g *gate) Call(ctx context.Context, call agent.Call) (_ agent.Outcome, err error) {
	defer g.attempt.survivePanic("in the gate", &err)
	row, _ := g.latest(call.Key)
	switch row.Status {
	case "", store.CallWaiting, store.CallApproved, store.CallInterrupted:
		g.attempt.callsOpen.Add(1)
		row, err = g.pass(ctx, call)
		g.mu.Lock()
		g.rows[call.Key] = append(g.rows[call.Key], row)
		g.mu.Unlock()
		if err != nil {
			return agent.Outcome{}, err
		}
		g.attempt.callsOpen.Add(-1)
	}
	call.Outcome = g.outcome(call, row)
	if ctx.Err() == nil { // an abandoned call is no part of the conversation
		g.conversation.add(call)
	}
	return call.Outcome, nil
}

// pass takes a call through the gate, and returns its finished row.
func (g *gate) pass(ctx context.Context, call agent.Call) (store.Call, error) {
	a, ruling := g.attempt, g.rule(call)
	earlier, tries := g.latest(call.Key)
	if earlier.Status == store.CallWaiting {
		return earlier, g.wait(call.Key, ruling.ask)
	}
	if err := context.Cause(ctx); err != nil && ruling.Effect != tools.Read {
		return earlier, err
	}
	row := store.Call{
		Key: fmt.Sprintf("%s.%d", call.Key, tries+1), Model: call.Model, Tool: ruling.name, Effect: string(ruling.Effect),
		Arguments: ruling.arguments, Status: store.CallRunning, DecidedBy: earlier.DecidedBy, DeciderName: earlier.DeciderName,
	}
	approved := earlier.Status == store.CallApproved
	if approved {
		row.Key = earlier.Key
	}

	var writes []store.Write
	switch {
	case ruling.refusal != "":
		row.Status, row.Result = ruling.status, ruling.refusal
		writes = []store.Write{g.open(row), store.CloseCall(a.id.Turn, row, 0)}
	case approved:
		writes = []store.Write{store.StartApproved(a.id.Turn, row.Key)}
	case ruling.ask != "" && earlier.DecidedBy == "":
		row.Status = store.CallWaiting
		writes = []store.Write{g.open(row), store.AwaitApproval(a.id.Turn, row.Key, a.ApprovalWait)}
	default:
		writes = []store.Write{g.open(row)}
	}
	// A read can be asked for again after a crash. Any other call must be found again.
	cargo := theCheckpoint
	if ruling.Effect == tools.Read && row.Status == store.CallRunning {
		cargo = nothingElse
	}
	if err := a.journal.commitWith(cargo, writes...); err != nil {
		return row, errors.Join(errUnrecorded, err)
	}

	switch row.Status {
	case store.CallWaiting:
		if err := g.loadRows(); err != nil { // for the row's ID, which the buttons carry
			return row, err
		}
		return row, g.wait(call.Key, ruling.ask)
	case store.CallRunning:
		return g.run(ctx, call, ruling, row)
	}
	return row, nil
}

func (g *gate) open(row store.Call) store.Write {
	a := g.attempt
	return store.OpenCall(a.id.Turn, a.question, row, a.Audit.Vouch(a.id.Turn, row.Key))
}

func (g *gate) wait(key, reason string) error {
	g.waiting, _ = g.latest(key)
	g.waitReason = reason
	return errWaiting
}

// run runs a call whose row is committed, and commits its result.
func (g *gate) run(ctx context.Context, call agent.Call, ruling ruling, row store.Call) (store.Call, error) {
	a := g.attempt
	if err := a.journal.confirm(); err != nil {
		return row, errors.Join(errUnrecorded, err)
	}
	task := a.progress.startTask(ruling.Title)
	start := time.Now()
	cargo := theCheckpoint
	invoke := func(ctx context.Context) error {
		result, err := g.invoke(ctx, call, ruling)
		row.Status, row.Result = g.report(ctx, ruling, result, err)
		if err == nil {
			a.checkpoint.setExtras(call.Key, g.redacted(result))
		}
		if len(result.Quotes) > 0 {
			a.journal.later(store.MarkQuoted(a.id.Turn, result.Quotes))
			cargo = everything
		}
		return err
	}

	var err error
	if ruling.Effect == tools.Local {
		// The change and its record commit together, so a crash leaves both or neither.
		err = a.journal.abortIfLost(a.Store.InTx(a.journal.life, func(ctx context.Context) error {
			_ = a.Store.InTx(ctx, invoke) // its error is in the row, and its changes are undone
			return a.Store.Commit(ctx, a.journal.fence, store.CloseCall(a.id.Turn, row, time.Since(start)))
		}))
	} else {
		_ = invoke(ctx) // its error is in the row
		err = a.journal.commitWith(cargo, store.CloseCall(a.id.Turn, row, time.Since(start)))
	}
	if err != nil {
		if row.Status = store.CallInterrupted; ruling.Effect == tools.Write {
			row.Status = store.CallUnknown // as the audit log will have it
		}
		return row, errors.Join(errInternal, err)
	}

	a.Metrics.ToolCalls.WithLabelValues(row.Tool, string(row.Status)).Observe(time.Since(start).Seconds())
	state := chat.TaskFailed
	if row.Status == store.CallOK {
		state = chat.TaskDone
	}
	a.progress.endTask(task, state)
	return row, nil
}

// invoke holds a tool to its time limit, even one that ignores its context, and
// keeps a panic to the one call.
func (g *gate) invoke(ctx context.Context, call agent.Call, ruling ruling) (tools.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, ruling.tool.Timeout, timeoutError(ruling.tool.Timeout))
	defer cancel()
	type answer struct {
		result tools.Result
		err    error
	}
	done := make(chan answer, 1)
	go func() {
		var got answer
		defer func() { done <- got }()
		defer g.attempt.survivePanic("running "+ruling.name, &got.err)
		got.result, got.err = ruling.Run(ctx, g.callInfo(call))
	}()

	select {
	case answer := <-done:
		if answer.err != nil && errors.Is(answer.err, ctx.Err()) {
			answer.err = context.Cause(ctx)
		}
		return answer.result, answer.err
	case <-ctx.Done():
	}
	// A tool that heeds its context may have more to say, and one in a transaction must let go of it.
	grace := time.After(200 * time.Millisecond)
	if ruling.Effect == tools.Local {
		grace = nil
	}
	select {
	case answer := <-done:
		if answer.err == nil || !errors.Is(answer.err, ctx.Err()) {
			return answer.result, answer.err
		}
	case <-grace:
	}
	return tools.Result{}, context.Cause(ctx)
}

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf("the tool did not finish within %v", time.Duration(e))
}

func (g *gate) callInfo(call agent.Call) tools.Call {
	question := g.attempt.question
	return tools.Call{
		Message:      question,
		Now:          time.Now().In(question.Author.Location(g.attempt.Location)),
		Key:          deliveryKey("call", question) + "-" + call.Key,
		Conversation: g.conversation,
	}
}
