package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/gate"
	"github.com/errandbot/errand/internal/store"
)

// Act implements chat.Inbox. A button proves nothing, so every press is checked here.
func (in *inbox) Act(ctx context.Context, press chat.Action) (note string, err error) {
	press.By = in.scribe.Clean(chat.Message{Author: press.By}).Author
	switch press.Verb {
	case chat.Approve, chat.Deny:
		note, err = in.decide(ctx, press)
	case chat.Stop:
		note, err = in.stop(ctx, press)
	case chat.Solved, chat.NeedHelp:
		note, err = in.judge(ctx, press)
	case chat.ThumbsUp, chat.ThumbsDown:
		if _, err = in.store.TurnIn(ctx, press.Thread.Room, press.Target); err == nil && !press.By.Stranger {
			writes := []store.Statement{store.Rate(press.Target, press.By, press.Verb == chat.ThumbsUp)}
			if press.Comment != "" {
				writes = append(writes, store.Comment(press.Target, press.By.ID, in.scribe.Redactor.String(press.Comment)))
			}
			err = in.store.Do(ctx, writes...)
		}
	default:
		err = store.ErrNotFound
	}
	if errors.Is(err, store.ErrNotFound) {
		return "That is no longer open.", nil
	}
	return note, err
}

func (in *inbox) stop(ctx context.Context, press chat.Action) (string, error) {
	turn, err := in.turnToStop(ctx, press)
	if err != nil || turn.Done {
		return "", cmp.Or(err, store.ErrNotFound)
	}
	if turn.Asker != press.By.ID && !in.policy.IsAdmin(chat.Message{Thread: press.Thread, Author: press.By}) {
		return "Only the person who asked, or an admin, can stop this.", nil
	}
	if err := in.change(ctx, turn.Thread, store.Stop(turn.ID)); err != nil {
		return "", err
	}
	in.claims.interrupt(turn.ID)
	return "", nil
}

func (in *inbox) turnToStop(ctx context.Context, press chat.Action) (store.TurnRef, error) {
	if press.Target != 0 {
		return in.store.TurnIn(ctx, press.Thread.Room, press.Target)
	}
	unfinished, err := in.store.Unfinished(ctx, press.Thread)
	if len(unfinished) == 0 {
		return store.TurnRef{Done: true}, err
	}
	return unfinished[0], nil
}

func (in *inbox) decide(ctx context.Context, press chat.Action) (string, error) {
	waits, err := in.store.WaitsWith(ctx, press.Target)
	if len(waits) == 0 || waits[0].Question.Thread.Room != press.Thread.Room {
		return "", cmp.Or(err, store.ErrNotFound)
	}
	record := func(action string, wait store.Wait) error {
		return in.audit.Record(ctx, store.Event{
			Actor:  fmt.Sprintf("%s (%s %s)", press.By.Name, press.Thread.Platform, press.By.ID),
			Action: action, Detail: fmt.Sprintf("pressed %s on call %d to %s", press.Verb, wait.Call, wait.Tool), Turn: wait.Turn,
		})
	}
	for _, wait := range waits {
		if objection := gate.Objection(in.policy, in.platforms[press.Thread.Platform].Traits(), wait, press); objection != "" {
			return objection, record("decision refused", wait)
		}
	}
	wait, decision := waits[0], store.Decision{Status: store.CallApproved, By: press.By}
	switch approvers := in.policy.Tool(wait.Question, wait.Tool).Approvers; {
	case press.Verb == chat.Deny && wait.Kind == store.ForApproval && len(approvers) > 0 && !approvers.Has(press.Thread.Platform, press.By):
		decision.Status, decision.Reason = store.CallWithdrawn, store.Withdrawn
	case press.Verb == chat.Deny:
		decision.Status, decision.Reason = store.CallDenied, "This call was denied, and did not run. Do not try it again."
	case wait.Kind == store.ForConsent:
		if decision.By = (chat.Person{}); record("account use agreed", wait) != nil {
			return "That could not be recorded; press again.", nil
		}
	}
	return "", in.waits.end(ctx, wait, decision)
}
