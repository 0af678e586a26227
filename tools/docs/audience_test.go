package docs_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/testkit/tooltest"
	"github.com/errandbot/errand/tools/docs"
)

// reach lists the files that a search for "salary" finds, without their folder.
func reach(t *testing.T, library *docs.Library, q chat.Question) string {
	t.Helper()
	found, err := library.Search(t.Context(), q, "salary")
	check(t, err)
	var names []string
	for _, match := range found.Matches {
		names = append(names, strings.TrimPrefix(match.Document, "team/"))
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func onDiscord(server string, memberOf ...string) func(*chat.Question) {
	return func(q *chat.Question) {
		q.Thread.Room, q.Author.Servers = chat.Room{Platform: chat.Discord, Workspace: server, Channel: "9"}, memberOf
	}
}

func TestWhoMaySearchACollection(t *testing.T) {
	library := open(t, docs.Options{})
	for name, audience := range map[string]policy.Audience{
		"default": {}, "channel": {Channels: []string{"slack:CHR"}}, "group": {Groups: []string{"SPAY"}},
		"server": {Servers: []string{"discord:1"}}, "platform": {Platforms: []string{"discord"}},
	} {
		add(t, library, docs.AddOptions{Collection: name, Audience: audience, Paths: []string{folder(t, map[string]string{name: "salary"})}})
	}
	payroll := []string{"SPAY"}
	for name, c := range map[string]struct {
		channel string
		change  func(*chat.Question)
		// room is what everyone there may read.
		want, room string
	}{
		"member":                {"C1", func(*chat.Question) {}, "default", "default"},
		"member, listed":        {"CHR", func(*chat.Question) {}, "channel default", "channel default"},
		"private thread":        {"9", func(q *chat.Question) { q.Channel.Parent = "CHR" }, "channel default", "channel default"},
		"named like the listed": {"C1", func(q *chat.Question) { q.Channel.Name = "CHR" }, "default", "default"},
		"in the group":          {"C1", func(q *chat.Question) { q.Author.Groups = payroll }, "default group", "default"},
		"in the group, shared":  {"C1", func(q *chat.Question) { q.Author.Groups, q.Channel.Shared = payroll, true }, "", ""},
		"guest":                 {"C1", func(q *chat.Question) { q.Author.Guest = true }, "", ""},
		"guest, listed":         {"CHR", func(q *chat.Question) { q.Author.Guest = true }, "channel", "channel"},
		"shared, listed":        {"CHR", func(q *chat.Question) { q.Channel.Shared = true }, "channel", "channel"},
		"another workspace":     {"C1", func(q *chat.Question) { q.Thread.Workspace = "T2" }, "", ""},
		"listed server":         {"", onDiscord("1"), "platform server", "platform server"},
		"another server":        {"", onDiscord("2"), "platform", "platform"},
		"DM, of the listed":     {"", onDiscord("", "2", "1"), "platform server", "platform"},
		"DM, of another":        {"", onDiscord("", "2"), "platform", "platform"},
		"API thread named so":   {"CHR", func(q *chat.Question) { q.Traits, q.Thread.Platform = chat.Traits{}, chat.API }, "default", "default"},
		"terminal": {"CHR", func(q *chat.Question) { q.Traits, q.Thread.Platform = chat.Traits{RunsTools: true}, chat.Terminal },
			"default platform server", "default platform server"},
	} {
		q := tooltest.From("Ana", c.channel).Question
		c.change(&q)
		room := q
		room.Kind = chat.Volunteered
		if got, gotRoom := reach(t, library, q), reach(t, library, room); got != c.want || gotRoom != c.room {
			t.Errorf("%s: found %q, and for the room %q; want %q and %q", name, got, gotRoom, c.want, c.room)
		}
	}
}

func TestTheDefaultAudienceNeverGrows(t *testing.T) {
	db := pgtest.Store(t)
	slack, both, discord := serving("slack:T1"), serving("slack:T1", "discord:1"), serving("discord:1")
	add(t, reopen(db, docs.Options{Servers: slack}), docs.AddOptions{Collection: "a", Paths: []string{folder(t, map[string]string{"before": "salary"})}})
	add(t, reopen(db, docs.Options{Servers: both}), docs.AddOptions{Collection: "b", Paths: []string{folder(t, map[string]string{"after": "salary"})}})

	member := ana.Question
	onDiscord("1")(&member)
	if got := reach(t, reopen(db, docs.Options{Servers: discord}), member); got != "" {
		t.Errorf("Discord found %q", got)
	}
	if got := reach(t, reopen(db, docs.Options{Servers: both}), ana.Question); got != "before" {
		t.Errorf("Slack found %q", got)
	}
}

func TestAnAudienceChangesOnlyOnRequest(t *testing.T) {
	library := open(t, docs.Options{})
	paths := []string{folder(t, map[string]string{"pay.txt": "salary"})}
	add(t, library, docs.AddOptions{Audience: policy.Audience{Channels: []string{"CHR"}}, Paths: paths})
	add(t, library, docs.AddOptions{Audience: policy.Audience{Channels: []string{"slack:CHR"}}, Paths: paths})
	add(t, library, docs.AddOptions{Paths: paths})
	for channel, want := range map[string]string{"C1": "is open to channel CHR", "#hr": "not a channel ID", "slack:U1": "not a channel ID"} {
		_, err := library.Add(t.Context(), docs.AddOptions{Audience: policy.Audience{Channels: []string{"CHR", channel}}, Paths: paths})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", channel, err)
		}
	}
	if got := reach(t, library, ana.Question); got != "" {
		t.Fatalf("the limit was lifted: %q", got)
	}
	add(t, library, docs.AddOptions{ReplaceAudience: true})
	if got := reach(t, library, ana.Question); got != "pay.txt" {
		t.Errorf("the limit was not lifted: %q", got)
	}
}
