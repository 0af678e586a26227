package docs_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errandbot/errand/internal/follow"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/testkit/tooltest"
	"github.com/errandbot/errand/tools/docs"
)

func wantSync(t *testing.T, library *docs.Library, want string) {
	t.Helper()
	check(t, library.ApplySources(t.Context()))
	changes, err := library.Sync(t.Context(), "team")
	check(t, err)
	maps.DeleteFunc(changes, func(_ docs.Change, count int) bool { return count == 0 })
	if got := fmt.Sprint(changes); got != "map["+want+"]" {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestASourceReadsOnlyWhatChanged(t *testing.T) {
	root := folder(t, map[string]string{"a.md": "apple", "b.md": "banana", "c.md": "cherry", "broken.docx": "PK\x03\x04"})
	library := open(t, docs.Options{Sources: []docs.Source{{Spec: follow.Spec{Name: "team", Folder: root}}}})
	wantSync(t, library, "added:3 skipped:1")
	wantSync(t, library, "unchanged:3")

	write(t, root, map[string]string{"a.md": "apricots", "c.md": "PK\x03\x04"})
	check(t, os.Remove(filepath.Join(root, "b.md")))
	wantSync(t, library, "dropped:1 skipped:1 updated:1")
	wantSync(t, library, "unchanged:2")
	tooltest.Contains(t, shown(t, library, "apple banana"), "No document")
	tooltest.Contains(t, shown(t, library, "cherry"), "team/c.md", "may be out of date")

	check(t, os.Rename(root, root+"-away"))
	if _, err := library.Sync(t.Context(), "team"); err == nil {
		t.Error("a missing folder was read")
	}
	tooltest.Contains(t, shown(t, library, "apricots"), "team/a.md", "may be out of date")

	check(t, os.Rename(root+"-away", root))
	write(t, root, map[string]string{"c.md": "cherry"})
	wantSync(t, library, "unchanged:1 updated:1")
	if got := shown(t, library, "apricots cherry"); strings.Contains(got, "out of date") {
		t.Errorf("still stale: %s", got)
	}
}

func TestWhatIsStoredFollowsTheSettings(t *testing.T) {
	db := pgtest.Store(t)
	source := docs.Source{Spec: follow.Spec{Name: "team", Folder: folder(t, map[string]string{"pay.md": "# Bands\n\nsalary"})}}
	restart := func(sources ...docs.Source) *docs.Library {
		library := reopen(db, docs.Options{Sources: sources})
		check(t, library.ApplySources(t.Context()))
		return library
	}
	wantSync(t, restart(source), "added:1")

	source.Link = "https://wiki.example"
	wantSync(t, restart(source), "updated:1")
	tooltest.Contains(t, shown(t, restart(source), "salary"), "https://wiki.example/pay.md#bands")

	source.Audience = policy.Audience{Channels: []string{"CHR"}}
	hr := tooltest.From("Ana", "CHR").Question
	if here, there := reach(t, restart(source), ana.Question), reach(t, restart(source), hr); here != "" || there != "pay.md" {
		t.Errorf("found %q here, and %q in its channel", here, there)
	}
	if _, err := restart(source).SetAudience(t.Context(), "team", policy.Audience{Channels: []string{"C2"}}); err == nil {
		t.Error("an audience was set that the next start would undo")
	}
	if got := reach(t, restart(), hr); got != "" {
		t.Errorf("a source that was taken out left %q", got)
	}
}

var (
	hrOnly   = policy.Audience{Channels: []string{"CHR"}}
	everyone = policy.Audience{Platforms: []string{"slack"}}
)

func payroll(t *testing.T, name string) docs.Source {
	return docs.Source{Spec: follow.Spec{Name: name, Folder: folder(t, map[string]string{"pay.md": "salary"})}}
}

// start returns a process that has applied its sources and read them.
func start(t *testing.T, db *store.Store, sources ...docs.Source) *docs.Library {
	t.Helper()
	library := reopen(db, docs.Options{Sources: sources})
	check(t, library.ApplySources(t.Context()))
	for _, source := range sources {
		_, err := library.Sync(t.Context(), source.Name)
		check(t, err)
	}
	return library
}

func wantRefused(t *testing.T, db *store.Store, source docs.Source, cause string) *docs.Library {
	t.Helper()
	library := reopen(db, docs.Options{Sources: []docs.Source{source}})
	tooltest.Contains(t, fmt.Sprint(library.ApplySources(t.Context())), cause)
	return library
}

func wantOnlyInHR(t *testing.T, library *docs.Library, want string) {
	t.Helper()
	if here, there := reach(t, library, ana.Question), reach(t, library, tooltest.From("Ana", "CHR").Question); here != "" || there != want {
		t.Errorf("found %q in any channel and %q in HR's, want only %q there", here, there, want)
	}
}

func TestASourceDoesNotOpenDocumentsThatWereAddedByHand(t *testing.T) {
	db, source := pgtest.Store(t), payroll(t, "hr")
	add(t, start(t, db), docs.AddOptions{Collection: "hr", Audience: hrOnly, Paths: []string{folder(t, map[string]string{"bands.md": "salary"})}})
	source.Audience = everyone
	library := wantRefused(t, db, source, "bot docs audience --collection hr")
	wantOnlyInHR(t, library, "bands.md")

	_, err := library.SetAudience(t.Context(), "hr", everyone)
	check(t, err)
	if got := reach(t, start(t, db, source), ana.Question); got != "bands.md hr/pay.md" {
		t.Errorf("once the admin had agreed, found %q", got)
	}
}

func TestAProcessWithOlderSettingsCannotBringASourceBack(t *testing.T) {
	db, source := pgtest.Store(t), payroll(t, "team")
	older := start(t, db, source)
	source.Collection, source.Audience = "hr", hrOnly
	newer := reopen(db, docs.Options{Sources: []docs.Source{source}})
	check(t, newer.ApplySources(t.Context()))
	_, err := older.Sync(t.Context(), "team")
	tooltest.Contains(t, fmt.Sprint(err), "another bot.yaml")
	_, err = newer.Sync(t.Context(), "team")
	check(t, err)
	wantOnlyInHR(t, newer, "pay.md")
}

func TestASourceThatMovesWhileItIsReadLeavesNothingBehind(t *testing.T) {
	db, source := pgtest.Store(t), docs.Source{Spec: follow.Spec{Name: "team"}}
	moved := payroll(t, "team")
	moved.Collection, moved.Audience = "hr", hrOnly
	newer := reopen(db, docs.Options{Sources: []docs.Source{moved}})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := newer.ApplySources(t.Context()); err != nil {
			t.Error(err)
		}
		fmt.Fprint(w, "<html>salary")
	}))
	defer site.Close()
	source.Website = site.URL
	older := reopen(db, docs.Options{Sources: []docs.Source{source}, Follow: follow.Options{Cache: t.TempDir(), Allow: []string{"127.0.0.1"}, Pause: 1}})
	check(t, older.ApplySources(t.Context()))
	_, err := older.Sync(t.Context(), "team")
	tooltest.Contains(t, fmt.Sprint(err), "another bot.yaml")
	wantOnlyInHR(t, newer, "")
}

