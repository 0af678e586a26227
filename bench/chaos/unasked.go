package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
)

// This file has what the bot does with nobody waiting: help questions, webhooks and reminders.

const (
	// One of those comes for so many messages.
	messagesPerCue = 15
	maxSlackCues   = 45
	// Each platform has a help channel for so many cues, which keeps it under its limits, and a trigger for so many.
	cuesPerHelpChannel, cuesPerTrigger = 40, 200

	hookToken = "the-token-of-the-chaos-run"
	handbook  = "# Vacation\n\nEveryone gets 27 vacation days a year."
)

// cue is something that must lead to one post.
type cue struct {
	number   int
	at       time.Duration
	kind     chat.Kind
	platform chat.Platform
	// repeated says that it is delivered twice.
	repeated bool
}

func (c cue) tag() string { return fmt.Sprintf("u%dx", c.number) }

// drawCues puts few on Slack, and in a brief run none. Even where its limits are lifted, the bot keeps
// such work to what its live questions leave of them, so each 45 reads cost the run a minute.
func (p plan) drawCues(random *rand.Rand, count int) (cues []cue) {
	for i := range count {
		c := cue{
			number: i, at: between(random, 0, p.length), kind: []chat.Kind{chat.Volunteered, chat.Triggered, chat.Reminder}[i%3],
			platform: chat.Discord, repeated: random.IntN(4) == 0,
		}
		if i%2 == 0 && i/2 < maxSlackCues && !p.isBrief() {
			c.platform = chat.Slack
		}
		cues = append(cues, c)
	}
	return cues
}

var (
	cueTag  = regexp.MustCompile(`u\d+x`)
	heading = regexp.MustCompile(`(?m)^\[[^\]]+, \w{3} \d{4}-[^\]]+\] `)
)

// respondToCue repeats the tags of a request after a word that only its answers have, or sets a reminder.
func respondToCue(request fakemodel.Request) (response fakemodel.Response, isCue bool) {
	var said []string
	hasResults := false
	for _, message := range request.Messages {
		if hasResults = hasResults || message.Role == fakemodel.Tool; message.Role == fakemodel.Human {
			said = append(said, heading.Split(message.Text, -1)[1:]...)
		}
	}
	// Other messages of the channel are only context, but a trigger's events are all before its prompt.
	asked := strings.Join(said[max(len(said)-1, 0):], "")
	if strings.HasPrefix(asked, "Triage") {
		asked = strings.Join(said, " ")
	}
	tags := slices.Compact(slices.Sorted(slices.Values(cueTag.FindAllString(asked, -1))))
	switch response.FirstTokenDelay = 200 * time.Millisecond; {
	case len(tags) == 0:
		return response, false
	case !strings.Contains(asked, "Please remind"):
		response.Text = "About " + strings.Join(tags, " ") + ": 27 days, says leave.md."
	case hasResults:
		response.Text = "Noted."
	default:
		response.Calls = []fakemodel.Call{{Name: "schedule", Arguments: fmt.Sprintf(`{"text": "About %s", "in": "3s"}`, tags[0])}}
	}
	return response, true
}

func (w *world) cueConfiguration() string {
	channels, hooks := "channels:\n", "triggers:\n"
	for name, s := range w.sites {
		for _, place := range s.help {
			channels += fmt.Sprintf("  %s:%s: {answer: questions}\n", name, place.Channel)
		}
		for i, place := range s.alerts {
			hooks += fmt.Sprintf("  - {name: %s-%d, channel: '%[1]s:%[3]s', prompt: Triage, key: payload.id, webhook: {signature: bearer, secret: %s}}\n",
				name, i, place.Channel, hookToken)
		}
	}
	return channels + hooks
}

