package turn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/command"
	"github.com/errandbot/errand/internal/gate"
	"github.com/errandbot/errand/internal/helpdesk"
	"github.com/errandbot/errand/internal/panics"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/reply"
	"github.com/errandbot/errand/internal/spend"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/thread"
	"github.com/errandbot/errand/internal/tracing"
	"github.com/errandbot/errand/internal/turn/journal"
	"github.com/errandbot/errand/models"
)

// responder works out what a turn says.
type responder struct {
	policy *policy.Policy
	scribe thread.Scribe
	reader thread.Reader
	// files has what all turns share.
	files       thread.Files
	keeper      *gate.Keeper
	transcriber *models.Transcriber
	commands    command.Commands
	help        help
	meters      spend.Meters
	model       func(policy.Channel) *models.Model
	persona     string
	limits      agent.Limits
	// historyTokens is how much of a thread the model is shown.
	historyTokens int
}

// respond has something to say whatever goes wrong. Given a refusal, it says that, and what earlier attempts did.
func (r responder) respond(ctx context.Context, a *attempt, answer *reply.Reply, refusal error) (end reply.Ending) {
	var panicked error
	defer func() {
		if panicked != nil {
			end = answer.Fail(panicked)
		}
	}()
	defer panics.Catch(a.logger, "working on a turn", &panicked)

	switch {
	case refusal != nil:
	case a.turn.Kind == chat.Reminder:
		return reply.Reminder(a.question)
	case a.turn.Kind == chat.Escalated:
		return r.help.escalation(a.question)
	}
	// Files may have to wait for memory, so the turn's own time starts after them.
	notices, files := r.readEarlier(context.WithoutCancel(ctx), a), r.filesOf(a, answer)
	if refusal == nil && a.turn.Kind != chat.Command {
		refusal = files.ReadNew(ctx)
	}
	g, err := r.keeper.Open(a.turn, a.question, a.journal, answer)
	run := reply.Run{Result: agent.Result{Rounds: g.Resume()}, Notices: notices}
	if _, refused := errors.AsType[reply.Refusal](refusal); refused && !a.turn.Resumed {
		return answer.Fail(refusal) // with no rounds, so that the thread forgets the question
	}
	ctx, cancel := context.WithDeadlineCause(ctx, g.Start.Add(r.limits.Time), reply.ErrTooSlow)
	defer cancel()

	var result command.Result
	if err = cmp.Or(err, refusal); err == nil && a.turn.Kind == chat.Command {
		result, err = r.commands.Run(ctx, command.Request{Question: a.question, Turn: a.turn, Journal: a.journal, Adapter: a.platform})
		if err != nil {
			return answer.Fail(cmp.Or(context.Cause(ctx), err))
		}
		if result.Script.Plan == nil {
			return result.Ending
		}
	}
	if a.turn.Kind == chat.Volunteered {
		found := func(key string) bool { return len(g.Record(key).Result.Sources) > 0 }
		result.Script = command.Script{Plan: helpdesk.Plan(a.question.Text, found), Directions: helpdesk.Directions}
	}
	if err == nil {
		err = r.converse(ctx, a, g, files, result.Script, &run)
	}
	if err != nil {
		run.Err = cmp.Or(context.Cause(ctx), err)
	}
	return answer.Conclude(run, g)
}

// readEarlier reads a thread that the bot has just been brought into, even for a turn that
// ends at once, since later turns will not. It returns a notice if it cannot.
func (r responder) readEarlier(ctx context.Context, a *attempt) []string {
	turn := a.turn
	if !turn.First || !a.question.Traits.Hosted || !turn.Kind.Awaited() || a.question.Private || len(turn.Memory.Entries) == 0 || turn.Memory.Entries[0].Seq < 0 || turn.Memory.Summary.Text != "" || turn.Crashes >= maxCrashes {
		return nil
	}
	if err := r.scribe.ReadEarlier(ctx, a.platform.service, turn, a.question, a.journal); errors.Is(err, thread.ErrTooLong) {
		return []string{reply.EarlierCut}
	} else if err != nil {
		a.logger.Warn("could not read a thread's earlier messages", "error", err)
		return []string{reply.EarlierUnread}
	}
	return nil
}

