package docs_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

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

// open returns an empty library, for a bot that answers in Ana's workspace.
func open(t *testing.T, options docs.Options) *docs.Library {
	t.Parallel()
	return reopen(pgtest.Store(t), options)
}

// reopen returns a library as another process would have it.
func reopen(db *store.Store, options docs.Options) *docs.Library {
	if options.Servers == nil {
		options.Servers = serving("slack:T1")
	}
	return docs.New(db, options)
}

func serving(servers ...string) func(context.Context) ([]string, error) {
	return func(context.Context) ([]string, error) { return servers, nil }
}

// shown is what a model gets for a query.
func shown(t testing.TB, library *docs.Library, query string) string {
	t.Helper()
	return tooltest.Succeeds(t, library.Tool(), ana, tooltest.Arguments{"query": query}.String()).Text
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
func add(t testing.TB, library *docs.Library, options docs.AddOptions) map[string]string {
	t.Helper()
	reports := map[string]string{}
	options.Progress = func(p docs.Progress) {
		reports[filepath.Base(p.Path)] = strings.TrimSpace(string(p.Change) + " " + p.Problem)
	}
	_, err := library.Add(t.Context(), options)
	check(t, err)
	return reports
}

func sources(t testing.TB, library *docs.Library, call tools.Call, query string) []string {
	t.Helper()
	var titles []string
	for _, source := range tooltest.Succeeds(t, library.Tool(), call, fmt.Sprintf(`{"query": %q}`, query)).Sources {
		titles = append(titles, source.Title)
	}
	return titles
}

func TestAQuestionFindsItsPassage(t *testing.T) {
	library := open(t, docs.Options{})
	files := map[string]string{
		"leave.md":  "# Holidays\n\nEveryone gets 25 days.\n\n# Sabbatical\n\nAfter five years, take three months off.",
		"it/vpn.md": "# Errors\n\nOn ERR_TUNNEL_42, restart the “gateway”—twice. See <runbook>, under laptop/phone.",
		"büro.txt":  "Überstunden werden bezahlt. 休暇の申請は上司へ。",
		"long.txt":  strings.Repeat("Nothing of note happens here. ", 500) + "The zeppelin docks on the roof.",
	}
	for i := range 20 {
		files[fmt.Sprintf("memo%d.txt", i)] = "Company policy for employees: every employee follows the company policy."
	}
	add(t, library, docs.AddOptions{Paths: []string{folder(t, files)}})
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
		if got := sources(t, library, ana, question); len(got) == 0 || got[0] != want {
			t.Errorf("%q found %q, want %q first", question, got, want)
		}
	}
	for _, question := range []string{"what is it?", "?!", "unicorn"} {
		if got := sources(t, library, ana, question); len(got) > 0 {
			t.Errorf("%q found %q", question, got)
		}
	}
	if got := tooltest.Succeeds(t, library.Tool(), ana, `{"query": "zeppelin"}`).Text; len(got) > 1400 || !strings.HasSuffix(got, "docks on the roof.") {
		t.Errorf("got %q", got)
	}
	tooltest.MustFail(t, library.Tool(), ana, `{"query": " "}`, "empty")
	tooltest.MustFail(t, library.Tool(), ana, `{"query": "`+strings.Repeat("a", 1001)+`"}`, "limit")
}

