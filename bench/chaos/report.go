package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/fakechat"
)

const (
	offendersShown = 5 // of each counter
	timeOfDay      = "15:04:05.000"
)

// logbook is what the run did. It is safe for concurrent use until the report reads it.
type logbook struct {
	mu         sync.Mutex
	counts     map[string]int
	episodes   []episode
	recoveries []recovery
}

// episode is a fault as it happened.
type episode struct {
	fault
	began, ended time.Time
}

type recovery struct {
	killed time.Time
	took   time.Duration
	turns  int
}

func (l *logbook) add(what string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counts == nil {
		l.counts = map[string]int{}
	}
	l.counts[what]++
}

func (l *logbook) note(e episode) {
	l.add(e.name)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.episodes = append(l.episodes, e)
}

func (l *logbook) recovered(r recovery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recoveries = append(l.recoveries, r)
}

func (w *world) report(ctx context.Context, out io.Writer, v verdict) {
	for _, c := range counters {
		offences := v.of(c)
		for _, o := range offences[:min(len(offences), offendersShown)] {
			fmt.Fprintf(out, "\n== %s: %s\n", c, o.detail)
			if o.question != nobody {
				w.describe(ctx, out, w.plan.questions[o.question])
			}
		}
	}
	if len(v.offences) > 0 {
		fmt.Fprintln(out, "\nFaults, by time:")
		slices.SortFunc(w.log.episodes, func(a, b episode) int { return a.began.Compare(b.began) })
		for _, e := range w.log.episodes {
			fmt.Fprintf(out, "  %s to %s  %s (%s)\n", e.began.Format(timeOfDay), e.ended.Format(timeOfDay), e.name, e.occupies())
		}
	}

	printCounts(out, "Injected", w.log.counts)
	refusals := map[string]int{}
	for _, s := range w.sites {
		for _, reason := range s.Board().Refusals() {
			refusals[reason]++
		}
	}
	for _, reason := range w.model.Refusals() {
		refusals[reason]++
	}
	printCounts(out, "Requests refused as malformed", refusals)
	printCounts(out, "Visible failures", v.failures)
	w.log.printRecoveries(out)
	fmt.Fprintln(out)
	for _, name := range slices.Sorted(maps.Keys(w.sites)) {
		fmt.Fprintf(out, "%7d calls to %s, of which its limits refused %d\n", w.sites[name].calls.Load(), name, w.sites[name].RateLimited())
	}
	for _, f := range feats {
		fmt.Fprintf(out, "%7d %s\n", v.done[f], f)
	}
	fmt.Fprintf(out, "%7d answers overtaken because Slack's limit refused the read that keeps order\n\n", v.overtaken)
	for _, c := range counters {
		fmt.Fprintf(out, "%7d %s\n", len(v.of(c)), c)
	}
}

func printCounts(out io.Writer, title string, counts map[string]int) {
	fmt.Fprintf(out, "\n%s:\n", title)
	if len(counts) == 0 {
		fmt.Fprintln(out, "   none")
	}
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(out, "%7d %s\n", counts[what], strings.ReplaceAll(what, "\n", " "))
	}
}

// printRecoveries sets apart the kills near a crash of Postgres, after which
// replicas wait before they take anyone for dead.
func (l *logbook) printRecoveries(out io.Writer) {
	fmt.Fprintln(out, "\nFrom a kill until all its turns were resumed:")
	for _, r := range l.recoveries {
		if r.turns == 0 {
			continue
		}
		fmt.Fprintf(out, "%6.1fs turns: %d", r.took.Seconds(), r.turns)
		if slices.ContainsFunc(l.episodes, func(e episode) bool {
			return e.target == theDatabase && e.began.Before(r.killed.Add(r.took)) && e.ended.Add(store.DeadAfter).After(r.killed)
		}) {
			fmt.Fprint(out, ", with Postgres down meanwhile or just before")
		}
		fmt.Fprintln(out)
	}
}

// describe prints all that is known of a question.
func (w *world) describe(ctx context.Context, out io.Writer, q question) {
	message := w.sent[q.number]
	fmt.Fprintf(out, "%s on %s, message %s at %v: %+v\n", tag(q.number), q.platform, message.ID, message.Place, q)

	messages := w.sites[q.platform].Board().Messages(w.placeOf(q))
	const before, after = 3, 16
	at := slices.IndexFunc(messages, func(m fakechat.Message) bool { return m.ID == message.ID })
	for _, m := range messages[max(at-before, 0):min(at+after, len(messages))] {
		text := strings.Join(strings.Fields(m.Text), " ")
		if len(text) > 90 {
			text = text[:40] + " … " + text[len(text)-40:]
		}
		fmt.Fprintf(out, "  %s bot=%t %q buttons=%v progress=%q streaming=%t edits=%d files=%q\n",
			m.ID, m.FromBot, text, m.Buttons, m.Progress, m.Streaming, m.Edits, chat.NamesOf(m.Files))
	}

	var turn int64
	var row string
	err := w.db.QueryRow(ctx, `
		SELECT id, json_build_object('id', id, 'seq', seq, 'state', state, 'outcome', outcome, 'crashes', crashes, 'sent', sent,
			'created', created_at, 'finished', finished_at,
			'calls', ARRAY(SELECT concat_ws(' ', call_key, tool, status, started_at) FROM tool_calls WHERE turn_id = u.id ORDER BY id))::text
		FROM turns u WHERE platform = $1 AND message_id = $2`, string(q.platform), string(message.ID)).Scan(&turn, &row)
	if err != nil {
		fmt.Fprintln(out, "  turn:", err)
		return
	}
	fmt.Fprintln(out, "  turn:", row)
	for _, line := range w.fleet.grep(regexp.MustCompile(fmt.Sprintf(`"turn":%d\b`, turn))) {
		fmt.Fprintln(out, " ", line)
	}
}
