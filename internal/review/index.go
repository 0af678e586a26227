package review

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/logonce"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

const (
	// blockSize is few enough entries to sort, should all of them match. It is part of the stored tags.
	blockSize = 8192
	// maxEntryBytes keeps an entry within what a tsvector can hold.
	maxEntryBytes = 500_000
)

// KeepFresh refreshes the index and the totals every second, until ctx ends. Any number of processes may run it.
func KeepFresh(ctx context.Context, st *store.Store, logger *slog.Logger) {
	failures := logonce.New(logger)
	for clock.Sleep(ctx, time.Second) == nil {
		if err := Refresh(ctx, st); err != nil && ctx.Err() == nil {
			failures.Error("cannot update the search index and totals", "error", err)
		}
	}
}

// Refresh brings the index and the totals up to date with every change so far.
func Refresh(ctx context.Context, st *store.Store) (err error) {
	for taken := store.PageSize; taken == store.PageSize && err == nil; {
		err = st.InTx(ctx, func(tx *store.Store) (err error) {
			taken, err = refreshBatch(ctx, tx)
			return err
		})
	}
	return err
}

func refreshBatch(ctx context.Context, tx *store.Store) (int, error) {
	// One at a time, or a slow process could put back words that have been erased since it read them.
	if err := tx.Do(ctx, store.Lock("search index")); err != nil {
		return 0, err
	}
	changes, err := tx.TakeChanges(ctx, store.PageSize)
	if err != nil || len(changes) == 0 {
		return 0, err
	}
	changed, finished := map[store.Searchable][]int64{}, map[store.Searchable][]int64{}
	for _, change := range changes {
		changed[change.Kind] = append(changed[change.Kind], change.ID)
		if change.Finished {
			finished[change.Kind] = append(finished[change.Kind], change.ID)
		}
	}
	calls, callsErr := tx.Calls(ctx, changed[store.CallEntry]...)
	turns, turnsErr := tx.Turns(ctx, changed[store.TurnEntry]...)
	if err := cmp.Or(callsErr, turnsErr); err != nil {
		return 0, err
	}
	return len(changes), tx.Do(ctx,
		store.ReplaceSearchEntries(store.CallEntry, changed[store.CallEntry], callEntries(calls)),
		store.ReplaceSearchEntries(store.TurnEntry, changed[store.TurnEntry], turnEntries(turns)),
		store.CountActivity(finished[store.CallEntry], finished[store.TurnEntry]))
}

func callEntries(calls []store.Call) (entries []store.SearchEntry) {
	for _, c := range calls {
		tags := []string{
			blockTag(store.CallEntry, c.ID), tag("direct", strconv.FormatBool(c.Direct)), tag("platform", c.Platform),
			tag("channel", c.Channel), tag("channel", c.ChannelName), tag("user", c.User), tag("user", c.UserName),
			tag("tool", c.Tool), tag("status", string(c.Status)),
		}
		for part := range strings.FieldsSeq(c.UserName) {
			tags = append(tags, tag("user", part))
		}
		entries = append(entries, entry(c.ID, c.Started, tags, unescaped(c.Arguments)+" "+unescaped(c.Result)))
	}
	return entries
}

func turnEntries(turns []store.TurnDetails) (entries []store.SearchEntry) {
	for _, t := range turns {
		text := *cmp.Or(t.Question, new("")) + " " + *cmp.Or(t.Answer, new(""))
		entries = append(entries, entry(t.ID, t.Created, []string{blockTag(store.TurnEntry, t.ID), tag("direct", strconv.FormatBool(t.Direct))}, text))
	}
	return entries
}

func entry(id int64, started time.Time, tags []string, text string) store.SearchEntry {
	lexemes := textutil.Shorten(strings.Join(append(tags, words(text)...), " "), maxEntryBytes)
	return store.SearchEntry{ID: id, Started: started, Lexemes: lexemes}
}

// tag is a field's value as one lexeme, which no word can equal.
func tag(field, value string) string {
	return field + ":" + url.QueryEscape(strings.ToLower(textutil.Shorten(value, 200)))
}

func blockTag(kind store.Searchable, id int64) string { return fmt.Sprint(kind, "/", id/blockSize) }

// words returns the lexemes of a text, once each. They are neither stemmed nor dropped, so any language is found as written.
func words(text string) []string {
	all := strings.Fields(textutil.Words(text, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai))
	for i, word := range all {
		all[i] = strings.ReplaceAll(textutil.Shorten(word, 200), "ς", "σ") // a capital sigma stands for both
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// unescaped spells out the strings of a JSON text, so that "one\ntwo" holds the word "two".
func unescaped(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return jsonString.ReplaceAllStringFunc(text, func(quoted string) string { return " " + gjson.Parse(quoted).Str + " " })
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\["\\/bfnrtu])*"`)
