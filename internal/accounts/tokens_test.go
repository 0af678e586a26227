package accounts_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/accounts"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/fakeoauth"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/mcp"
)

var anasAccount = store.Account{Server: "notes", Platform: chat.Slack, User: "U-ana"}

func TestEachPersonActsAsThemselves(t *testing.T) {
	s := newSite(t)
	one, early := s.start(), s.start()
	if offered := one.client.ToolsFor(chat.Slack, anasAccount.User); len(offered) != 1 {
		t.Fatalf("before any sign-in: %v", offered)
	}
	one.wantSignIn("ana", "connect")
	one.signIn("ana")
	one.wantSignIn("bo", "whoami")
	one.signIn("bo")
	s.until(func() bool { return len(early.client.Tools()) > 1 })
	for _, r := range []replica{one, early, s.start()} {
		r.want("ana", "whoami", "notes of ana")
		r.want("bo", "whoami", "notes of bo")
	}
	if len(s.start().client.ToolsFor(chat.Slack, anasAccount.User)) < 2 {
		t.Error("a new replica does not offer Ana her tools")
	}
	anas := one.client.ToolsFor(chat.Slack, anasAccount.User)
	tool := tools.Find(anas, "notes_write")
	if !tool.Personal || tool.Account != (tools.Account{Server: "notes", Personal: true}) || tool.Group != "notes" || tool.Instructions != fakeoauth.Instructions+" Signed in as ana." {
		t.Errorf("got %+v", tool.Spec)
	}
	if tools.Find(anas, "notes_connect") != nil {
		t.Error("notes_connect is still offered to the model")
	}
	if got := s.provider.Counts(); got.Registrations != 1 || got.Sessions != 6 {
		t.Errorf("got %+v", got)
	}

	s.check(one.keeper.Disconnect(t.Context(), anasAccount))
	early.wantSignIn("ana", "whoami")
	early.want("bo", "whoami", "notes of bo")
	s.until(func() bool { return s.provider.Counts().ClosedSessions == 3 })
	if got := s.provider.Counts(); got.Revocations != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestASharedAccount(t *testing.T) {
	s := newSite(t)
	s.server.Auth = mcp.Shared
	r := s.start()
	r.wantFailure("ana", "connect", "`bot connect notes`")
	r.signIn("admin")
	r.want("ana", "whoami", "notes of admin")
	if tool := tools.Find(r.client.Tools(), "notes_whoami"); tool.Personal || tool.Account != (tools.Account{Server: "notes"}) {
		t.Errorf("got %+v", tool.Spec)
	}
}

func TestReplicasRefreshOnceBetweenThem(t *testing.T) {
	s := newSite(t)
	s.start().signIn("ana")
	before, err := s.db.Grant(t.Context(), anasAccount)
	s.check(err)
	replicas := []replica{s.start(), s.start()}
	s.check(s.db.LeaseGrant(t.Context(), before, 200*time.Millisecond)) // by a process that then died
	for range 3 {
		s.provider.ExpireAccess()
		var calls sync.WaitGroup
		for i := range 10 {
			calls.Go(func() { replicas[i%2].want("ana", "whoami", "notes of ana") })
		}
		calls.Wait()
	}
	after, err := s.db.Grant(t.Context(), anasAccount)
	if got := s.provider.Counts(); got.Refreshes != 3 || got.Reuses != 0 || err != nil || !after.ConnectedAt.Equal(before.ConnectedAt) {
		t.Errorf("got %+v, %v, connected at %v and then %v", got, err, before.ConnectedAt, after.ConnectedAt)
	}
}

func TestATokenIsRenewedBeforeItIsSent(t *testing.T) {
	s := newSite(t)
	r := s.start()
	s.provider.Set(fakeoauth.Knobs{TokenLife: time.Second}) // the stand-in would go on taking it
	r.signIn("ana")
	s.until(func() bool {
		r.want("ana", "whoami", "notes of ana")
		return s.provider.Counts().Refreshes > 0
	})
}

func TestOnlyTheProvidersVerdictEndsAGrant(t *testing.T) {
	s := newSite(t)
	r := s.start()
	r.signIn("ana")
	s.provider.ExpireAccess()
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests, http.StatusBadRequest} {
		s.provider.Set(fakeoauth.Knobs{TokenStatus: status})
		r.wantFailure("ana", "whoami", "temporarily_unavailable")
	}
	s.provider.Set(fakeoauth.Knobs{ReadStatus: http.StatusUnauthorized})
	r.wantFailure("ana", "whoami", "not for this tool")
	s.provider.Set(fakeoauth.Knobs{})
	r.want("ana", "whoami", "notes of ana")

	s.provider.RevokeUser("ana")
	r.wantSignIn("ana", "write")
	if s.count("grants") != 0 || s.provider.Counts().Writes != 0 {
		t.Errorf("the grant was kept, or the write sent: %+v", s.provider.Counts())
	}

	r.signIn("ana")
	s.provider.ForgetClients()
	s.provider.ExpireAccess()
	r.wantSignIn("ana", "whoami")
	r.signIn("ana")
}

