package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/turn/journal"
	"github.com/errandbot/errand/tools"
)

// Waiting is the error with which a turn parks.
type Waiting struct {
	Kind store.WaitKind
	// Calls are decided together. There are several only for an approval.
	Calls   []store.Call
	Reasons []string
	// Server is that of the account to sign in to.
	Server string
	// Approvers, if there are any, decide in the asker's place.
	Approvers policy.Who
	Limit     time.Duration
}

func (w *Waiting) Error() string { return "waiting for a person" }

// park returns the Waiting for a call whose wait has begun. The later calls of its response join the request, if the same people decide on them.
func (g *Gate) park(first *request, ruled ruling) error {
	waiting := &Waiting{Kind: ruled.wait, Reasons: []string{ruled.reason}, Server: ruled.server, Limit: g.keeper.ApprovalWait}
	keys := []string{first.key}
	if ruled.wait == store.ForApproval {
		waiting.Approvers = first.rule.Approvers
		for _, call := range g.callsAfter(first.key) {
			r, row := g.examine(call), g.Record(call.Key).Row
			ruled := rule(r.facts)
			if row.Status != "" && row.Status != store.CallWaiting || ruled.wait != store.ForApproval || !slices.Equal(r.rule.Approvers, waiting.Approvers) {
				continue
			}
			if row.Status == "" {
				if _, err := g.record(r, ruled, row); err != nil {
					return errors.Join(ErrUnrecorded, err)
				}
			}
			if keys = append(keys, r.key); !slices.Contains(waiting.Reasons, ruled.reason) {
				waiting.Reasons = append(waiting.Reasons, ruled.reason)
			}
		}
	}
	if err := g.loadRows(); err != nil { // for the rows' IDs, which the buttons carry
		return err
	}
	for _, key := range keys {
		waiting.Calls = append(waiting.Calls, g.Record(key).Row)
	}
	return waiting
}

func (g *Gate) beginWait(row store.Call, ruled ruling) store.Statement {
	return store.BeginWait(row, ruled.wait, ruled.server, g.turn.Claimed, g.keeper.ApprovalWait)
}

// awaitSignIn parks on a call that its server has turned away. An approval of it still stands.
func (g *Gate) awaitSignIn(r *request, row store.Call) error {
	ruled := signIn(r.facts)
	if err := g.journal.CommitWithCheckpoint(store.SuspendCall(row), g.beginWait(row, ruled)); err != nil {
		return errors.Join(ErrUnrecorded, err)
	}
	return g.park(r, ruled)
}

// accountFacts asks the database once for an attempt, and only about a personal account in a chat service.
func (g *Gate) accountFacts(account tools.Account) (facts accountFacts) {
	if facts.Account = account; !account.Personal || !g.question.Traits.Hosted {
		return facts
	}
	g.loadAccounts.Do(func() {
		// It fails only if the attempt is over, and then no call can be recorded either.
		g.accounts, _ = journal.Read(g.journal, func(ctx context.Context) (store.AccountUse, error) {
			return g.keeper.Store.AccountUse(ctx, g.question.Thread.Platform, g.question.Author.ID, g.turn.Thread)
		})
	})
	facts.signedOut, facts.unagreed = !slices.Contains(g.accounts.Connected, account.Server), !slices.Contains(g.accounts.Agreed, account.Server)
	return facts
}

// accountName is how the audit log names the account that a call acts through.
func (r *request) accountName() string {
	switch {
	case r.account.Server == "":
		return ""
	case r.account.Personal:
		return fmt.Sprintf("%s as %s:%s", r.account.Server, r.asked.Thread.Platform, r.asked.Author.ID)
	}
	return r.account.Server + " as the shared account"
}
