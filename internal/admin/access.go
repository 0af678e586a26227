package admin

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"net/http"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
)

type accountsView struct {
	Name     string
	Accounts []store.Connection
	// More says that a name is needed to find the rest.
	More bool
}

func (c *Console) accounts(v *visit) error {
	const listed = 200
	page := accountsView{Name: v.name()}
	found, err := c.store.FindConnections(v.Context(), page.Name, listed+1)
	if err != nil {
		return err
	}
	page.Accounts, page.More = found[:min(len(found), listed)], len(found) > listed
	return c.render(v, http.StatusOK, "accounts", "Connected accounts", page)
}

func (c *Console) revokeAccount(v *visit) error {
	account := store.Account{Server: v.field("server"), Platform: chat.Platform(v.field("platform")), User: chat.UserID(v.field("user"))}
	subject := "the shared account at " + account.Server
	if account.User != "" {
		subject = fmt.Sprintf("the account of %s %s at %s", account.Platform, account.User, account.Server)
	}
	var grant store.Grant
	err := c.apply(v, func(tx *store.Store) (_ change, err error) {
		if grant, err = tx.TakeGrant(v.Context(), account); err == nil && !grant.ConnectedAt.Equal(v.seen()) {
			err = store.ErrNotFound // they have signed in anew
		}
		return change{action: "account revoked", subject: subject, before: "connected since " + grant.ConnectedAt.UTC().Format(time.RFC3339), after: "disconnected"}, err
	})
	if err != nil {
		return err
	}
	// The grant is gone from here, so this is the only chance to end it there, even if the visitor leaves.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.Context()), 15*time.Second)
	defer cancel()
	if err := c.options.Accounts.Revoke(ctx, grant); err != nil {
		c.logger.Warn("an account was disconnected, but not revoked at its provider", "mcp_server", account.Server, "error", err)
		return c.done(v, nil, "The account is disconnected here, but its provider did not revoke it. Its owner can do that in the provider's settings.")
	}
	return c.done(v, nil, "The account is disconnected, and revoked at its provider.")
}

type sessionView struct {
	store.Pass
	// ID is a keyed hash of the session's secret, and so gives nothing away.
	ID  string
	Own bool
	// Barred says that its next request will end it.
	Barred bool
}

func (c *Console) sessions(v *visit) error {
	sessions, err := c.store.Sessions(v.Context())
	if err != nil {
		return err
	}
	page := make([]sessionView, len(sessions))
	for i, session := range sessions {
		page[i] = sessionView{session, hex.EncodeToString(session.Hash), bytes.Equal(session.Hash, v.session.Hash), !c.admits(session.PassHolder)}
	}
	return c.render(v, http.StatusOK, "sessions", "Console sessions", page)
}

func (c *Console) revokeSession(v *visit) error {
	hash, _ := hex.DecodeString(v.field("session")) // a malformed one is not found
	err := c.apply(v, func(tx *store.Store) (change, error) {
		session, err := tx.Pass(v.Context(), store.SessionPass, hash)
		if err != nil {
			return change{}, err
		}
		return change{
			action: "session revoked", subject: "the session of " + actor(session.PassHolder),
			before: "signed in since " + session.Created.UTC().Format(time.RFC3339), after: "signed out",
		}, tx.DeletePass(v.Context(), hash)
	})
	return c.done(v, err, "The session is ended.")
}