func TestARefreshOutlivesItsCaller(t *testing.T) {
	s := newSite(t)
	r := s.start()
	r.signIn("ana")
	access, err := r.keeper.Access(t.Context(), anasAccount)
	s.check(err)
	ctx, cancel := context.WithCancel(t.Context())
	s.provider.Set(fakeoauth.Knobs{BeforeToken: cancel})
	if _, err := r.keeper.Renew(ctx, access); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	r.want("ana", "whoami", "notes of ana")
	if got := s.provider.Counts(); got.Refreshes != 1 || got.Reuses != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestAWriteIsSentOnce(t *testing.T) {
	s := newSite(t)
	r := s.start()
	r.signIn("ana")
	s.provider.ExpireAccess()
	r.want("ana", "write", "written")
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusBadGateway} {
		s.provider.Set(fakeoauth.Knobs{WriteStatus: status})
		r.wantFailure("ana", "write", tools.ErrOutcomeUnknown.Error())
	}
	if got := s.provider.Counts().Writes; got != 4 {
		t.Errorf("4 calls made %d writes", got)
	}
}

func TestMoreScopes(t *testing.T) {
	s := newSite(t)
	r := s.start()
	r.signIn("ana")
	r.wantSignIn("ana", "admin")
	r.want("ana", "whoami", "notes of ana")
	s.start().signIn("ana")
	r.want("ana", "admin", "administered")

	s.server.OAuth.Scopes = []string{"read"}
	pinned := s.start()
	pinned.signIn("bo")
	pinned.wantFailure("bo", "admin", "oauth.scopes")
}

func TestTokensStaySecret(t *testing.T) {
	s := newSite(t)
	r := s.start()
	r.signIn("ana")
	r.signIn("bo")
	r.want("ana", "echo", "Bearer [redacted]")
	r.wantFailure("ana", "fail", "Bearer [redacted]")
	for _, token := range s.provider.Tokens() {
		if s.count("grants WHERE position('"+token+"'::bytea IN sealed) > 0") > 0 {
			t.Error("a token is stored in the clear")
		}
	}

	_, err := s.db.Pool().Exec(t.Context(), `UPDATE grants SET sealed = (SELECT sealed FROM grants WHERE user_id = 'U-ana')`)
	s.check(err)
	r.wantFailure("bo", "whoami", "another key")

	if _, err := s.open("another key", ""); !errors.Is(err, accounts.ErrOtherKey) {
		t.Errorf("another key gave %v", err)
	}
	r.want("ana", "whoami", "notes of ana")

	// The name now stands for another server, which must not get this one's tokens.
	other := fakeoauth.New()
	defer other.Close()
	s.server.URL = other.URL + "/mcp"
	moved := s.start()
	if _, err := moved.keeper.Access(t.Context(), anasAccount); !errors.Is(err, accounts.ErrNoGrant) || len(moved.client.Tools()) != 1 || len(moved.client.ToolsFor(chat.Slack, anasAccount.User)) != 1 {
		t.Errorf("got %v, and tools %v", err, moved.client.Tools())
	}
}
