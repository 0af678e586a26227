package follow_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/follow"
)

func TestAFolderYieldsOnlyItsChanges(t *testing.T) {
	base := t.TempDir()
	folder := filepath.Join(base, "docs")
	write(t, folder, "a.md", "one", "hr/pay #1.md", "two", ".env", "secret", ".git/config", "x", "logo.PNG", "x", "~$a.docx", "x")
	f := newFollower(t, follow.Spec{Folder: "docs", Link: "https://files.example/docs/"})
	f.options.BaseDir = base
	f.expect("+a.md +hr/pay #1.md")
	f.expectDocument("hr/pay #1.md", "two", "https://files.example/docs/hr/pay%20%231.md")
	write(t, folder, "hr/pay #1.md", "two")
	f.expect("")

	// The same size and time, as after cp -p.
	before, err := os.Stat(filepath.Join(folder, "a.md"))
	check(t, err)
	write(t, folder, "a.md", "eno", "b.md", "")
	check(t, os.Chtimes(filepath.Join(folder, "a.md"), before.ModTime(), before.ModTime()))
	check(t, os.RemoveAll(filepath.Join(folder, "hr")))
	f.expect("+a.md +b.md -hr/pay #1.md")

	f.spec.Link = ""
	f.expect("+a.md +b.md")
	f.expectDocument("a.md", "eno", "")
}

func TestAConfigMapIsReadThroughItsLinks(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "..2027_01/a.md", "one", "..2027_01/b.md", "same", "..2027_01/hr/c.md", "three", "..2027_01/hr/loop", "-> .",
		"..data", "-> ..2027_01", "a.md", "-> ..data/a.md", "b.md", "-> ..data/b.md", "hr", "-> ..data/hr")
	f := newFollower(t, follow.Spec{Folder: folder})
	f.expect("+a.md +b.md +hr/c.md")

	write(t, folder, "..2027_02/a.md", "new", "..2027_02/b.md", "same", "..data", "-> ..2027_02")
	check(t, os.RemoveAll(filepath.Join(folder, "..2027_01")))
	f.expect("+a.md -hr/c.md")
	f.expectDocument("a.md", "new", "")
}

func TestLinksDoNotLeaveTheFolder(t *testing.T) {
	base := t.TempDir()
	write(t, base, "secret.md", "secret", "docs-private/b.md", "secret", "current", "-> docs", "docs/.env", "secret", "docs/sub/a.md", "one",
		"docs/up.md", "-> ../secret.md", "docs/absolute.md", "-> "+filepath.Join(base, "secret.md"), "docs/beside", "-> ../docs-private",
		"docs/hidden.md", "-> .env", "docs/again", "-> sub", "docs/self", "-> .", "docs/inside.md", "-> "+filepath.Join(base, "docs/sub/a.md"))
	f := newFollower(t, follow.Spec{Folder: filepath.Join(base, "current")})
	f.expect("!absolute.md !beside !hidden.md !up.md +inside.md +sub/a.md")
}

func TestAFileThatCannotBeReadIsNotRemoved(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "big.md", "one", "pipe.md", "two", "sub/a.md", "three")
	f := newFollower(t, follow.Spec{Folder: folder})
	f.expect("+big.md +pipe.md +sub/a.md")
	check(t, os.Truncate(filepath.Join(folder, "big.md"), document.MaxBytes+1))
	check(t, os.Remove(filepath.Join(folder, "pipe.md")))
	check(t, syscall.Mkfifo(filepath.Join(folder, "pipe.md"), 0o600))
	check(t, os.RemoveAll(filepath.Join(folder, "sub")))
	write(t, folder, "sub", "-> sub")
	f.expect("!big.md !pipe.md !sub/a.md")
}

func TestAMissingOrEmptyFolderRemovesNothing(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "docs")
	write(t, folder, "a.md", "one")
	f := newFollower(t, follow.Spec{Folder: folder})
	f.expect("+a.md")
	check(t, os.RemoveAll(folder))
	f.expectFailure("no such file")
	check(t, os.Mkdir(folder, 0o755))
	f.expectFailure("not mounted")
	write(t, folder, ".keep", "")
	f.expect("-a.md")
}
