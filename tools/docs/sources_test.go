package docs_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errandbot/errand/internal/follow"
	"github.com/errandbot/errand/internal/policy"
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
	wantSync(t, library, "")

	write(t, root, map[string]string{"a.md": "apricots", "c.md": "PK\x03\x04"})
	check(t, os.Remove(filepath.Join(root, "b.md")))
	wantSync(t, library, "dropped:1 skipped:1 updated:1")
	wantSync(t, library, "")
	tooltest.Contains(t, shown(t, library, "apple banana"), "No document")
	tooltest.Contains(t, shown(t, library, "cherry"), "team/c.md", "may be out of date")

	check(t, os.Rename(root, root+"-away"))
	if _, err := library.Sync(t.Context(), "team"); err == nil {
		t.Error("a missing folder was read")
	}
	tooltest.Contains(t, shown(t, library, "apricots"), "team/a.md", "may be out of date")

	check(t, os.Rename(root+"-away", root))
	write(t, root, map[string]string{"c.md": "cherry"})
	wantSync(t, library, "updated:1")
	if got := shown(t, library, "apricots cherry"); strings.Contains(got, "out of date") {
		t.Errorf("still stale: %s", got)
	}
}

func TestWhatIsStoredFollowsTheSettings(t *testing.T) {
	db := pgtest.Store(t)
	source := docs.Source{Spec: follow.Spec{Name: "team", Folder: folder(t, map[string]string{"pay.md": "# Bands\n\nsalary"})}}
	start := func(sources ...docs.Source) *docs.Library {
		library := reopen(db, docs.Options{Sources: sources})
		check(t, library.ApplySources(t.Context()))
		return library
	}
	wantSync(t, start(source), "added:1")

	source.Link = "https://wiki.example"
	wantSync(t, start(source), "updated:1")
	tooltest.Contains(t, shown(t, start(source), "salary"), "https://wiki.example/pay.md#bands")

	source.Audience = policy.Audience{Channels: []string{"CHR"}}
	hr := tooltest.From("Ana", "CHR").Question
	if here, there := reach(t, start(source), ana.Question), reach(t, start(source), hr); here != "" || there != "pay.md" {
		t.Errorf("found %q here, and %q in its channel", here, there)
	}
	if _, err := start(source).SetAudience(t.Context(), "team", policy.Audience{Channels: []string{"C2"}}); err == nil {
		t.Error("an audience was set that the next start would undo")
	}
	if got := reach(t, start(), hr); got != "" {
		t.Errorf("a source that was taken out left %q", got)
	}
}
