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
	SessionPass PassKind = "session"
)

// PassHolder is who a pass was given to. It is empty for the admin token.
type PassHolder struct{ Platform, User, Name string }

// ConsoleSession is an admin who is signed in.
type ConsoleSession struct {
	PassHolder
	ShowsDirect bool
}

// AddPass stores a pass, and sweeps away those that have expired.
func AddPass(kind PassKind, hash []byte, holder PassHolder, life time.Duration) Statement {
	return statement("add a pass", `
		WITH swept AS (DELETE FROM console_passes WHERE expires_at < now())
		INSERT INTO console_passes (hash, kind, platform, user_id, user_name, expires_at) VALUES (@hash, @kind, @platform, @user, @name, now() + @life)`,
		args{"hash": hash, "kind": kind, "platform": holder.Platform, "user": holder.User, "name": holder.Name, "life": life})
}

// TakePass uses a pass up. It returns ErrNotFound for one that is unknown, used or expired.
func (s *Store) TakePass(ctx context.Context, kind PassKind, hash []byte) (PassHolder, error) {
	return one[PassHolder](ctx, s, "take a pass", `
		DELETE FROM console_passes WHERE hash = @hash AND kind = @kind AND expires_at > now() RETURNING platform, user_id, user_name`, args{"hash": hash, "kind": kind})
}

// ConsoleSession returns a live session, or ErrNotFound.
func (s *Store) ConsoleSession(ctx context.Context, hash []byte) (ConsoleSession, error) {
	return one[ConsoleSession](ctx, s, "find a session", `
		SELECT platform, user_id, user_name, direct_until > now()
		FROM console_passes WHERE hash = @hash AND kind = 'session' AND expires_at > now()`, args{"hash": hash})
}

// ShowDirect lets a session see the content of direct messages for a while; zero hides it.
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
