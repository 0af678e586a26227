package skill

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func link(t *testing.T, target, name string) {
	t.Helper()
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
}

func valid(name string) string {
	return "---\nname: " + name + "\ndescription: Use when: asked\n---\nBody\n"
}

func TestASkillAsPeopleSaveIt(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(valid("a"))
	for _, text := range []string{
		valid("a"), wide, "\ufeff" + strings.ReplaceAll(valid("a"), "\n", "\r\n"),
		"\n--- \nname: 'a'\ndescription: >\n  Use when:\n  asked\nmetadata: {version: 1}\nallowed-tools: [Bash]\n---\n\nBody",
		"---\nname: a\nargument-hint: [file] [format]\ndescription: \"Use when: asked\"\n---\nBody",
		"---\nname: a\ndescription: Use when:\n  asked\n---\nBody",
	} {
		dir := t.TempDir()
		write(t, dir, "repo/skills/other-name/skill.md", text)
		library := Load([]string{dir}, nil)
		set := library.In([]string{dir})
		if set.List() != "- a: Use when: asked" || library.Problems != nil {
			t.Fatalf("%q gives %q, %v", text, set.List(), library.Problems)
		}
		if got, err := set[0].Instructions(); err != nil || !strings.HasSuffix(got, "\n\nBody") {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}

func TestABrokenSkillIsNamedWithItsCause(t *testing.T) {
	for cause, text := range map[string]string{
		"no front matter": "# Title", "no name": "---\n---\n", "no description": "---\nname: b\n---", "lower-case": valid("../b"),
		"line 3": "---\nname: b\ndescription: [a]\n---\n", "not UTF-8": valid("b") + "\xe9", "is taken": valid("a"), "list of all": valid("skills"),
	} {
		dir := t.TempDir()
		write(t, dir, "a/SKILL.md", valid("a"))
		write(t, dir, "b/SKILL.md", text)
		library := Load([]string{dir}, nil)
		if p := library.Problems; len(p) != 1 || filepath.Base(p[0].Path) != "b" || !strings.Contains(p[0].Cause.Error(), cause) || len(library.In([]string{dir})) != 1 {
			t.Errorf("want %q, got %v", cause, p)
		}
	}
}

func TestASkillCannotHoldTheBotsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "SKILL.md", valid("a"))
	write(t, dir, "data/secret-key", "secret")
	if library := Load([]string{dir}, []string{filepath.Join(dir, "data")}); len(library.In([]string{dir})) > 0 || len(library.Problems) != 1 {
		t.Error(library.Problems)
	}
}

func TestNoPathLeadsOutOfASkill(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "outside.txt", "secret")
	write(t, dir, "real/SKILL.md", valid("a"))
	write(t, dir, "real/.env", "secret")
	write(t, dir, "real/docs/in.txt", "fine")
	write(t, dir, "folder/README.md", "")
	link(t, "../real", dir+"/folder/a")
	link(t, "../outside.txt", dir+"/real/out.txt")
	link(t, dir, dir+"/real/up")
	link(t, "docs/in.txt", dir+"/real/alias.txt")
	set := Load([]string{dir + "/folder"}, nil).In([]string{dir + "/folder"})
	if files, err := set[0].Files(); err != nil || len(files) != 3 {
		t.Fatal(files, err)
	}
	parts, random, opened := []string{"..", ".", "", "a", "docs", "up", "out.txt", "outside.txt", ".env", "alias.txt", dir}, rand.New(rand.NewPCG(1, 2)), 0
	for range 3000 {
		name := "a"
		for range 1 + random.IntN(4) {
			name += "/" + parts[random.IntN(len(parts))]
		}
		if skill, file := set.Locate(name); skill != nil {
			data, err := skill.Read(file)
			if err == nil {
				opened++
			}
			if err == nil && string(data) != "fine" {
				t.Fatalf("%s gives %q", name, data)
			}
		}
	}
	if opened == 0 {
		t.Error("nothing could be read")
	}
}

func TestManySkillsDoNotFloodThePrompt(t *testing.T) {
	for count, want := range map[int]string{3: strings.Repeat("語", 300), 40: "skill-39: 語", 400: "skill-399\n", 5000: "search all 5000"} {
		var set Set
		for i := range count {
			set = append(set, &Skill{Name: fmt.Sprint("skill-", i), Description: strings.Repeat("語", 300)})
		}
		if offer := set.Offer(); len(offer) > offerBytes+200 || !strings.Contains(offer, want) {
			t.Errorf("%d skills take %d bytes, which should hold %.30q", count, len(offer), want)
		}
	}
}

func TestAFolderWithinAnotherKeepsItsOwnAudience(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a/SKILL.md", valid("A Title"))
	write(t, dir, "finance/b/SKILL.md", valid("b"))
	write(t, dir, "finance/a/SKILL.md", valid("a"))
	write(t, dir, "c/SKILL.md", valid("c"))
	write(t, dir, "c/legal/SKILL.md", valid("legal"))
	folders := []string{dir, dir + "/finance", dir + "/c/legal"}
	library := Load(folders, nil)
	if got := library.In(folders[:1]).List(); got != "- a: Use when: asked" || len(library.In(folders)) != 3 {
		t.Error(got, library.Problems)
	}
	if clashes := library.Clashes(folders); len(clashes) != 1 || clashes[0].Path != dir+"/finance/a" {
		t.Error(clashes)
	}
}

func TestSkillsInAHiddenFolderArePointedOut(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, ".claude/skills/a/SKILL.md", valid("a"))
	write(t, dir, "src/main.py", "")
	hidden := filepath.Join(dir, ".claude/skills")
	if p := Load([]string{dir}, nil).Problems; len(p) == 0 || !strings.Contains(p[len(p)-1].Cause.Error(), hidden) {
		t.Errorf("got %v", p)
	}
	if library := Load([]string{hidden}, nil); len(library.In([]string{hidden})) != 1 {
		t.Errorf("got %v", library.Problems)
	}
}
