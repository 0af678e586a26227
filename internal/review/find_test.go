package review_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/audittest"
	"github.com/errandbot/errand/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type (
	turn = audittest.Turn
	call = audittest.Call
)

func TestFiltersFindTheSameBeforeAndAfterSealing(t *testing.T) {
	db := audittest.New(t)
	now := time.Now().Truncate(time.Second)
	db.Add(turn{Time: now.Add(-3 * time.Hour)}, call{Arguments: `{"location":"Troms\u00f8"}`, Result: "Snow, -3°C"})
	db.Add(turn{Time: now.Add(-2 * time.Hour), Platform: "discord", Channel: "77", ChannelName: "ops", User: "9", UserName: "Bo Berg"},
		call{Tool: "run_code", Arguments: `{"code":"one\nsnow"}`, Result: `東京の天気 {"c":"caf\u00e9","n":"Broken.\nReplace"}`, Status: store.CallError})
	db.Add(turn{Time: now, Channel: "D1", Direct: true}, call{Arguments: "secret snow"})
	db.Add(turn{Time: now}, call{Arguments: "snow", Status: store.CallRunning})
	db.Exec(`UPDATE tool_calls SET decided_by = 'U7', decided_by_name = 'Zoë Anne-Marie Roy' WHERE id = 2`)

	for range 2 {
		db.WantFound(review.Filter{}, 4, 3, 2, 1)
		db.WantFound(review.Filter{Before: 3}, 2, 1)
		db.WantFound(review.Filter{Platform: "discord"}, 2)
		db.WantFound(review.Filter{Channel: "#General"}, 4, 1)
		db.WantFound(review.Filter{Channel: "77"}, 2)
		db.WantFound(review.Filter{User: "U1"}, 4, 3, 1)
		db.WantFound(review.Filter{User: "bo berg"}, 2)
		db.WantFound(review.Filter{User: "@Bo"}, 2)
		db.WantFound(review.Filter{User: "general"})
		db.WantFound(review.Filter{Tool: "get_weather", Status: "ok"}, 3, 1)
		db.WantFound(review.Filter{Status: "running"}, 4)
		db.WantFound(review.Filter{Status: "error, running"}, 4, 2)
		db.WantFound(review.Filter{Tool: "weather"}, 4, 3, 1)
		db.WantFound(review.Filter{User: "berg bö"}, 2)
		db.WantFound(review.Filter{Approver: "Zoe Roy"}, 2)
		db.WantFound(review.Filter{Approver: "marie,nobody"}, 2)
		db.WantFound(review.Filter{Words: "CAFE replace"}, 2)
		db.WantFound(review.Filter{Words: "café tromso"})
		db.WantFound(review.Filter{Words: "tromso"}, 1)
		db.WantFound(review.Filter{Since: now.Add(-2 * time.Hour), Until: now}, 2)
		db.WantFound(review.Filter{Words: "SNOW"}, 4, 2, 1)
		db.WantFound(review.Filter{Words: "snow tromsø"}, 1)
		db.WantFound(review.Filter{Words: "天気", Status: "error"}, 2)
		db.WantFound(review.Filter{Words: "sno"})
		db.WantFound(review.Filter{Words: "secret"})
		db.WantFound(review.Filter{Words: "secret", ShowDirect: true}, 3)
		db.Seal()
	}
}

func TestFindPagesAcrossBlocksAndBatches(t *testing.T) {
	db := audittest.New(t)
	db.Add(turn{})
	db.Exec(`
		INSERT INTO tool_calls (id, turn_id, call_key, platform, workspace, channel, channel_name, direct, user_id, user_name,
			model, tool, effect, arguments, status, finished_at) OVERRIDING SYSTEM VALUE
		SELECT 37 * n, 1, n, 'slack', '', '', '', false, '', '', '', 't', 'read', 'third' || n % 3,
			CASE WHEN n % 2 = 0 THEN 'ok' ELSE 'running' END, CASE WHEN n % 2 = 0 THEN now() END
		FROM generate_series(1, 1300) n`)
	var (
		all, some []int64
		vouchers  []store.Signature
	)
	for n := int64(1300); n > 0; n-- {
		vouchers = append(vouchers, store.Signature{ID: 37 * n, Value: db.Log.Vouch(1, strconv.FormatInt(n, 10))})
		if all = append(all, 37*n); n%3 == 1 {
			some = append(some, 37*n)
		}
	}
	if err := db.Do(t.Context(), store.SignCalls(vouchers)); err != nil {
		t.Fatal(err)
	}
	db.Seal()
	db.WantFound(review.Filter{}, all...)
	db.WantFound(review.Filter{Words: "third1"}, some...)
	if report := db.WantIntact(); report.Sealed != 650 || report.Unsealed != 650 {
		t.Errorf("got %+v", report)
	}
}

