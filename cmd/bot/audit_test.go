package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/errandbot/errand/testkit/audittest"
	"github.com/errandbot/errand/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestAuditListAndShow(t *testing.T) {
	cli := newAuditCLI(t)
	const hostile = "\x1b]0;title\a\u009b2J\r\u202e\t\nStatus     ok"
	cli.db.Add(audittest.Turn{Direct: true, Channel: "D1"}, audittest.Call{Arguments: `{"location":"Oslo"}`, Result: "snow"})
	cli.db.Add(audittest.Turn{User: "U2", UserName: hostile}, audittest.Call{Tool: hostile, Arguments: hostile, Result: hostile, Status: "error"})

	var line map[string]any
	if err := json.Unmarshal([]byte(cli.ok("audit list --json --user ana --since 2h --tool get_weather --status ok")), &line); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]any{
		"id": 1.0, "platform": "slack", "channel": "D1", "user": "U1", "tool": "get_weather",
		"arguments": `{"location":"Oslo"}`, "result": "snow", "status": "ok", "duration_ms": 0.0,
	} {
		if line[name] != want || line["time"] == nil {
			t.Errorf("%s is not %v in %v", name, want, line)
		}
	}
	for command, lines := range map[string]int{
		"audit list": 3, "audit list --limit 1": 2, "audit list --limit 0 --json": 2, "audit list --channel general": 2,
		"audit list --status ok,error": 3, "audit list --status error --status ok": 3, "audit list --tool weather": 2, "audit list --approver ana": 0,
		"audit list --until 2020-01-01": 0, "audit list --platform discord": 0, "audit list --search oslo": 2, "audit show 2 --json": 1, "audit show 2": 17,
	} {
		out := cli.ok(command)
		if strings.Count(out, "\n") != lines || strings.ContainsAny(out, "\x1b\a\u009b\r\u202e") || strings.Contains(out, "\nStatus     ok") {
			t.Errorf("%s printed %q, want %d safe lines", command, out, lines)
		}
	}
	cli.db.Add(audittest.Turn{}, make([]audittest.Call, 50)...)
	if table, lines := strings.Count(cli.ok("audit list"), "\n"), strings.Count(cli.ok("audit list --json"), "\n"); table != 51 || lines != 52 {
		t.Errorf("of 52 calls, the table has %d lines and the JSON %d", table, lines)
	}
	cli.fails("audit list --since tuesday", "is not a time")
	cli.fails("audit list --status fine", "use one of ok")
	cli.fails("audit show 99", "no call 99")
}

func TestAuditDaysAreThoseOfTheConsole(t *testing.T) {
	cli := newAuditCLI(t)
	cli.db.Add(audittest.Turn{Time: time.Date(2026, 1, 5, 20, 0, 0, 0, time.UTC)}, audittest.Call{})
	for _, command := range []string{"audit list --since 2026-01-06 --until 2026-01-06", "audit show 1"} {
		if out := cli.ok(command); !strings.Contains(out, "2026-01-06 05:00:00") {
			t.Errorf("%s does not keep Tokyo's time: %q", command, out)
		}
	}
}

func TestAuditExportVerifyAndForget(t *testing.T) {
	cli := newAuditCLI(t)
	cli.db.Add(audittest.Turn{Direct: true, Channel: "D1"}, audittest.Call{Result: "walrus"})
	if strings.Contains(cli.ok("audit export"), "walrus") || !strings.Contains(cli.ok("audit export --format jsonl --include-dms"), "walrus") {
		t.Error("an export must hold a DM's content only when asked")
	}
	_, head, _ := strings.Cut(cli.ok("audit verify"), "Head:")
	if !strings.HasPrefix(strings.TrimSpace(head), "3:") {
		t.Fatalf("the call and both exports must be sealed, but the head is %q", head)
	}

	cli.fails("forget", "--user")
	cli.fails("forget --user Ana", "not a name")
	cli.fails("forget --user discord:U1", "nothing is held")
	cli.fails("forget --user slack:", "name one user")
	cli.ok("forget --user slack:U1")
	if out := cli.ok("audit show 1"); !strings.Contains(out, "(erased)") || strings.Contains(out, "walrus") {
		t.Errorf("got %s", out)
	}

	cli.key = "another-key-for-the-audit-log"
	cli.fails("audit verify", "bot audit rekey")
	cli.stdin = audittest.Key + "\n"
	cli.ok("audit rekey --old-key-file -")
	cli.ok("audit verify --head " + head)
	cli.fails("audit verify --head 3", "is not a head")
	cli.db.Exec(`UPDATE tool_calls SET user_id = 'U2'`)
	cli.fails("audit verify", "call 1 was changed")
}

// auditCLI runs commands on a database that the test can write to.
type auditCLI struct {
	t          *testing.T
	db         audittest.DB
	key, stdin string
}

func newAuditCLI(t *testing.T) *auditCLI {
	t.Chdir(t.TempDir())
	return &auditCLI{t: t, db: audittest.New(t), key: audittest.Key}
}

func (c *auditCLI) run(command string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	environ := []string{"DATABASE_URL=" + c.db.Pool().Config().ConnString(), "BOT_AUDIT_KEY=" + c.key, "BOT_DATA_DIR=" + c.t.TempDir(), "BOT_TIMEZONE=Asia/Tokyo"}
	code = run(c.t.Context(), strings.Fields(command), environ, strings.NewReader(c.stdin), &out, &errs)
	return code, out.String(), errs.String()
}

func (c *auditCLI) ok(command string) string {
	c.t.Helper()
	code, stdout, stderr := c.run(command)
	if code != 0 {
		c.t.Fatalf("bot %s: exit %d: %s", command, code, stderr)
	}
	return stdout
}

func (c *auditCLI) fails(command, want string) {
	c.t.Helper()
	if code, _, stderr := c.run(command); code == 0 || !strings.Contains(stderr, want) {
		c.t.Errorf("bot %s: exit %d: %s; want a failure with %q", command, code, stderr, want)
	}
}