func TestAddingAgainUpdates(t *testing.T) {
	library := open(t, docs.Options{})
	root := folder(t, map[string]string{
		"same.txt": "apple", "edit.txt": "banana", "sub/gone.txt": "cherry", "emptied.txt": "damson", "breaks.txt": "elder",
		".env": "hidden", ".git/config": "hidden",
	})
	write(t, root+"2", map[string]string{"beside.txt": "fig", "linked.txt": "hidden"})
	check(t, os.Symlink(filepath.Join(root+"2", "linked.txt"), filepath.Join(root, "link.txt")))
	add(t, library, docs.AddOptions{Paths: []string{root, filepath.Join(root+"2", "beside.txt")}})

	write(t, root, map[string]string{"edit.txt": "grape", "new.txt": "hazel", "emptied.txt": "", "breaks.txt": "PK\x03\x04"})
	check(t, os.RemoveAll(filepath.Join(root, "sub")))
	check(t, os.RemoveAll(root+"2"))
	got := add(t, library, docs.AddOptions{Paths: []string{root}})
	want := map[string]string{
		"same.txt": "unchanged", "edit.txt": "updated", "new.txt": "added", "gone.txt": "dropped",
		"emptied.txt": "updated It is empty", "breaks.txt": "skipped The file is damaged",
	}
	if !maps.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	for word, want := range map[string]int{"apple": 1, "banana": 0, "cherry": 0, "damson": 0, "elder": 1, "fig": 1, "grape": 1, "hazel": 1, "hidden": 0} {
		if got := sources(t, library, ana, word); len(got) != want {
			t.Errorf("%s is in %q, want %d files", word, got, want)
		}
	}
	if _, err := library.Add(t.Context(), docs.AddOptions{Paths: []string{root + "2"}}); err == nil || len(sources(t, library, ana, "fig")) != 1 {
		t.Errorf("a missing folder gave %v, or lost its documents", err)
	}
}

func TestSecretsAreNotStored(t *testing.T) {
	library := open(t, docs.Options{Redactor: redact.New("swordfish99")})
	root := folder(t, map[string]string{"setup.txt": "The token is swordfish99."})
	add(t, library, docs.AddOptions{Paths: []string{root}})
	if got := tooltest.Succeeds(t, library.Tool(), ana, `{"query": "token"}`).Text; !strings.HasSuffix(got, "is [redacted].") {
		t.Errorf("got %q", got)
	}
}

func TestRemove(t *testing.T) {
	library := open(t, docs.Options{})
	root := folder(t, map[string]string{"a.txt": "x", "sub/b.txt": "x", "sub/c.txt": "x", "subway.txt": "x"})
	add(t, library, docs.AddOptions{Paths: []string{root}})

	if _, err := library.Remove(t.Context(), "other", nil); err == nil {
		t.Error("removed a collection that does not exist")
	}
	if _, err := library.Remove(t.Context(), docs.DefaultCollection, []string{root, "typo"}); err == nil {
		t.Error("removed a file that does not exist")
	}
	removed, err := library.Remove(t.Context(), docs.DefaultCollection, []string{filepath.Join(root, "sub"), "team/a.txt"})
	check(t, err)
	left, err := library.List(t.Context())
	check(t, err)
	if removed != 3 || len(left) != 1 || len(left[0].Documents) != 1 || left[0].Documents[0].Name != "team/subway.txt" {
		t.Fatalf("removed %d, leaving %+v", removed, left)
	}
	_, err = library.Remove(t.Context(), docs.DefaultCollection, nil)
	check(t, err)
	if left, err := library.List(t.Context()); len(left) > 0 || err != nil {
		t.Errorf("removing the collection left %+v (%v)", left, err)
	}
}

func TestWordsAreFoundInEveryLanguage(t *testing.T) {
	library := open(t, docs.Options{})
	cases := []struct{ language, text, query string }{
		{"de", "Die Häuser und die Gärten werden von der Firma gepflegt.", "Wer hat das Haus?"},
		{"de-compound", "Der Urlaubsantrag ist bei der Leitung und nicht im Büro abzugeben.", "Urlaub"},
		{"fr", "Les chevaux de la ferme sont dans le pré.", "Où est le cheval ?"},
		{"es", "Las nóminas se pagan el día uno de cada mes y no antes.", "nomina"},
		{"tr", "Bu ve şu kitapları da kütüphaneden alın.", "kitap"},
		{"pl", "Pracownikom przysługuje zwrot kosztów.", "pracownik"},
		{"ru", "Сотрудники обязаны пользоваться ноутбуками.", "где ноутбук?"},
		{"el", "Οι άδειες εγκρίνονται γρήγορα.", "αδεια"},
		{"ar", "يحصل الموظفون على الإجازات السنوية.", "إجازات"},
		{"he", "העובדים מקבלים חופשה בקיץ.", "עובדים"},
		{"hi", "कर्मचारियों को वेतन मिलता है।", "कर्मचारी"},
		{"zh", "员工每年可以申请报销差旅费。", "怎么报销"},
		{"zh-decoy", "销售部的报告在周一发布。", "销售报告"},
		{"ja", "パスワードは毎月変更してください。", "ﾊﾟｽﾜｰﾄﾞ"},
		{"ko", "직원들은 휴가를 신청할 수 있습니다.", "휴가는"},
		{"th", "พนักงานมีสิทธิลาพักร้อนปีละสิบวัน", "ลาพักร้อนกี่วัน"},
		{"en", "The re\u00adimbursement is in the portal.", "What was reimbursed?"},
	}
	files := map[string]string{}
	for _, c := range cases {
		files[c.language+".txt"] = c.text
	}
	add(t, library, docs.AddOptions{Paths: []string{folder(t, files)}})
	for _, c := range cases {
		if got := sources(t, library, ana, c.query); len(got) == 0 || got[0] != "team/"+c.language+".txt" {
			t.Errorf("%s: %q found %q", c.language, c.query, got)
		}
	}
}

