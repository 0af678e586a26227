package turn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/helpdesk"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/reply"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/turn/journal"
)

// help decides which of a help channel's questions are looked up, and which answers are shown.
type help struct {
	store  *store.Store
	policy *policy.Policy
}

// skip returns why a message at the top of a help channel is not worth a look-up, or "". It costs no call.
func (h help) skip(q chat.Question) string {
	switch {
	case !h.policy.Admits(q.Traits, q.Message):
		return "its author may not use the bot"
	case q.Audience == chat.ToOthers:
		return "it is addressed to someone"
	}
	if verdict := helpdesk.Screen(q.Text, q.Channel.Forum); verdict != helpdesk.LookUp {
		return string(verdict)
	}
	return ""
}

// admit returns why a question must not be looked up now, or nil.
func (h help) admit(ctx context.Context, a *attempt) error {
	settings, on := h.policy.HelpIn(a.question.Thread.Room)
	switch rule := h.policy.Tool(a.question.Message, helpdesk.Tool); {
	case !on:
		return reply.Refusal{Text: "this is no longer a help channel"}
	case rule.Verdict == policy.Deny || rule.Verdict == policy.Ask || h.policy.Restricts(helpdesk.Tool):
		return reply.Refusal{Text: "not everyone here may use " + helpdesk.Tool}
	}
	today, _ := policy.Day.Around(a.turn.Created)
	load, err := journal.Read(a.journal, func(ctx context.Context) (store.HelpLoad, error) {
		return h.store.HelpLoadBefore(ctx, a.turn.ID, today, helpdesk.Lately)
	})
	if reason := helpdesk.Throttle(load, settings.DailyLimit); err == nil && reason != "" {
		return reply.Refusal{Text: reason}
	}
	// Nobody has replied to a question that has only just been asked.
	if err == nil && time.Since(a.question.Time) > 10*time.Second {
		err = h.wanted(ctx, a)
	}
	return err
}

// wanted returns a refusal if the question has changed, or has a reply. One from its author may withdraw or correct it, in any words.
// Once an earlier attempt has posted, the answer must be finished whatever has happened since.
func (h help) wanted(ctx context.Context, a *attempt) error {
	var replies []chat.Message
	err := reply.Retry(ctx, a.logger, func(ctx context.Context) (err error) {
		replies, err = a.platform.service.Replies(ctx, a.question.Message)
		return err
	})
	if err != nil {
		return fmt.Errorf("reading its replies: %w", err)
	}
	replied := func(by func(chat.Person) bool) bool {
		return slices.ContainsFunc(replies, func(m chat.Message) bool { return by(m.Author) })
	}
	switch {
	case replied(func(p chat.Person) bool { return p.Self }):
		return nil
	case replied(func(p chat.Person) bool { return p.ID == a.question.Author.ID }):
		return reply.Refusal{Text: "its author has written more"}
	case replied(func(p chat.Person) bool { return !p.Bot }):
		return reply.Refusal{Text: "a person has already replied"}
	}
	changed, err := journal.Read(a.journal, func(ctx context.Context) (bool, error) { return h.store.QuestionChanged(ctx, a.turn.ID) })
	if changed {
		return reply.Refusal{Text: "it was edited while it was being looked up"}
	}
	return err
}

// explainGap tells a gap in the documents from documents that could not be searched for this channel.
func (h help) explainGap(a *attempt, gap string) (store.HelpResult, string) {
	var open []int32
	all, err := journal.Read(a.journal, func(ctx context.Context) (all []store.Collection, err error) {
		if all, err = h.store.Collections(ctx); err == nil {
			open, err = h.store.OpenTo(ctx, a.question, all)
		}
		return all, err
	})
	var closed []string
	for _, collection := range all {
		if !slices.Contains(open, collection.ID) {
			closed = append(closed, collection.Name)
		}
	}
	switch {
	case err != nil || len(closed) == 0:
		return store.HelpUnanswered, gap
	case len(open) == 0:
		return store.HelpHeld, "no collection is open to everyone in this channel; open one with `bot docs audience --collection NAME --channel ID`"
	}
	return store.HelpUnanswered, gap + "; closed to this channel, and so not searched: " + strings.Join(closed, ", ")
}

// review lets an ending through only if it is an answer that cites the documents, and is still wanted.
func (h help) review(ctx context.Context, a *attempt, end reply.Ending) reply.Ending {
	silent := func(result store.HelpResult, reason string) reply.Ending {
		a.last = append(a.last, store.EndHelp(a.turn.ID, result, reason))
		return reply.Ending{Outcome: store.Silent, Hidden: true}
	}
	if end.Outcome != store.Answered {
		return silent(store.HelpHeld, end.Text)
	}
	if gap := helpdesk.Gap(end.Rounds, end.Cites); gap != "" {
		return silent(h.explainGap(a, gap))
	}
	// With its checkpoint stored, another attempt comes to the same answer.
	if err := errors.Join(a.journal.Flush(), h.wanted(ctx, a)); err != nil {
		return silent(store.HelpHeld, err.Error())
	}
	if settings, _ := h.policy.HelpIn(a.question.Thread.Room); settings.Shadow {
		shadow := silent(store.HelpShadow, "")
		shadow.Text = end.Text
		return shadow
	}
	end.AsksIfSolved = true
	return end
}

// afterRun records the result of a question that review did not keep silent, given why the turn could show nothing, if so.
func (help) afterRun(a *attempt, end reply.Ending, cause error) []store.Statement {
	switch {
	case a.turn.Kind != chat.Volunteered || end.Hidden:
		return nil
	case cause != nil:
		return []store.Statement{store.EndHelp(a.turn.ID, store.HelpHeld, cause.Error())}
	}
	return []store.Statement{store.EndHelp(a.turn.ID, store.HelpAnswered, "")}
}

// escalation tells a channel's helpers that the asker still needs help.
func (h help) escalation(q chat.Question) reply.Ending {
	settings, _ := h.policy.HelpIn(q.Thread.Room)
	end := reply.Say(markdown.Escape(q.Author.Name) + " still needs help with this.")
	end.Mentions = settings.Helpers.IDs(q.Thread.Platform)
	return end
}

// judge handles a press under a help answer. The call for helpers is a turn, so it is posted exactly once.
func (in *inbox) judge(ctx context.Context, press chat.Action) (note string, err error) {
	if _, err := in.store.TurnIn(ctx, press.Thread.Room, press.Target); err != nil {
		return "", err
	}
	asked, err := in.store.HelpQuestion(ctx, press.Target)
	switch {
	case err != nil:
		return "", err
	case asked.User != string(press.By.ID):
		return "Only the person who asked can say that.", nil
	case press.Verb == chat.Solved:
		return "Thanks, noted.", in.store.Do(ctx, store.JudgeHelp(press.Target, store.HelpSolved))
	}
	q, err := in.question(ctx, in.platforms[press.Thread.Platform], chat.Message{
		ID: "help:" + asked.Root, Thread: chat.ThreadID{Room: press.Thread.Room, Root: asked.Root},
		Channel: chat.Channel{Name: asked.ChannelName}, Author: press.By, Audience: chat.ToBot, Text: "I still need help",
	}, chat.Escalated)
	if err == nil {
		err = in.store.Do(ctx, append(store.Ask(q), store.JudgeHelp(press.Target, store.HelpUnsolved))...)
	}
	if err != nil {
		return "", err
	}
	return "", in.wake(ctx, q.Home)
}
