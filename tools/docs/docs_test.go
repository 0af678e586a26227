package docs_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/testkit/tooltest"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/docs"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var ana = tooltest.From("Ana", "C1")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, root string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(root, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(text), 0o600))
	}
}

func folder(t testing.TB, files map[string]string) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "team")
	write(t, root, files)
	return root
}

// add returns what was reported of each file, by its base name.
func add(t testing.TB, db *store.Store, options docs.AddOptions) map[string]string {
	t.Helper()
	reports := map[string]string{}
	options.Progress = func(p docs.Progress) {
		reports[filepath.Base(p.Path)] = strings.TrimSpace(string(p.Change) + " " + p.Problem)
	}
	_, err := docs.Add(t.Context(), db, options)
	check(t, err)
	return reports
}

func sources(t testing.TB, db *store.Store, call tools.Call, query string) []string {
	t.Helper()
	var titles []string
	for _, source := range tooltest.Succeeds(t, docs.Search(), tooltest.In(db, call), fmt.Sprintf(`{"query": %q}`, query)).Sources {
		titles = append(titles, source.Title)
	}
	return titles
}

func TestAQuestionFindsItsPassage(t *testing.T) {
	db := pgtest.Store(t)
	files := map[string]string{
		"leave.md":  "# Holidays\n\nEveryone gets 25 days.\n\n# Sabbatical\n\nAfter five years, take three months off.",
		"it/vpn.md": "# Errors\n\nOn ERR_TUNNEL_42, restart the “gateway”—twice. See <runbook>, under laptop/phone.",
		"büro.txt":  "Überstunden werden bezahlt. 休暇の申請は上司へ。",
		"long.txt":  strings.Repeat("Nothing of note happens here. ", 500) + "The zeppelin docks on the roof.",
	}
	for i := range 20 {
		files[fmt.Sprintf("memo%d.txt", i)] = "Company policy for employees: every employee follows the company policy."
	}
	add(t, db, docs.AddOptions{Paths: []string{folder(t, files)}})
	for question, want := range map[string]string{
		"What is the company policy on sabbaticals for employees?": "team/leave.md, Sabbatical",
		"how many holiday days do I get, roughly?":                 "team/leave.md, Holidays",
		"err_tunnel_42":            "team/it/vpn.md, Errors",
		"gateway":                  "team/it/vpn.md, Errors",
		"runbook":                  "team/it/vpn.md, Errors",
		"phones":                   "team/it/vpn.md, Errors",
		"vpn":                      "team/it/vpn.md, Errors",
		"überstunden":              "team/büro.txt",
		"休暇":                       "team/büro.txt",
		`zeppelin' & !(dock:* | \`: "team/long.txt",
	} {
		if got := sources(t, db, ana, question); len(got) == 0 || got[0] != want {
			t.Errorf("%q found %q, want %q first", question, got, want)
		}
	}
	for _, question := range []string{"what is it?", "?!", "unicorn"} {
		if got := sources(t, db, ana, question); len(got) > 0 {
			t.Errorf("%q found %q", question, got)
		}
	}
	if got := tooltest.Succeeds(t, docs.Search(), tooltest.In(db, ana), `{"query": "zeppelin"}`).Text; len(got) > 1300 || !strings.HasSuffix(got, "docks on the roof.") {
		t.Errorf("got %q", got)
	}
	tooltest.MustFail(t, docs.Search(), tooltest.In(db, ana), `{"query": " "}`, "empty")
	tooltest.MustFail(t, docs.Search(), tooltest.In(db, ana), `{"query": "`+strings.Repeat("a", 1001)+`"}`, "limit")
}

func TestWhoMaySearchACollection(t *testing.T) {
	db := pgtest.Store(t)
	add(t, db, docs.AddOptions{Paths: []string{folder(t, map[string]string{"open.txt": "salary"})}})
	add(t, db, docs.AddOptions{Collection: "hr", Channels: []string{"CHR"}, Paths: []string{folder(t, map[string]string{"hr.txt": "salary"})}})

	for name, c := range map[string]struct {
		channel string
		change  func(*chat.Question)
		want    string
	}{
		"member":                {"C1", func(*chat.Question) {}, "team/open.txt"},
		"member, listed":        {"CHR", func(*chat.Question) {}, "team/hr.txt team/open.txt"},
		"private thread":        {"9", func(m *chat.Question) { m.Channel.Parent = "CHR" }, "team/hr.txt team/open.txt"},
		"named like the listed": {"C1", func(m *chat.Question) { m.Channel.Name = "CHR" }, "team/open.txt"},
		"API thread named so":   {"CHR", func(m *chat.Question) { m.Traits.Hosted = false }, "team/open.txt"},
		"guest":                 {"C1", func(m *chat.Question) { m.Author.Guest = true }, ""},
		"guest, listed":         {"CHR", func(m *chat.Question) { m.Author.Guest = true }, "team/hr.txt"},
		"shared":                {"C1", func(m *chat.Question) { m.Channel.Shared = true }, ""},
		"shared, listed":        {"CHR", func(m *chat.Question) { m.Channel.Shared = true }, "team/hr.txt"},
	} {
		call := tooltest.From("Ana", c.channel)
		c.change(&call.Question)
		if got := strings.Join(slices.Sorted(slices.Values(sources(t, db, call, "salary"))), " "); got != c.want {
			t.Errorf("%s: found %q, want %q", name, got, c.want)
		}
	}
}

func TestAChannelLimitChangesOnlyOnRequest(t *testing.T) {
	db := pgtest.Store(t)
	paths := []string{folder(t, map[string]string{"pay.txt": "salary"})}
	add(t, db, docs.AddOptions{Channels: []string{"CHR"}, Paths: paths})
	add(t, db, docs.AddOptions{Paths: paths})
	for channel, want := range map[string]string{"C1": "is open to CHR", "#hr": "not a channel ID"} {
		_, err := docs.Add(t.Context(), db, docs.AddOptions{Channels: []string{"CHR", channel}, Paths: paths})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", channel, err)
		}
	}
	if got := sources(t, db, ana, "salary"); len(got) > 0 {
		t.Fatalf("the limit was lifted: %q", got)
	}
	add(t, db, docs.AddOptions{ReplaceChannels: true})
	if got := sources(t, db, ana, "salary"); len(got) != 1 {
		t.Errorf("the limit was not lifted: %q", got)
	}
}

func TestAddingAgainUpdates(t *testing.T) {
	db := pgtest.Store(t)
	root := folder(t, map[string]string{
		"same.txt": "apple", "edit.txt": "banana", "sub/gone.txt": "cherry", "emptied.txt": "damson", "breaks.txt": "elder",
		".env": "hidden", ".git/config": "hidden",
	})
	write(t, root+"2", map[string]string{"beside.txt": "fig", "linked.txt": "hidden"})
	check(t, os.Symlink(filepath.Join(root+"2", "linked.txt"), filepath.Join(root, "link.txt")))
	add(t, db, docs.AddOptions{Paths: []string{root, filepath.Join(root+"2", "beside.txt")}})

	write(t, root, map[string]string{"edit.txt": "grape", "new.txt": "hazel", "emptied.txt": "", "breaks.txt": "PK\x03\x04"})
	check(t, os.RemoveAll(filepath.Join(root, "sub")))
	check(t, os.RemoveAll(root+"2"))
	got := add(t, db, docs.AddOptions{Paths: []string{root}})
	want := map[string]string{
		"same.txt": "unchanged", "edit.txt": "updated", "new.txt": "added", "gone.txt": "dropped",
		"emptied.txt": "updated It is empty", "breaks.txt": "skipped The file is damaged", "link.txt": "skipped links",
	}
	if !maps.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	for word, want := range map[string]int{"apple": 1, "banana": 0, "cherry": 0, "damson": 0, "elder": 1, "fig": 1, "grape": 1, "hazel": 1, "hidden": 0} {
		if got := sources(t, db, ana, word); len(got) != want {
			t.Errorf("%s is in %q, want %d files", word, got, want)
		}
	}
	if _, err := docs.Add(t.Context(), db, docs.AddOptions{Paths: []string{root + "2"}}); err == nil || len(sources(t, db, ana, "fig")) != 1 {
		t.Errorf("a missing folder gave %v, or lost its documents", err)
	}
}

func TestSecretsAreNotStored(t *testing.T) {
	db := pgtest.Store(t)
	root := folder(t, map[string]string{"setup.txt": "The token is swordfish99."})
	add(t, db, docs.AddOptions{Paths: []string{root}, Redact: redact.New("swordfish99").String})
	if got := tooltest.Succeeds(t, docs.Search(), tooltest.In(db, ana), `{"query": "token"}`).Text; !strings.HasSuffix(got, "is [redacted].") {
		t.Errorf("got %q", got)
	}
}

func TestRemove(t *testing.T) {
	db := pgtest.Store(t)
	root := folder(t, map[string]string{"a.txt": "x", "sub/b.txt": "x", "sub/c.txt": "x", "subway.txt": "x"})
	add(t, db, docs.AddOptions{Paths: []string{root}})

	if _, err := docs.Remove(t.Context(), db, "other", nil); err == nil {
		t.Error("removed a collection that does not exist")
	}
	if _, err := docs.Remove(t.Context(), db, docs.DefaultCollection, []string{root, "typo"}); err == nil {
		t.Error("removed a file that does not exist")
	}
	removed, err := docs.Remove(t.Context(), db, docs.DefaultCollection, []string{filepath.Join(root, "sub"), "team/a.txt"})
	check(t, err)
	left, err := docs.List(t.Context(), db)
	check(t, err)
	if removed != 3 || len(left) != 1 || len(left[0].Documents) != 1 || left[0].Documents[0].Name != "team/subway.txt" {
		t.Fatalf("removed %d, leaving %+v", removed, left)
	}
	_, err = docs.Remove(t.Context(), db, docs.DefaultCollection, nil)
	check(t, err)
	if left, err := docs.List(t.Context(), db); len(left) > 0 || err != nil {
		t.Errorf("removing the collection left %+v (%v)", left, err)
	}
}