func TestEveryPassageIsRanked(t *testing.T) {
	library := open(t, docs.Options{})
	// The best is in the middle of the second shard, and has only words that thousands have.
	filler := strings.Repeat("# Paint\n\nred paint dries slowly outdoors\n\n# Paint\n\ngreen paint dries slowly indoors\n\n", 1050)
	add(t, library, docs.AddOptions{Paths: []string{folder(t, map[string]string{"a.md": filler, "b.md": filler[:len(filler)/10] + "# Wanted\n\nred green\n\n" + filler[:len(filler)/10]})}})
	for _, query := range []string{"red", "red green", "green unicorn"} {
		if got := sources(t, library, ana, query); len(got) == 0 || got[0] != "team/b.md, Wanted" {
			t.Errorf("%q found %q", query, got)
		}
	}
}

func TestLinksWithinAFolderAreFollowed(t *testing.T) {
	library := open(t, docs.Options{})
	root := folder(t, map[string]string{"..2027_01/leave.md": "apple", "..2027_01/it/vpn.md": "banana", ".env": "cherry"})
	for link, target := range map[string]string{
		"..data": "..2027_01", "leave.md": "..data/leave.md", "it": "..data/it", "env.txt": ".env", "loop": ".", "up": "..",
	} {
		check(t, os.Symlink(target, filepath.Join(root, link)))
	}
	got := add(t, library, docs.AddOptions{Paths: []string{root}})
	want := map[string]string{"leave.md": "added", "vpn.md": "added", "env.txt": "skipped it is a link", "up": "skipped it is a link"}
	if !maps.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	tooltest.Contains(t, shown(t, library, "banana"), "team/it/vpn.md")
}

func TestADocumentThatBecameUnreadableIsMarked(t *testing.T) {
	library := open(t, docs.Options{})
	root := t.TempDir()
	for _, step := range []struct {
		content string
		stale   bool
	}{{"apple", false}, {"PK\x03\x04", true}, {"apple", false}} {
		write(t, root, map[string]string{"a.txt": step.content})
		add(t, library, docs.AddOptions{Paths: []string{root}})
		if got := shown(t, library, "apple"); !strings.HasSuffix(got, "apple") || strings.Contains(got, "may be out of date") != step.stale {
			t.Errorf("after %q: %q", step.content, got)
		}
	}
}

