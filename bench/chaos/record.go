package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakeweather"
)

// record stops the replicas, and writes down what the fakes saw and what the audit log says.
func (w *world) record(ctx context.Context) (outcome, error) {
	if err := w.fleet.stop(); err != nil {
		return outcome{}, err
	}
	showings, err := w.showings(ctx)
	o := outcome{threads: w.threads(), showings: showings}
	if err != nil {
		return o, err
	}
	for tool, subjects := range map[string][]string{
		// No place is asked about twice, and a forecast follows only from its look-up.
		weatherTool: w.weather.Subjects(fakeweather.Geocoding),
		searchTool:  w.search.Queries(),
		writeTool:   w.desk.Subjects(writeTool),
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

func (w *world) threads() []thread {
	type address struct {
		chat.Platform
		fakechat.Place
	}
	var threads []thread
	index := map[address]int{}
	for _, q := range w.plan.questions {
		at := address{q.platform, w.placeOf(q)}
		if _, known := index[at]; !known {
			index[at] = len(threads)
			messages := w.sites[q.platform].Board().Messages(at.Place)
			// A DM starts with its greeting. A thread does not hold its root, and is taken whole.
			first := slices.IndexFunc(messages, func(m fakechat.Message) bool { return m.ID == w.sent[q.number].ID })
			replies := slices.DeleteFunc(messages[first+1:], func(m fakechat.Message) bool { return !m.FromBot })
			threads = append(threads, thread{replies: replies})
		}
		threads[index[at]].asked = append(threads[index[at]].asked, q)
	}
	return threads
}
