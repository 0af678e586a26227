package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/internal/panics"
	"github.com/errandbot/errand/internal/source"
	"github.com/errandbot/errand/internal/stack"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/internal/tracing"
	"github.com/errandbot/errand/tools"
)

const (
	interrupted = "The call was interrupted, and had no effect."
	overtaken   = "A message that this call read has been changed or deleted, so its result was dropped. Call it again."
)

// execution is a call that is being run, with what has come of it so far.
type execution struct {
	*request
	row   store.Call
	start time.Time
	// unready is why it could not get its memory, if so.
	unready error
	result  kept
	whole   source.Source
}

// run runs a call whose row is committed, and commits its result.
func (g *Gate) run(ctx context.Context, r *request, row store.Call) (err error) {
	if err := g.journal.Confirm(); err != nil {
		return errors.Join(ErrUnrecorded, err)
	}
	e := &execution{request: r, row: row}
	if r.spec.Memory > 0 {
		var release func()
		if release, e.unready = r.view.Reserve(ctx, r.spec.Memory); e.unready == nil {
			defer release()
		}
	}
	endTask := g.StartTask(g.keeper.Redactor.String(r.invocation.Title))
	defer func() { endTask(e.row.Status == store.CallOK) }()

	if e.start = time.Now(); r.effect == tools.Local {
		err = g.runLocal(ctx, e)
	} else if failure := g.execute(ctx, e, g.keeper.Store); errors.Is(failure, tools.ErrSignIn) && r.account.Personal && g.question.Traits.Hosted {
		return g.awaitSignIn(r, e.row)
	} else {
		err = g.commit(e) // any other failure is in the row
	}
	if errors.Is(err, store.ErrOvertaken) {
		if e.row.Status, e.row.Result = store.CallError, overtaken; r.effect == tools.Local {
			e.row.Status, e.row.Result = store.CallInterrupted, interrupted
		}
		err = g.journal.Commit(store.CloseCall(e.row))
	}
	if err != nil {
		if e.row.Status, e.row.Result = store.CallInterrupted, interrupted; r.effect == tools.Write {
			e.row.Status = store.CallUnknown // as the audit log will have it
		}
	}
	g.addRow(e.row)
	tracing.ToolCall(ctx, e.row, e.start)
	g.keeper.Metrics.ToolCalls.WithLabelValues(e.row.Tool, string(e.row.Status)).Observe(time.Since(e.start).Seconds())
	return err
}

// execute invokes the tool, and puts its result or its error in the row.
func (g *Gate) execute(ctx context.Context, e *execution, st *store.Store) (err error) {
	if e.call.Store, err = st, e.unready; err == nil {
		e.row.Result, e.result, e.whole, err = g.obtain(ctx, e.request)
	}
	if e.row.Status = store.CallOK; err != nil {
		e.row.Status, e.row.Result = g.report(ctx, e.effect, err)
	}
	e.row.DurationMS = store.Milliseconds(time.Since(e.start))
	return err
}

// runLocal commits a change together with its record and its notice, so a crash leaves all or none.
func (g *Gate) runLocal(ctx context.Context, e *execution) error {
	return g.journal.InTx(func(tx *store.Store) []store.Statement {
		// Its error is in the row, and its changes are undone.
		_ = tx.InTx(context.WithoutCancel(ctx), func(tx *store.Store) error { return g.execute(ctx, e, tx) })
		g.change(func() {
			known := g.saved.Results[e.key]
			known.Notice = e.result.Notice
			g.saved.Results[e.key] = known
		})
		return []store.Statement{store.UnlessStopped(e.row.Turn), g.saveCheckpoint(), store.CloseCall(e.row)}
	})
}

// commit stores the result of a read or a write.
func (g *Gate) commit(e *execution) error {
	quotes, writes := g.keep(e.request, e.row, e.result, e.whole)
	if writes = append(writes, store.CloseCall(e.row)); e.effect == tools.Read && len(quotes)+len(e.result.Files) == 0 {
		g.journal.StartCommit(writes...) // meanwhile, the model can read the result
		return nil
	}
	return g.journal.CommitWithCheckpoint(append(quotes, writes...)...)
}