func TestAnUploadReplacesItsNamesake(t *testing.T) {
	library := open(t, docs.Options{})
	for i, want := range []docs.Change{docs.Added, docs.Updated} {
		outcome, err := library.Upload(t.Context(), "", "rota.md", fmt.Append(nil, "Rota number ", i))
		if check(t, err); outcome.Change != want {
			t.Errorf("got %+v, want %s", outcome, want)
		}
	}
	collections, err := library.List(t.Context())
	check(t, err)
	if text, err := library.Text(t.Context(), collections[0].Documents[0]); text != "Rota number 1" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestFoldersOfOneNameGiveDocumentsDifferentNames(t *testing.T) {
	library := open(t, docs.Options{})
	root := folder(t, map[string]string{"eu/policies/leave.md": "apple", "us/policies/leave.md": "banana", "uk/policies/leave.md": "cherry"})
	add(t, library, docs.AddOptions{Paths: []string{root + "/eu/policies", root + "/us/policies"}})
	add(t, library, docs.AddOptions{Paths: []string{root + "/uk/policies"}})
	if got := add(t, library, docs.AddOptions{Paths: []string{root + "/eu/policies"}}); got["leave.md"] != "unchanged" {
		t.Errorf("adding one again gave %v", got)
	}
	for word, want := range map[string]string{"apple": "eu", "banana": "us", "cherry": "uk"} {
		if got := sources(t, library, ana, word); len(got) != 1 || got[0] != want+"/policies/leave.md" {
			t.Errorf("%s is in %q", word, got)
		}
	}
}

func TestMarkdownCommentsAreNotStored(t *testing.T) {
	library := open(t, docs.Options{})
	const code = "Write `<!-- so -->`.\n\n```\n<!-- or so -->\n```"
	add(t, library, docs.AddOptions{Paths: []string{folder(t, map[string]string{
		"a.md": "# Pay\n\nMonthly<!-- draft -->.\n\n<!--\n# Layoffs\n\ndraft\n-->\n" + code, "b.md": "<!-- draft -->",
	})}})
	collections, err := library.List(t.Context())
	check(t, err)
	for i, want := range []string{"# Pay\n\nMonthly.\n\n\n" + code, ""} {
		if text, err := library.Text(t.Context(), collections[0].Documents[i]); text != want {
			t.Errorf("got %q, %v", text, err)
		}
	}
	tooltest.Contains(t, shown(t, library, "layoffs draft"), "No document")
}

// staff has 900 people who share 30 first names and 30 last names, and some with a rare first name.
func staff(unique []string) (csv string, names []string) {
	first := strings.Fields("Ada Bo Cem Dana Eli Femi Gus Hana Ivo Jun Kai Lea Mo Nia Omar Pia Raj Sara Tom Uma Vik Wen Xia Yan Zoe Ben Cleo Dev Eva Finn")
	last := strings.Fields("Berg Cruz Diaz Eze Fox Gill Holm Ito Jain Kim Lund Meyer Nowak Okoro Park Quinn Rossi Silva Tan Ueda Vega Wolf Xu Young Zhou Abe Bell Cole Dunn Ek")
	for i := range 900 {
		names = append(names, first[i/30]+" "+last[i%30])
	}
	for i, name := range unique {
		names = append(names, name+" "+last[i])
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	csv = "name,team,office,desk\n"
	for i, name := range names {
		csv += fmt.Sprintf("%s,%s,%s,D%d\n", name, []string{"Sales", "Support", "Finance"}[i%3], []string{"Oslo", "Lisbon"}[i%2], 1000+i)
	}
	return csv, names
}

func TestAPersonIsFoundAmongManySimilarRows(t *testing.T) {
	library := open(t, docs.Options{Model: &wordModel{name: "one"}})
	unique := strings.Fields("Zofia Ignatius Perpetua Thaddeus Wilhelmina Leopold Xiomara Barnaby Zofia Zofia")
	csv, names := staff(unique)
	files := map[string]string{"staff.csv": csv}
	for i := range 8 {
		files[fmt.Sprintf("desk%d.md", i)] = fmt.Sprintf("# Desk\n\nBook a desk on floor %d", i)
	}
	add(t, library, docs.AddOptions{Paths: []string{folder(t, files)}})
	for range 2 { // by words, and then by meaning too
		for _, name := range append(unique, names[:15]...) {
			for _, query := range []string{name + " desk", "Which office and desk does " + name + " have?"} {
				if got := shown(t, library, query); strings.Count(got, "\n"+name) != strings.Count(csv, "\n"+name) || !strings.Contains(got, "name,team,office,desk") {
					t.Errorf("%q did not find each row, with the header", query)
				}
			}
		}
		check(t, library.CatchUp(t.Context()))
	}
}
