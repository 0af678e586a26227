package store

import (
	"context"
	"strings"
	"time"
)

// Searchable names what a search entry stands for.
type Searchable string

// What can be searched.
const (
	CallEntry Searchable = "call"
	TurnEntry Searchable = "turn"
)

// Change says that a call or turn needs a new search entry and, if Finished, to be counted.
type Change struct {
	Kind     Searchable
	ID       int64
	Finished bool
}

// TakeChanges removes and returns changes, the newest first.
func (s *Store) TakeChanges(ctx context.Context, limit int) ([]Change, error) {
	return all[Change](ctx, s, "take changes", `
		DELETE FROM changes WHERE ctid = ANY(ARRAY(SELECT ctid FROM changes ORDER BY id DESC LIMIT @limit)) RETURNING *`, args{"limit": limit})
}

// SearchEntry is what a call or turn is found by.
type SearchEntry struct {
	ID      int64
	Started time.Time
	// Lexemes are separated by single spaces.
	Lexemes string
}

// ReplaceSearchEntries removes the entries of these IDs, and adds the new ones.
func ReplaceSearchEntries(kind Searchable, ids []int64, entries []SearchEntry) Statement {
	return statement("replace search entries", `
		WITH gone AS (DELETE FROM search_entries WHERE kind = @kind AND id = ANY(ARRAY(SELECT unnest(@old::bigint[]) EXCEPT SELECT unnest(@ids::bigint[]))))
		INSERT INTO search_entries
		SELECT @kind, id, started, array_to_tsvector(string_to_array(lexemes, ' '))
		FROM unnest(@ids::bigint[], @started::timestamptz[], @lexemes::text[]) AS entry (id, started, lexemes)
		ON CONFLICT (kind, id) DO UPDATE SET words = excluded.words`, args{
		"kind": kind, "old": ids,
		"ids":     column(entries, func(e SearchEntry) int64 { return e.ID }),
		"started": column(entries, func(e SearchEntry) time.Time { return e.Started }),
		"lexemes": column(entries, func(e SearchEntry) string { return e.Lexemes }),
	})
}

// SearchIndex is the full-text index of search entries.
const SearchIndex = "search_entries_words"

// SortIndex merges new rows into a full-text index. Until then they wait in a list that every search reads whole.
func SortIndex(name string) Statement {
	return statement("sort an index", `SELECT gin_clean_pending_list(@name::text::regclass)`, args{"name": name})
}

// Hit is a search entry's ID and time.
type Hit struct {
	ID      int64
	Started time.Time
}

// Condition is met by an entry that has all the lexemes of any one of its sets. A lexeme holds no quote or backslash.
type Condition [][]string

// Search returns the entries that meet every condition, in no order.
func (s *Store) Search(ctx context.Context, conditions []Condition) ([]Hit, error) {
	terms := column(conditions, func(condition Condition) string {
		return "(" + strings.Join(column(condition, func(set []string) string { return "'" + strings.Join(set, "' & '") + "'" }), " | ") + ")"
	})
	// The subquery hides the words from the planner, which would scan the whole table for common ones.
	return all[Hit](ctx, s, "search", `SELECT id, started_at FROM search_entries WHERE words @@ (SELECT @query::text::tsquery)`,
		args{"query": strings.Join(terms, " & ")})
}

// NoteUnfinished adds a change for each unfinished turn, or each call that has no seal, since starting one adds none.
func NoteUnfinished(kind Searchable) Statement {
	return statement("note what is unfinished", `
		INSERT INTO changes
		SELECT kind, id, false FROM backlog WHERE kind = 'call' AND @kind = 'call'
		UNION ALL
		SELECT 'turn', id, false FROM turns WHERE state <> 'done' AND @kind = 'turn'`, args{"kind": kind})
}

// BlockStarts divides the entries of a kind into blocks by their IDs, and returns
// the first entry of each, the newest block first.
func (s *Store) BlockStarts(ctx context.Context, kind Searchable, size int64) ([]Hit, error) {
	return all[Hit](ctx, s, "list search blocks", `
		SELECT first.* FROM generate_series((SELECT max(id) FROM search_entries WHERE kind = @kind) / @size,
		                                    (SELECT min(id) FROM search_entries WHERE kind = @kind) / @size, -1) block,
		LATERAL (SELECT id, started_at FROM search_entries WHERE kind = @kind AND id >= block * @size ORDER BY id LIMIT 1) first
		WHERE first.id / @size = block ORDER BY block DESC`, args{"kind": kind, "size": size})
}
