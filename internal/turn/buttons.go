package turn

import (
	"context"
	"errors"
	"fmt"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

// Act implements chat.Inbox. A button proves nothing, so every press is checked here.
func (r *Runner) Act(ctx context.Context, action chat.Action) (string, error) {
	action.By.Name = r.cleanName(action.By.Name)
	var note string
	var err error
	switch action.Verb {
	case chat.Approve, chat.Deny:
		note, err = r.decide(ctx, action)
	case chat.Stop:
		note, err = r.stop(ctx, action)
	case chat.ThumbsUp, chat.ThumbsDown:
		err = r.rate(ctx, action)
	default:
		err = store.ErrNotFound
	}
	if errors.Is(err, store.ErrNotFound) {
		return "That is no longer open.", nil
	}
	return note, err
}

func (r *Runner) rate(ctx context.Context, action chat.Action) error {
	if _, err := r.Store.TurnIn(ctx, action.Thread.Room, action.Target); err != nil || action.By.Stranger {
		return err
	}
	return r.Store.Rate(ctx, action.Target, action.By, action.Verb == chat.ThumbsUp)
}

func (r *Runner) stop(ctx context.Context, action chat.Action) (string, error) {
	turn, err := r.turnToStop(ctx, action)
	if err != nil {
		return "", err
	}
	if turn.Asker != action.By.ID && !r.Policy.IsAdmin(chat.Message{Thread: action.Thread, Author: action.By}) {
		return "Only the person who asked, or an admin, can stop this.", nil
	}
	if err := r.Store.Stop(ctx, turn.TurnJob); err != nil {
		return "", err
	}
	r.interrupt(turn.Turn)
	return "", nil
}

func (r *Runner) turnToStop(ctx context.Context, action chat.Action) (store.TurnRef, error) {
	if action.Target != 0 {
		turn, err := r.Store.TurnIn(ctx, action.Thread.Room, action.Target)
		if turn.Done {
			err = store.ErrNotFound
		}
		return turn, err
	}
	unfinished, err := r.Store.Unfinished(ctx, action.Thread)
	if err != nil {
		return store.TurnRef{}, err
	}
	if len(unfinished) == 0 {
		return store.TurnRef{}, store.ErrNotFound
	}
	return unfinished[0], nil
}

func (r *Runner) decide(ctx context.Context, action chat.Action) (string, error) {
	approval, err := r.Store.Approval(ctx, action.Target)
	if err != nil {
		return "", err
	}
	if approval.Question.Thread.Room != action.Thread.Room {
		return "", store.ErrNotFound
	}
	if objection := r.objection(approval, action); objection != "" {
		return objection, r.Audit.Record(ctx, store.Event{
			Actor:  fmt.Sprintf("%s (%s %s)", action.By.Name, action.Thread.Platform, action.By.ID),
			Action: "decision refused",
			Detail: fmt.Sprintf("pressed %s on call %d to %s", action.Verb, approval.Call, approval.Tool),
			Turn:   approval.Turn,
		})
	}
	decision := store.Decision{Status: store.CallApproved, By: action.By}
	if action.Verb == chat.Deny {
		decision.Status, decision.Reason = store.CallDenied, "This call was denied, and did not run. Do not try it again."
	}
	return "", r.Store.Decide(ctx, approval, decision)
}

// objection says why this person may not decide, or "" if they may. An asker
// can always withdraw their own request.
func (r *Runner) objection(approval store.Approval, action chat.Action) string {
	asker := approval.Question.Author
	approvers := r.Policy.Tool(approval.Question, approval.Tool).Approvers
	switch {
	case action.Verb == chat.Deny && action.By.ID == asker.ID:
		return ""
	case action.By.Stranger || action.By.Bot || !r.Policy.Admits(chat.Message{Thread: action.Thread, Author: action.By}):
		return "Only people who may use me can decide."
	case action.By.Guest && tools.Effect(approval.Effect) == tools.Write:
		return "Guests cannot approve a tool that changes things."
	case len(approvers) > 0 && !approvers.Has(action.Thread.Platform, action.By):
		return "Only this tool's named approvers can decide."
	case len(approvers) == 0 && action.By.ID != asker.ID:
		return "Only the person who asked can decide."
	}
	return ""
}
