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
type PassHolder struct {
	Platform, User, Name string
}

// ConsoleSession is an admin who is signed in.
type ConsoleSession struct {
	PassHolder
	ShowsDirect bool
}

// AddPass stores a pass, and sweeps away those that have expired.
func (s *Store) AddPass(ctx context.Context, kind PassKind, hash []byte, holder PassHolder, life time.Duration) error {
	_, err := s.db(ctx).Exec(ctx, `
		WITH swept AS (DELETE FROM console_passes WHERE expires_at < now())
		INSERT INTO console_passes (hash, kind, platform, user_id, user_name, expires_at) VALUES ($1, $2, $3, $4, $5, now() + $6)`,
		hash, kind, holder.Platform, holder.User, holder.Name, life)
	return err
}

// TakePass uses a pass up. It returns ErrNotFound for one that is unknown, used or expired.
func (s *Store) TakePass(ctx context.Context, kind PassKind, hash []byte) (holder PassHolder, err error) {
	err = s.db(ctx).QueryRow(ctx, `
		DELETE FROM console_passes WHERE hash = $1 AND kind = $2 AND expires_at > now() RETURNING platform, user_id, user_name`,
		hash, kind).Scan(&holder.Platform, &holder.User, &holder.Name)
	return holder, orNotFound(err)
}

// ConsoleSession returns a live session, or ErrNotFound.
func (s *Store) ConsoleSession(ctx context.Context, hash []byte) (session ConsoleSession, err error) {
	err = s.db(ctx).QueryRow(ctx, `
		SELECT platform, user_id, user_name, direct_until > now()
		FROM console_passes WHERE hash = $1 AND kind = 'session' AND expires_at > now()`,
		hash).Scan(&session.Platform, &session.User, &session.Name, &session.ShowsDirect)
	return session, orNotFound(err)
}

// ShowDirect lets a session see the content of direct messages for a while; zero hides it.
func (s *Store) ShowDirect(ctx context.Context, hash []byte, while time.Duration) error {
	_, err := s.db(ctx).Exec(ctx, `UPDATE console_passes SET direct_until = now() + $2 WHERE hash = $1`, hash, while)
	return err
}

// CountSignIn counts an attempt, and returns how many the source has made in its current window.
func (s *Store) CountSignIn(ctx context.Context, source string, window time.Duration) (count int, err error) {
	if _, err := s.db(ctx).Exec(ctx, `DELETE FROM console_attempts WHERE expires_at < now()`); err != nil {
		return 0, err
	}
	err = s.db(ctx).QueryRow(ctx, `
		INSERT INTO console_attempts AS a VALUES ($1, 1, now() + $2)
		ON CONFLICT (source) DO UPDATE SET count = a.count + 1 RETURNING count`, source, window).Scan(&count)
	return count, err
}

// UncountSignIn takes back an attempt that succeeded.
func (s *Store) UncountSignIn(ctx context.Context, source string) error {
	_, err := s.db(ctx).Exec(ctx, `UPDATE console_attempts SET count = count - 1 WHERE source = $1`, source)
	return err
}
