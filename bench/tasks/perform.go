package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakesearch"
)

// result is all that came of a task.
type result struct {
	usage
	began     time.Time
	took      time.Duration
	exchanges []exchange
	// notes and schedules are those that the task's channel has in the end.
	notes     []string
	schedules []schedule
}

// exchange is one request, and what the bot did about it.
type exchange struct {
	request, answer string
	// failed says that the answer is the bot's own notice of a failure.
	failed bool
	files  []chat.File
	calls  []call
}

type call struct{ Tool, Arguments, Status, Result string }

type schedule struct {
	Text, Cron string
	Next       time.Time
	// Reminder says that Text is posted as it is, and not carried out.
	Reminder bool
}

func (r result) last() exchange { return r.exchanges[len(r.exchanges)-1] }

// perform plays a task in a channel of its own. All those have one name, so that a server can cache the prompt's start.
func (s *stage) perform(ctx context.Context, t task) (result, error) {
	var found []fakesearch.Page
	for _, p := range t.finds {
		found = append(found, fakesearch.Page{Title: p.title, URL: s.web.URL + "/" + p.path, Snippet: p.snippet})
	}
	s.search.SetPages(found...)
	place := s.slack.AddChannel("team")
	for _, l := range t.thread {
		place = s.slack.Say(fakechat.Post{Place: place, User: s.people[l.author], Text: l.text}).Thread()
	}

	r, files := result{began: time.Now()}, t.files
	for _, request := range t.requests {
		request = strings.ReplaceAll(request, theWeb, s.web.URL)
		message := s.slack.Say(fakechat.Post{Place: place, User: s.ana, Mention: true, Text: request, Files: files})
		e, err := s.await(ctx, message, t.approves)
		if err != nil {
			return r, err
		}
		e.request = request
		r.exchanges, place, files = append(r.exchanges, e), message.Thread(), nil
	}
	r.took = time.Since(r.began)
	return r, s.readChannel(ctx, place.Channel, &r)
}

// await decides on each request for approval, until a message's turn has ended.
func (s *stage) await(ctx context.Context, message fakechat.Message, approves string) (e exchange, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.turnTime+time.Minute)
	defer cancel()
	var turn, decided int64
	for state := ""; state != "done"; {
		if err := clock.Sleep(ctx, 20*time.Millisecond); err != nil {
			return e, fmt.Errorf("waiting for the answer: %w\n%s", err, s.bot.Output())
		}
		var waiting int64
		var tool string
		err := s.db.QueryRow(ctx, `
			SELECT u.id, u.state, coalesce(u.outcome <> 'answered', false), coalesce(c.id, 0), coalesce(c.tool, '')
			FROM turns u LEFT JOIN tool_calls c ON c.turn_id = u.id AND c.status = 'waiting'
			WHERE u.message_id = $1 ORDER BY c.id LIMIT 1`, string(message.ID)).Scan(&turn, &state, &e.failed, &waiting, &tool)
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return e, err
		}
		if state == "waiting" && waiting > decided && s.decide(message.Thread(), tool == approves) {
			decided = waiting
		}
	}
	for _, m := range s.slack.Board().Replies(message.Thread()) {
		if m.ID > message.ID { // Slack's IDs are times
			e.answer, e.files = e.answer+m.Text+"\n", append(e.files, m.Files...)
		}
	}
	rows, _ := s.db.Query(ctx, `SELECT tool, arguments, status, result FROM tool_calls WHERE turn_id = $1 ORDER BY id`, turn)
	e.calls, err = pgx.CollectRows(rows, pgx.RowToStructByPos[call])
	return e, err
}

// decide presses a button of a thread's request, and reports whether there was one.
func (s *stage) decide(thread fakechat.Place, approve bool) bool {
	verb := chat.Deny
	if approve {
		verb = chat.Approve
	}
	return slices.ContainsFunc(s.slack.Board().Replies(thread), func(m fakechat.Message) bool { return s.slack.Press(m, s.ana, verb) == nil })
}

// readChannel fills in a channel's usage, notes and schedules. It deletes the
// schedules, which could otherwise fall due during another task.
func (s *stage) readChannel(ctx context.Context, channel string, r *result) error {
	err := s.db.QueryRow(ctx, `
		SELECT coalesce(min(model), ''), count(*), coalesce(sum(input_tokens), 0), coalesce(sum(cached_tokens), 0), coalesce(sum(output_tokens), 0),
			ARRAY(SELECT text FROM notes WHERE channel = $1)
		FROM model_calls WHERE turn_id IN (SELECT id FROM turns WHERE channel = $1)`, channel).
		Scan(&r.Model, &r.Requests, &r.Input, &r.Cached, &r.Output, &r.notes)
	if err != nil {
		return err
	}
	if r.last().failed && !s.modelHasAnswered(ctx) {
		return fmt.Errorf("the model does not answer. The bot says: %s", strings.TrimSpace(r.last().answer))
	}
	rows, _ := s.db.Query(ctx, `DELETE FROM schedules WHERE channel = $1 RETURNING prompt, cron, next_run_at, plain`, channel)
	r.schedules, err = pgx.CollectRows(rows, pgx.RowToStructByPos[schedule])
	return err
}

// modelHasAnswered tells a model that failed one task from one that is not set up, which deserves no score.
func (s *stage) modelHasAnswered(ctx context.Context) (has bool) {
	err := s.db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM model_calls WHERE error = '' OR output_tokens > 0)`).Scan(&has)
	return err == nil && has
}
