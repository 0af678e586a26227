package review

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

const (
	// blockSize is few enough entries to sort, should all of them match. It is part of the stored tags.
	blockSize = 8192
	// maxEntryBytes keeps an entry within what a tsvector can hold.
	maxEntryBytes = 500_000
)

func callEntries(calls []store.Call) (entries []store.SearchEntry) {
	for _, c := range calls {
		tags := slices.Concat(
			[]string{blockTag(store.CallEntry, c.ID), tag("status", string(c.Status))},
			placeTags(c.Platform, c.Channel, c.ChannelName, c.Direct),
			partTags("user", c.User, c.UserName), partTags("approver", c.Decider, c.DeciderName))
		if c.Effect != "" || !c.Direct { // An unknown tool's name is whatever the model wrote.
			tags = append(tags, partTags("tool", "", c.Tool)...)
		}
		entries = append(entries, entry(c.ID, c.Started, tags, unescaped(c.Arguments)+" "+unescaped(c.Result)))
	}
	return entries
}

func turnEntries(turns []store.TurnDetails, labels map[int64]store.TurnLabels) (entries []store.SearchEntry) {
	for _, t := range turns {
		tags := slices.Concat(
			[]string{blockTag(store.TurnEntry, t.ID), tag("kind", string(t.Kind)), tag("outcome", t.State)},
			placeTags(t.Platform, t.Channel, t.ChannelName, t.Direct), partTags("user", t.User, t.UserName))
		label := labels[t.ID]
		for _, model := range label.Models {
			tags = append(tags, tag("model", model))
		}
		if label.Up > 0 {
			tags = append(tags, tag("rating", ratedUp))
		}
		if label.Down > 0 {
			tags = append(tags, tag("rating", ratedDown))
		}
		texts := slices.Concat(label.Comments, []string{label.Asked, *cmp.Or(t.Question, new("")), *cmp.Or(t.Answer, new(""))})
		entries = append(entries, entry(t.ID, t.Created, tags, strings.Join(texts, " ")))
	}
	return entries
}

func entry(id int64, started time.Time, tags []string, text string) store.SearchEntry {
	lexemes := textutil.Shorten(strings.Join(append(tags, words(text)...), " "), maxEntryBytes)
	return store.SearchEntry{ID: id, Started: started, Lexemes: lexemes}
}

// tag is a field's value as one lexeme, which no word can equal. People write #channel and @name.
func tag(field, value string) string {
	return field + ":" + url.QueryEscape(fold(strings.ToLower(textutil.Shorten(strings.TrimLeft(value, "#@"), 200))))
}

func placeTags(platform, channel, name string, direct bool) []string {
	return []string{tag("platform", platform), tag("channel", channel), tag("channel", name), tag("direct", strconv.FormatBool(direct))}
}

// partTags let "Anne-Marie Roy" be found by her ID, and by any of anne-marie, anne, marie and roy.
func partTags(field, id, name string) (tags []string) {
	for _, part := range slices.Concat(strings.Fields(id), strings.Fields(name), strings.Fields(textutil.Words(name))) {
		tags = append(tags, tag(field, part))
	}
	return tags
}

func blockTag(kind store.Searchable, id int64) string { return fmt.Sprint(kind, "/", id/blockSize) }

// words returns the lexemes of a text, once each. They are neither stemmed nor dropped, so any language is found as written.
func words(text string) []string {
	all := strings.Fields(fold(textutil.Words(text, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)))
	for i, word := range all {
		all[i] = textutil.Shorten(word, 200)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// fold takes the accents off lower-case Latin, Greek and Cyrillic letters. The marks of other scripts are vowels, and stay.
func fold(text string) string {
	const firstAccent, lastAccent = 0x300, 0x36F
	return strings.Map(func(r rune) rune {
		switch r {
		case 'ø':
			return 'o'
		case 'ł':
			return 'l'
		case 'đ':
			return 'd'
		case 'ı':
			return 'i'
		case 'ς': // a capital sigma stands for both
			return 'σ'
		}
		if firstAccent <= r && r <= lastAccent {
			return -1
		}
		return r
	}, norm.NFD.String(text))
}

// unescaped spells out the strings of a JSON text, so that "one\ntwo" holds the word "two". A string may hold JSON in turn.
func unescaped(text string) string {
	const deepest = 3
	for range deepest {
		if !strings.Contains(text, `\`) {
			break
		}
		text = jsonString.ReplaceAllStringFunc(text, func(quoted string) string { return " " + gjson.Parse(quoted).Str + " " })
	}
	return text
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\["\\/bfnrtu])*"`)