// giveCues gives each at its time, and notes where its post belongs.
func (w *world) giveCues(ctx context.Context, start time.Time) error {
	var senders errgroup.Group
	w.cuedAt = make([]fakechat.Place, len(w.plan.cues))
	for _, c := range slices.SortedFunc(slices.Values(w.plan.cues), func(a, b cue) int { return cmp.Compare(a.at, b.at) }) {
		if !pause(ctx, time.Until(start.Add(c.at))) {
			break
		}
		s, n := w.sites[c.platform], c.number/3
		if c.kind == chat.Triggered {
			w.cuedAt[c.number] = s.alerts[n%len(s.alerts)]
			senders.Go(func() error { return w.sendHook(ctx, c, fmt.Sprint(c.platform, "-", n%len(s.alerts))) })
			continue
		}
		post := fakechat.Post{Place: s.help[n%len(s.help)], User: s.people[n/len(s.help)%len(s.people)], Text: "How many vacation days do we get a year? " + c.tag()}
		if c.kind == chat.Reminder {
			post.Place, post.Mention, post.Text = s.channels[n%len(s.channels)], true, "Please remind me of "+c.tag()
		}
		message := s.Say(post)
		if w.cuedAt[c.number] = message.Thread(); c.repeated {
			s.Redeliver(message)
		}
	}
	return cmp.Or(senders.Wait(), ctx.Err())
}

// sendHook tries until it is accepted.
func (w *world) sendHook(ctx context.Context, c cue, name string) error {
	client, left := w.external.Client(), 1
	if c.repeated {
		left++
	}
	for left > 0 && pause(ctx, 200*time.Millisecond) {
		url := w.external.URL + "/hooks/" + name
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(fmt.Sprintf(`{"id": %q}`, c.tag())))
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+hookToken)
		if response, err := client.Do(request); err == nil {
			if response.Body.Close(); response.StatusCode == http.StatusAccepted {
				left--
			}
		}
	}
	return ctx.Err()
}

// showing is what became of a cue.
type showing struct {
	cue
	// posts counts those that are about it. Excuse, if not empty, is why there should be none.
	posts  int
	excuse string
}

// showings asks the database for the two excuses that name no cue where people see them.
func (w *world) showings(ctx context.Context) (all []showing, err error) {
	rows, _ := w.db.Query(ctx, `
		SELECT m.text, coalesce(h.reason, ''), u.sent FROM turns u JOIN messages m USING (thread_id) LEFT JOIN help_questions h ON h.turn_id = u.id
		WHERE h.result = 'held' OR u.kind = 'triggered' AND u.outcome = 'failed'`)
	type failure struct {
		Text, Reason string
		Sent         []chat.MessageID
	}
	failures, err := pgx.CollectRows(rows, pgx.RowToStructByPos[failure])
	for _, c := range w.plan.cues {
		s, replies := showing{cue: c}, w.sites[c.platform].Board().Replies(w.cuedAt[c.number])
		for _, m := range replies {
			if strings.Contains(m.Text, "About ") && strings.Contains(m.Text, c.tag()) {
				s.posts++
			}
		}
		for _, f := range failures {
			switch {
			case !strings.Contains(f.Text, c.tag()):
			case f.Reason != "":
				s.excuse = "A help question was held: " + f.Reason
			case slices.ContainsFunc(replies, func(m fakechat.Message) bool { return slices.Contains(f.Sent, m.ID) }):
				s.excuse = "A trigger said that it could not handle its events."
			}
		}
		// A reminder does not wait for a turn that is still confirming it.
		confirming := slices.DeleteFunc(slices.Clone(replies), func(m fakechat.Message) bool { return strings.Contains(m.Text, "Reminder:") })
		if ended := repliesIn(confirming); c.kind == chat.Reminder && len(ended) > 0 && ended[0].ended && !strings.Contains(ended[0].text, " runs once") {
			s.excuse = "A reminder was not set: " + strings.TrimSpace(ended[0].text)
		}
		all = append(all, s)
	}
	return all, err
}

func (v *verdict) judgeShowing(s showing) {
	switch {
	case s.posts == 0 && s.excuse == "":
		v.blame(lost, nobody, "%s, %s on %s: no post and no recorded failure", s.tag(), s.kind, s.platform)
	case s.posts > 1 || s.posts == 1 && s.excuse != "":
		v.blame(doubled, nobody, "%s, %s on %s: %d posts. %s", s.tag(), s.kind, s.platform, s.posts, s.excuse)
	case s.posts == 0:
		v.failures[s.excuse]++
	default:
		v.done[unasked]++
	}
}