// filesOf returns what reads an attempt's files. A channel with its own model lets only that model's server hear its audio.
func (r responder) filesOf(a *attempt, progress chat.Progress) *thread.Files {
	files := r.files
	files.Turn, files.Journal, files.Adapter, files.Service, files.Progress = a.turn, a.journal, a.platform, a.platform.service, progress
	files.Ears = thread.Ears{Model: r.transcriber, Meter: r.meters.For(a.question.Message, a.turn.ID, a.journal)}
	if own := r.policy.Channel(a.question.Message).Model; own != "" && r.transcriber != nil && !r.transcriber.SharesServerWith(own) {
		files.Ears.Model, files.Ears.KeptLocal = nil, true
	}
	return &files
}

// converse shows the agent what the asker may see, and runs it from the turn's checkpoint.
func (r responder) converse(ctx context.Context, a *attempt, g *gate.Gate, files *thread.Files, script command.Script, run *reply.Run) (err error) {
	channel := r.policy.Channel(a.question.Message)
	task := agent.Task{
		Model: r.model(channel), Meter: tracing.Metered(ctx, r.meters.For(a.question.Message, a.turn.ID, a.journal)),
		Limits: r.limits, Start: g.Start, Resume: run.Rounds, Plan: script.Plan,
	}
	if script.Verbatim {
		task.Model = nil
	} else if task.Model == nil && script.Plan != nil {
		return agent.ErrNoModel // before the plan makes calls for nothing
	}
	unread := strings.Join(run.Notices, " ") // which a summary might leave out
	g.View, err = r.reader.Open(ctx, a.question, files, agent.Summariser{Model: task.Model, Meter: task.Meter, Budget: r.historyTokens})
	if run.Notices, a.history = append(run.Notices, g.View.Notices...), g.View.History; err != nil {
		return err
	}
	if a.question.Private && a.turn.Kind == chat.Asked && !a.question.Channel.Direct {
		g.View.Surround(r.scribe.Around(ctx, a.platform.service, a.question))
	}
	if task.Prompt = g.View.Prompt; task.Model != nil {
		a.shown = g.View.Shown()
	}
	task.Prompt.Persona, task.Prompt.Instructions = r.persona, channel.Instructions
	switch {
	case a.turn.Kind == chat.Scheduled:
		task.Prompt.Directions += "That prompt was scheduled earlier and is due now. Carry it out; for a reminder, just give the reminder."
	case a.turn.Kind == chat.Triggered:
		task.Prompt.Directions += "That is an admin's standing prompt, for the events just before it. Nobody asked, and the channel will read your answer, so first say what happened."
	case time.Since(a.question.Time) > 2*time.Minute && a.turn.Checkpoint == nil:
		task.Prompt.Directions += "It is now " + r.scribe.Stamp(time.Now(), a.question.Author) + ". "
	}
	if task.Prompt.Directions += script.Directions; unread != "" {
		task.Prompt.Directions += " Under your answer, the asker will read: " + unread
	}
	run.Planned, run.Verbatim = script.Plan != nil, script.Verbatim
	run.Result, err = agent.Run(ctx, task, g)
	return err
}

func (r responder) needsCompacting(a *attempt, rounds []agent.Round) bool {
	latest := agent.Exchange{Said: agent.Said{Text: a.question.Text}, Rounds: rounds}
	return rounds != nil && !a.question.Private && !a.postsAtTop() && agent.NeedsCompacting(append(slices.Clip(a.history), latest), r.historyTokens)
}

// compact is the work of a compactJob. If it fails, the turn that outgrows the budget does it instead.
func (r responder) compact(ctx context.Context, job compactJob) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	payer := chat.Message{Thread: job.Turn.ThreadID, Channel: chat.Channel{Parent: job.Parent}, Author: chat.Person{ID: job.Asker}}
	writer := &unfenced{ctx: ctx, store: r.meters.Store}
	summariser := agent.Summariser{Model: r.model(r.policy.Channel(payer)), Meter: r.meters.For(payer, 0, writer), Budget: r.historyTokens}
	return errors.Join(r.reader.Summaries.Compact(ctx, summariser, job.Asker, job.Thread, job.Turn), writer.Flush())
}

// unfenced is the spend.Writer of work that belongs to no attempt.
type unfenced struct {
	ctx     context.Context
	store   *store.Store
	pending []store.Statement
}

func (u *unfenced) Later(writes ...store.Statement) { u.pending = append(u.pending, writes...) }

func (u *unfenced) Flush(writes ...store.Statement) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), journal.CloseTime) // a request that was cut short is charged too
	defer cancel()
	writes, u.pending = append(u.pending, writes...), nil
	return u.store.Do(ctx, writes...)
}