func export(t *testing.T, db audittest.DB, format review.Format, filter review.Filter) *bytes.Buffer {
	t.Helper()
	var out bytes.Buffer
	if err := review.Export(t.Context(), db.Store, db.Log, &out, format, filter, "Bo"); err != nil {
		t.Fatal(err)
	}
	if strings.ContainsAny(out.String(), "\x1b\u009b\x7f\u202e") {
		t.Errorf("a control character got out: %q", &out)
	}
	return &out
}

func TestExportKeepsTextAsText(t *testing.T) {
	db := audittest.New(t)
	cells := map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "\t \n=1": "'\t \n=1", "\ufeff＝1": "'\ufeff＝1",
		"a\",=1\n;=2": "a\",=1\n;=2", "\x1b[2J\u009b\x7f\u202e\U000e0041": `\u001b[2J\u009b\u007f\u202e\udb40\udc41`,
	}
	for text := range cells {
		db.Add(turn{User: "U1", UserName: text}, call{Tool: text, Arguments: text, Result: text})
	}
	rows, err := csv.NewReader(export(t, db, review.CSV, review.Filter{})).ReadAll()
	if err != nil || len(rows) != len(cells)+1 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	lines := json.NewDecoder(export(t, db, review.JSONLines, review.Filter{}))
	for _, row := range rows[1:] {
		var line map[string]any
		if err := lines.Decode(&line); err != nil || len(line) != len(row) {
			t.Fatalf("%v, %v", line, err)
		}
		for _, name := range []string{"user_name", "tool", "arguments", "result"} {
			want, exact := cells[line[name].(string)]
			if got := row[slices.Index(rows[0], name)]; !exact || got != want {
				t.Errorf("%s: JSON has %q and CSV %q, want %q", name, line[name], got, want)
			}
		}
	}
}

func TestExportHidesDirectMessagesAndIsRecorded(t *testing.T) {
	db := audittest.New(t)
	db.Add(turn{Channel: "D1", Direct: true}, call{Arguments: "walrus", Result: "walrus"})
	for _, format := range []review.Format{review.CSV, review.JSONLines} {
		if out := export(t, db, format, review.Filter{}).String(); strings.Contains(out, "walrus") || !strings.Contains(out, `"hidden"`) {
			t.Errorf("got %s", out)
		}
	}
	if out := export(t, db, review.CSV, review.Filter{Words: "walrus", ShowDirect: true}).String(); strings.Count(out, "walrus") != 2 {
		t.Errorf("got %s", out)
	}
	if db.Number(`SELECT count(*) FROM events WHERE actor = 'Bo' AND action = 'export' AND detail NOT LIKE '%walrus%'`) != 3 ||
		db.Number(`SELECT count(*) FROM events WHERE detail LIKE '%with the content of direct messages'`) != 1 {
		t.Error("each export must be recorded, without its search words")
	}

	db.Exec(`ALTER TABLE events ADD CHECK (false) NOT VALID`)
	var out bytes.Buffer
	if err := review.Export(t.Context(), db.Store, db.Log, &out, review.CSV, review.Filter{}, "Bo"); err == nil || out.Len() > 0 {
		t.Errorf("an export that could not be recorded wrote %q, %v", &out, err)
	}
}

func TestFiltersThatCanMatchNothingAreRefused(t *testing.T) {
	now := time.Now()
	for _, filter := range []review.Filter{{Status: "fine"}, {Words: "?!"}, {Words: fmt.Sprint(rand.Perm(33))}, {Since: now, Until: now}} {
		if filter.Check() == nil {
			t.Errorf("%#v was accepted", filter)
		}
	}
}
