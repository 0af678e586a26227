package main

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakeweather"
)

// record stops the replicas, and writes down what the fakes saw and what the audit log says.
func (w *world) record(ctx context.Context) (outcome, error) {
	if err := w.fleet.stop(); err != nil {
		return outcome{}, err
	}
	showings, err := w.showings(ctx)
	o := outcome{threads: w.markUnordered(w.threads()), showings: showings, steps: w.crowd.steps, links: w.links(), rejectedEvents: int(w.events.rejected.Load())}
	if err != nil {
		return o, err
	}
	for name, s := range w.sites {
		o.traffic = append(o.traffic, traffic{name, int(s.calls.Load()), s.RateLimited()})
	}
	for _, call := range w.provider.Calls() {
		number := questionIn(call.Arguments)
		o.requests, o.accountUses = append(o.requests, toolUse{accountTool, number}), append(o.accountUses, accountUse{number, call.User})
	}
	for tool, subjects := range map[string][]string{
		// No place is asked about twice, and a forecast follows only from its look-up.
		weatherTool: w.weather.Subjects(fakeweather.Geocoding),
		searchTool:  w.search.Queries(),
		writeTool:   w.desk.Subjects(writeTool),
		guardedTool: w.desk.Subjects(guardedTool),
	} {
		for _, subject := range subjects {
			o.requests = append(o.requests, toolUse{tool, questionIn(subject)})
		}
	}
	if output, err := w.fleet.command(ctx, 0, "audit", "verify").CombinedOutput(); err != nil {
		o.auditError = fmt.Sprintf("%v: %s", err, output)
	}
	listing, err := w.fleet.command(ctx, 0, "audit", "list", "--json").Output()
	if err != nil {
		return o, fmt.Errorf("bot audit list: %w", err)
	}
	for line := range strings.Lines(string(listing)) {
		var row struct {
			Tool, Status string
			Arguments    json.RawMessage
		}
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			return o, fmt.Errorf("bot audit list: %w", err)
		}
		o.audit = append(o.audit, auditRow{toolUse{row.Tool, questionIn(string(row.Arguments))}, row.Status})
	}
	return o, nil
}

// placeOf is where the answer to a question belongs.
func (w *world) placeOf(q question) fakechat.Place {
	if q.thread == 0 {
		return w.sent[q.number].Place
	}
	return w.sent[q.number].Thread()
}

// aside matches a link to sign in, and the notices that a thread is waiting.
var aside = regexp.MustCompile(signInLink.String() + `|I will answer you|will read this`)

// isAside reports whether a message of the bot's is no part of any answer.
func isAside(m fakechat.Message) bool { return m.Only != "" || aside.MatchString(m.Text) }

func (w *world) threads() []thread {
	var threads []thread
	index := map[spot]int{}
	for _, q := range w.plan.questions {
		at := spot{q.platform, w.placeOf(q)}
		if _, known := index[at]; !known {
			index[at] = len(threads)
			messages := w.sites[q.platform].Board().Messages(at.Place)
			// A DM starts with its greeting. A thread does not hold its root, and is taken whole.
			first := slices.IndexFunc(messages, func(m fakechat.Message) bool { return m.ID == w.sent[q.number].ID })
			replies := slices.DeleteFunc(messages[first+1:], func(m fakechat.Message) bool { return !m.FromBot || isAside(m) })
			threads = append(threads, thread{replies: replies})
		}
		threads[index[at]].asked = append(threads[index[at]].asked, q)
	}
	return threads
}

var unorderedLine = regexp.MustCompile(`ahead of its turn.*"message":"([\d.]+)".*is rate limited`)

// markUnordered believes the logs only under real limits: an injected 429 is over in a second, which the bot must wait out.
func (w *world) markUnordered(threads []thread) []thread {
	if !w.plan.limits {
		return threads
	}
	logged := map[string]bool{}
	for _, line := range w.fleet.grep(unorderedLine) {
		logged[unorderedLine.FindStringSubmatch(line)[1]] = true
	}
	for i, t := range threads {
		for _, q := range t.asked {
			if logged[string(w.sent[q.number].ID)] {
				threads[i].unordered = append(threads[i].unordered, q.number)
			}
		}
	}
	return threads
}