func TestARenamedSourceKeepsItsAudience(t *testing.T) {
	db, source := pgtest.Store(t), payroll(t, "hr")
	_, err := start(t, db, source).SetAudience(t.Context(), "hr", hrOnly)
	check(t, err)
	source.Name = "people"
	wantOnlyInHR(t, start(t, db, source), "people/pay.md")
	source.Collection = "staff"
	wantOnlyInHR(t, start(t, db, source), "people/pay.md")

	// These may be the same documents, and nothing says who may search them.
	wantOnlyInHR(t, wantRefused(t, db, payroll(t, "elsewhere"), "give source elsewhere an audience"), "people/pay.md")
	add(t, start(t, db, source), docs.AddOptions{Collection: "open", Paths: []string{folder(t, map[string]string{"menu.md": "soup"})}})
	source.Name, source.Collection = "open", ""
	wantOnlyInHR(t, wantRefused(t, db, source, "give source open an audience"), "people/pay.md")
}

func TestANewAudienceGetsNothingOfTheFolderThatWasFollowedBefore(t *testing.T) {
	db, source := pgtest.Store(t), payroll(t, "team")
	source.Audience = hrOnly
	start(t, db, source)
	source.Folder, source.Audience = t.TempDir(), everyone
	library := reopen(db, docs.Options{Sources: []docs.Source{source}})
	check(t, library.ApplySources(t.Context()))
	wantOnlyInHR(t, library, "")
}

func TestAFolderLeavesOutTheSourcesWithinIt(t *testing.T) {
	root := folder(t, map[string]string{"menu.md": "soup", "hr/pay.md": "salary"})
	outer, inner := docs.Source{Spec: follow.Spec{Name: "team", Folder: root}}, docs.Source{Spec: follow.Spec{Name: "hr", Folder: root + "/hr"}, Audience: hrOnly}
	wantOnlyInHR(t, start(t, pgtest.Store(t), outer, inner), "hr/pay.md")
}
