package store

import "context"

// Get returns a setting, or "" if it was never set.
func (s *Store) Get(ctx context.Context, key string) (string, error) {
	var value string
	err := s.db(ctx).QueryRow(ctx, `SELECT coalesce((SELECT value FROM settings WHERE key = $1), '')`, key).Scan(&value)
	return value, err
}

// Set stores a setting.
func (s *Store) Set(ctx context.Context, key, value string) error {
	_, err := s.db(ctx).Exec(ctx, `
		INSERT INTO settings (key, value) VALUES ($1, $2)
		ON CONFLICT (key) DO UPDATE SET value = excluded.value`, key, value)
	return err
}
