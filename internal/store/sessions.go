package store

import (
	"context"
	"time"
)

// PassKind tells a sign-in link from a session.
type PassKind string

// The kinds of pass.
const (
	LinkPass    PassKind = "link"
	UsedLink    PassKind = "used"
	SessionPass PassKind = "session"
)

// PassHolder is who a pass was given to. It is empty for the admin token.
type PassHolder struct {
	Platform, Workspace string
	User, Name          string
	Groups              []string
	GroupsUnknown       bool
}

// Pass is a link to the console, or a session there.
type Pass struct {
	Hash []byte
	Kind PassKind
	PassHolder
	// Source is the address from which a session began.
	Source           string
	Created, Expires time.Time
	// Checked is when the holder's platform was last asked about them.
	Checked     time.Time
	ShowsDirect bool
}

// AddPass stores a pass, and sweeps away those that have expired.
func AddPass(pass Pass, life time.Duration) Statement {
	return statement("add a pass", `
		WITH swept AS (DELETE FROM console_passes WHERE expires_at < now())
		INSERT INTO console_passes (hash, kind, platform, workspace, user_id, user_name, groups, groups_unknown, checked_at, source, expires_at)
		VALUES (@hash, @kind, @platform, @workspace, @user, @name, coalesce(@groups::text[], '{}'), @groups_unknown, @checked, @source, now() + @life)`, args{
		"hash": pass.Hash, "kind": pass.Kind, "platform": pass.Platform, "workspace": pass.Workspace, "user": pass.User, "name": pass.Name,
		"groups": pass.Groups, "groups_unknown": pass.GroupsUnknown, "checked": pass.Checked, "source": pass.Source, "life": life,
	})
}

// Pass returns one of a kind that has not expired, or ErrNotFound.
func (s *Store) Pass(ctx context.Context, kind PassKind, hash []byte) (Pass, error) {
	return one[Pass](ctx, s, "find a pass", `
		SELECT hash, kind, platform, workspace, user_id, user_name, groups, groups_unknown, source, created_at, expires_at, checked_at, direct_until > now()
		FROM console_passes WHERE hash = @hash AND kind = @kind AND expires_at > now()`, args{"hash": hash, "kind": kind})
}

// Sessions returns those that have not expired, the newest first.
func (s *Store) Sessions(ctx context.Context) ([]Pass, error) {
	return all[Pass](ctx, s, "list sessions", `
		SELECT hash, kind, platform, workspace, user_id, user_name, groups, groups_unknown, source, created_at, expires_at, checked_at, direct_until > now()
		FROM console_passes WHERE kind = 'session' AND expires_at > now() ORDER BY created_at DESC`, nil)
}

// UseLink spends a link, and remembers it for a while. Of several callers, all but one get ErrNotFound.
func (s *Store) UseLink(ctx context.Context, hash []byte, remember time.Duration) error {
	_, err := one[bool](ctx, s, "use a link", `
		UPDATE console_passes SET kind = 'used', expires_at = now() + @remember WHERE hash = @hash AND kind = 'link' AND expires_at > now() RETURNING true`,
		args{"hash": hash, "remember": remember})
	return err
}

// DeletePass returns ErrNotFound if the pass is gone already.
func (s *Store) DeletePass(ctx context.Context, hash []byte) error {
	_, err := one[bool](ctx, s, "delete a pass", `DELETE FROM console_passes WHERE hash = @hash RETURNING true`, args{"hash": hash})
	return err
}

// SaveCheck stores what a platform has just said of a pass's holder.
func SaveCheck(pass Pass) Statement {
	return statement("save a check of a pass", `
		UPDATE console_passes SET groups = coalesce(@groups::text[], '{}'), groups_unknown = @groups_unknown, checked_at = @checked WHERE hash = @hash`,
		args{"hash": pass.Hash, "groups": pass.Groups, "groups_unknown": pass.GroupsUnknown, "checked": pass.Checked})
}

// ShowDirect lets a session see private content for a while; zero hides it.
func ShowDirect(hash []byte, while time.Duration) Statement {
	return statement("show direct messages", `UPDATE console_passes SET direct_until = now() + @while WHERE hash = @hash`, args{"hash": hash, "while": while})
}

// CountSignIns adds to a source's attempts, and returns how many it has made in its current window.
func (s *Store) CountSignIns(ctx context.Context, source string, more int, window time.Duration) (int, error) {
	if err := s.Do(ctx, statement("sweep sign-in attempts", `DELETE FROM console_attempts WHERE expires_at < now()`, nil)); err != nil {
		return 0, err
	}
	return one[int](ctx, s, "count sign-in attempts", `
		INSERT INTO console_attempts AS a VALUES (@source, @more, now() + @window)
		ON CONFLICT (source) DO UPDATE SET count = a.count + @more RETURNING count`, args{"source": source, "more": more, "window": window})
}
