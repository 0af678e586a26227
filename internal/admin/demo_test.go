package admin_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/errandbot/errand/testkit/audittest"
)

// addDemo fills an installation with a few days of ordinary use. Turns 1 to 3 are one thread in #support.
func addDemo(db audittest.DB) {
	support := turn{Channel: "C7", ChannelName: "support", User: "U1", UserName: "Ana Lima", Link: "https://chat.example/p1"}
	ask := func(base turn, question, answer string, calls ...call) int64 {
		base.Question, base.Answer = question, answer
		return db.Add(base, calls...)
	}
	ask(support, "Refund order 10442, it arrived broken.", "Done: 49.00 goes back to their card within three days.",
		call{Tool: "issue_refund", Arguments: `{"order":10442,"amount":"49.00"}`, Result: strings.Repeat("ledger entry posted\n", 400), After: 300 * time.Millisecond, Took: 340 * time.Millisecond})
	support.User, support.UserName = "U2", "Bo Berg"
	ask(support, "How long do customers have to return things?", "14 days from delivery, according to the handbook.",
		call{Tool: "search_docs", Arguments: `{"query":"return window"}`, Result: "Returns: 14 days from delivery.", Took: 12 * time.Millisecond})
	ask(support, "And for sale items?", "The handbook does not say.")
	db.Exec(`
		UPDATE tool_calls SET effect = 'write', decided_by = 'U3', decided_by_name = 'Zoë Park', decided_at = started_at WHERE id = 1;
		UPDATE messages SET asked = text, text = 'Thanks, sorted.', edited_at = now() WHERE seq = 1;
		UPDATE messages SET files = '{"attachments": [{"name": "terms.pdf"}]}' WHERE seq = 3;
		INSERT INTO attachments (thread_id, seq, position, name, text, problem) VALUES (1, 3, 0, 'terms.pdf', 'Terms of sale, 2027.', '');
		UPDATE turns SET shown = '{"runs": [[1, 2]], "notes": [1], "withheld": [{"seq": 1, "tool": "issue_refund"}]}' WHERE id = 3;
		INSERT INTO feedback (turn_id, user_id, user_name, good, comment) VALUES (1, 'U1', 'Ana Lima', true, ''), (2, 'U3', 'Zoë Park', false, 'It has been 30 days since March.');
		INSERT INTO notes (platform, workspace, channel, user_id, user_name, text) VALUES
			('slack', 'T1', 'C7', 'U1', 'Ana Lima', 'Refunds over 200 need a second approval.'), ('slack', 'T1', 'D1', 'U1', 'Ana Lima', 'My walrus');
		INSERT INTO schedules (platform, workspace, channel, root, channel_name, direct, user_id, user_name, prompt, cron, time_zone, next_run_at) VALUES
			('slack', 'T1', 'C7', '', 'support', false, 'U2', 'Bo Berg', 'Summarise yesterday’s open tickets', '0 8 * * 1-5', 'Asia/Tokyo', '2029-07-02 23:00Z'),
			('slack', 'T1', 'D1', '', '', true, 'U1', 'Ana Lima', 'Feed the walrus', '', 'UTC', '2029-08-01 09:00Z');
		INSERT INTO grants (server, platform, user_id, sealed) VALUES ('linear', 'slack', 'U1', ''), ('notion', '', '', '')`)

	ask(turn{Channel: "D1", Direct: true, User: "U1", UserName: "Ana Lima"}, "About my walrus", "Your walrus is well.")
	help := turn{Platform: "discord", Channel: "42", ChannelName: "community", User: "7", UserName: "Noor"}
	for _, q := range [][4]string{
		{"How do I export to PDF?", "Choose File, then Export.", "solved"}, {"Is there a Linux client?", "", "unanswered", "the documents do not say"},
		{"Can I share a folder?", "Yes, from its menu.", "shadow"}, {"Morning all!", "", "skipped", "a greeting"},
	} {
		db.Exec(`INSERT INTO help_questions (turn_id, channel, result, reason, counts) VALUES ($1, '42', $2, $3, true)`, ask(help, q[0], q[1]), q[2], q[3])
	}
	db.Exec(`UPDATE turns SET kind = 'volunteered', outcome = CASE result WHEN 'solved' THEN 'answered' ELSE 'silent' END FROM help_questions WHERE id = turn_id`)

	people := [][2]string{{"U1", "Ana Lima"}, {"U2", "Bo Berg"}, {"U3", "Zoë Park"}, {"U4", "Dev Patel"}, {"trigger:deploys", "deploys"}}
	rooms, tools := []string{"engineering", "sales", "ops"}, []string{"search_docs", "web_search", "get_weather", "run_code"}
	for n := range 60 {
		who, room := people[n*n%7%5], rooms[n*n%5%3]
		earlier := turn{
			Channel: "C" + strings.ToUpper(room), ChannelName: room, User: who[0], UserName: who[1],
			Time: time.Now().Add(-time.Duration(60-n) * time.Duration(60-n) * time.Minute), Took: time.Duration(900+n*n*37%4000) * time.Millisecond,
		}
		ask(earlier, fmt.Sprintf("What changed in release 2.%d?", n), "Mostly fixes to sync, and a faster editor.",
			call{Tool: tools[n*n%11%4], Arguments: fmt.Sprintf(`{"query":"release 2.%d"}`, n), Result: "Release notes", Took: time.Duration(20+n*13%400) * time.Millisecond})
	}
	db.Exec(`
		UPDATE turns SET outcome = 'failed' WHERE id % 29 = 0;
		INSERT INTO model_calls (turn_id, model, started_at, duration_ms, input_tokens, cached_tokens, output_tokens, cost, error)
		SELECT id, CASE WHEN id % 4 = 0 THEN 'anthropic/claude-haiku' ELSE 'openai/gpt-5-mini' END, created_at, 280, 1500 + id * 91 % 3000, 1000, 80, 0.004 * (1 + id % 7), '' FROM turns;
		INSERT INTO spending SELECT (started_at AT TIME ZONE 'UTC')::date, platform, channel, user_id, sum(input_tokens + output_tokens), sum(cost), 0
		FROM model_calls JOIN turns ON id = turn_id GROUP BY 1, 2, 3, 4`)
	db.Seal()
}
