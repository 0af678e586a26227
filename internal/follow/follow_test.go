package follow_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errandbot/errand/internal/follow"
)

// follower keeps what it is offered, as the library of documents does.
type follower struct {
	t       *testing.T
	spec    follow.Spec
	options follow.Options
	known   follow.Versions
	kept    map[string]follow.Document
	// trim is left out of names, for short expectations.
	trim string
}

func newFollower(t *testing.T, spec follow.Spec) *follower {
	spec.Name = "source"
	return &follower{
		t: t, spec: spec, known: follow.Versions{}, kept: map[string]follow.Document{},
		options: follow.Options{Cache: t.TempDir(), Allow: []string{"127.0.0.1"}, Pause: time.Nanosecond},
	}
}

// read returns "+name" for each change, "!name" for each problem and "-name" for each removal, sorted.
func (f *follower) read() (string, error) {
	var events []string
	removed, err := follow.Read(f.t.Context(), f.spec, f.options, f.known, func(found follow.Document) error {
		name := strings.TrimPrefix(found.Name, f.trim)
		if f.kept[name] = found; found.Problem != nil {
			events, f.known[found.Name] = append(events, "!"+name), ""
		} else {
			events, f.known[found.Name] = append(events, "+"+name), found.Version
		}
		return nil
	})
	for _, name := range removed {
		events = append(events, "-"+strings.TrimPrefix(name, f.trim))
		delete(f.known, name)
	}
	slices.Sort(events)
	return strings.Join(events, " "), err
}

func (f *follower) expect(want string) {
	f.t.Helper()
	if got, err := f.read(); got != want || err != nil {
		f.t.Fatalf("got %q and %v, want %q", got, err, want)
	}
}

// expectFailure also checks that nothing was removed, and returns the whole error.
func (f *follower) expectFailure(want string) (said string) {
	f.t.Helper()
	events, err := f.read()
	if !strings.Contains(fmt.Sprint(err), want) || strings.Contains(" "+events, " -") {
		f.t.Fatalf("got %q and %v, want the error %q", events, err, want)
	}
	return err.Error()
}

func (f *follower) expectDocument(name, text, link string) {
	f.t.Helper()
	if got := f.kept[name]; string(got.Data) != text || got.Link != link {
		f.t.Errorf("%s: got %q at %q, want %q at %q", name, got.Data, got.Link, text, link)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write takes names and their contents by turns. A content of "-> target" makes a link.
func write(t *testing.T, folder string, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		path := filepath.Join(folder, pair[0])
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(pair[1], "-> "); ok {
			_ = os.Remove(path)
			check(t, os.Symlink(target, path))
		} else {
			check(t, os.WriteFile(path, []byte(pair[1]), 0o644))
		}
	}
}

func TestValidate(t *testing.T) {
	for want, spec := range map[string]follow.Spec{
		`name "../x" must`:   {Name: "../x", Folder: "a"},
		`collection "a b"`:   {Name: "s", Collection: "a b", Folder: "a"},
		"give one of":        {Name: "s"},
		"one of folder, git": {Name: "s", Folder: "a", Sitemap: "https://x.example/s.xml"},
		"go with git":        {Name: "s", Folder: "a", Branch: "main"},
		"its own link":       {Name: "s", Website: "https://x.example", Link: "https://x.example"},
		"inside the repo":    {Name: "s", Git: "a", Path: "../b"},
		"at least 1s":        {Name: "s", Folder: "a", Every: -time.Hour},
		"in place of SSH":    {Name: "s", Git: "git@x.example:a/b.git"},
		"write token:":       {Name: "s", Git: "https://hunter2@x.example/a"},
		"to be sent a token": {Name: "s", Git: "http://x.example/a", Token: "hunter2"},
		"website must be":    {Name: "s", Website: "x.example/docs"},
		"sitemap cannot":     {Name: "s", Sitemap: "https://me:hunter2@x.example/s.xml"},
	} {
		if got := fmt.Sprint(spec.Validate()); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}