// obtain invokes a tool, and returns its result as the audit log, a checkpoint and the thread's sources have it.
func (g *Gate) obtain(ctx context.Context, r *request) (logged string, result kept, whole source.Source, err error) {
	returned, err := g.invoke(ctx, r)
	if err != nil {
		return "", result, whole, err
	}
	saved, renamed, err := g.nameFiles(r, returned.Files)
	if err != nil { // the call itself has taken effect
		returned.Files, returned.Cut = nil, strings.TrimSpace(returned.Cut+" Its files are not posted: "+err.Error()+".")
	}
	logged, result, whole = g.present(r, returned)
	result.Saved = saved
	return cmp.Or(logged, "(no output)") + renamed + manifest(saved), result, whole, nil
}

// keep puts a result in the checkpoint with its whole provenance, and returns what must commit with it.
// The writes of quotes fail if a quoted message has been changed meanwhile.
func (g *Gate) keep(r *request, row store.Call, result kept, whole source.Source) (quotes, writes []store.Statement) {
	read, copied := r.view.Quotes()
	own := result.Provenance
	read = append(read, own.Quotes...)
	result.Text, result.Tables, result.Provenance = "", nil, r.seen.DerivedFrom(r.view.Seen()).DerivedFrom(own)
	// Named approvers let this one call through, and nobody else's.
	result.Provenance.Personal = result.Provenance.Personal || r.spec.Personal || row.Decider != "" && len(r.rule.Approvers) > 0
	result.Provenance.Outside, result.Provenance.Quotes = r.spec.Outside || own.Outside, slices.Concat(read, copied)
	for i, cited := range result.Sources {
		result.Sources[i] = tools.Source{Title: g.keeper.Redactor.String(cited.Title), URL: g.keeper.Redactor.String(cited.URL)}
	}
	for i, file := range result.Files {
		writes = append(writes, store.SaveFile(g.turn.ID, store.Result{Name: result.Saved[i].Name, Tool: r.tool, Provenance: result.Provenance}, file.Data))
	}
	result.Files = nil
	g.change(func() { g.saved.Results[r.key] = result })
	if len(read) > 0 {
		quotes = append(quotes, store.SaveQuotes(row, read, time.Time{}))
	}
	if len(copied) > 0 {
		quotes = append(quotes, store.SaveQuotes(row, copied, g.turn.Claimed))
	}
	if whole.Name != "" {
		writes = append(writes, g.saveWhole(r, result, whole))
	}
	return quotes, writes
}

var errTimeout = errors.New("the tool did not finish")

// invoke holds a tool to its time limit, even one that ignores its context, and
// keeps a panic to the one call.
func (g *Gate) invoke(ctx context.Context, r *request) (tools.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.spec.Timeout, fmt.Errorf("%w within %v", errTimeout, r.spec.Timeout))
	defer cancel()
	var result tools.Result
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		stack.Grow()
		defer panics.Catch(g.keeper.Logger, "running "+r.tool, &err)
		result, err = r.invocation.Run(ctx, r.call)
	}()

	select {
	case <-done:
	case <-ctx.Done():
		// A tool that heeds its context may have more to say, and one in a transaction must let go of it.
		grace := time.After(200 * time.Millisecond)
		if r.effect == tools.Local {
			grace = nil
		}
		select {
		case <-done:
		case <-grace:
			return tools.Result{}, context.Cause(ctx)
		}
	}
	if err != nil && errors.Is(err, ctx.Err()) {
		return result, context.Cause(ctx)
	}
	return result, err
}

// report turns a tool's error into a status and a text that is safe to keep.
func (g *Gate) report(ctx context.Context, effect tools.Effect, err error) (status store.CallStatus, text string) {
	switch status = store.CallError; {
	case effect == tools.Write && errors.Is(err, tools.ErrOutcomeUnknown):
		status, text = store.CallUnknown, err.Error()
	case effect == tools.Write && (errors.Is(err, errTimeout) || ctx.Err() != nil || errors.Is(err, panics.Err)):
		status, text = store.CallUnknown, fmt.Sprintf("%v: %v", err, tools.ErrOutcomeUnknown)
	case ctx.Err() != nil:
		status, text = store.CallInterrupted, interrupted
	default:
		text = err.Error()
	}
	if text = g.keeper.Redactor.String(text); len(text) > tools.DefaultShownBytes {
		text = textutil.Shorten(text, tools.DefaultShownBytes) + fmt.Sprintf("\n(Cut: the error was %d bytes long.)", len(text))
	}
	return status, text
}
