// Package schedule holds the tool that makes, lists and cancels prompts that run later.
package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
)

const (
	maxPerPerson  = 25
	maxCharacters = 2000
	// With this much of each prompt, this many schedules fit in a result.
	listedPromptBytes = 200
	maxListed         = 60
)

type input struct {
	Action   string `json:"action,omitempty" enum:"create,list,cancel"`
	Prompt   string `json:"prompt,omitempty" jsonschema:"What you will be told then, e.g. Remind me to call Bo"`
	In       string `json:"in,omitempty" jsonschema:"Delay: 20m, 1h30m, 3d"`
	At       string `json:"at,omitempty" jsonschema:"Local time: YYYY-MM-DD HH:MM, or HH:MM"`
	Cron     string `json:"cron,omitempty" jsonschema:"To repeat: 0 8 * * MON-FRI"`
	TimeZone string `json:"time_zone,omitempty" jsonschema:"IANA name; default the asker's"`
	ID       int64  `json:"id,omitempty" jsonschema:"To cancel"`
}

// ReadOnly implements tools.Mixed.
func (in input) ReadOnly() bool { return in.Action == "list" }

// NeedsApproval implements tools.Cautious. When the prompt fires it counts as a
// person's words, so an address in it would then open unasked.
func (in input) NeedsApproval(call tools.Call) string {
	for word := range strings.FieldsSeq(in.Prompt) {
		address := strings.Trim(word, `.,;:!?()<>"'`)
		if !strings.Contains(address, "://") {
			address = "https://" + address
		}
		if tools.LooksLikeAddress(word) && !call.Conversation.Offered(address) {
			return "Its prompt holds an address that nobody here wrote."
		}
	}
	return ""
}

type scheduler struct{ db *store.Store }

// New returns the schedule tool.
func New(db *store.Store) *tools.Tool {
	return tools.New(tools.Spec{
		Name:        "schedule",
		Description: "Create, list or cancel reminders and recurring tasks here. To create, give prompt and one of in, at, cron.",
		Effect:      tools.Local,
		Progress:    "Scheduling",
		Subject:     "prompt",
		Available:   canDeliver,
	}, scheduler{db}.run)
}

// An API request ends with its answer, which leaves nowhere to send a later one.
func canDeliver(message chat.Message) bool { return message.Thread.Platform != chat.API }

func (s scheduler) run(ctx context.Context, call tools.Call, in input) (tools.Result, error) {
	var result tools.Result
	var err error
	switch in.Action {
	case "list":
		result.Text, err = s.list(ctx, call.Message)
	case "cancel":
		result.Text, err = s.cancel(ctx, call.Message, in.ID)
	default:
		result.Text, err = s.create(ctx, call, in)
	}
	return result, err
}

func (s scheduler) create(ctx context.Context, call tools.Call, in input) (string, error) {
	message := call.Message
	prompt := strings.TrimSpace(redact.Redactor{}.String(in.Prompt))
	switch length := utf8.RuneCountInString(prompt); {
	case !canDeliver(message):
		return "", errors.New("schedules cannot be made through the API, which has nowhere to deliver them; ask in chat")
	case store.IsScheduled(message.ID):
		return "", errors.New("this is already a scheduled run, which cannot make schedules; do what it asks now")
	case length == 0:
		return "", errors.New("prompt is missing; say what to do when the time comes")
	case length > maxCharacters:
		return "", fmt.Errorf("the prompt has %d characters, and the limit is %d; shorten it", length, maxCharacters)
	}
	zone, err := in.zone(call.Now.Location())
	if err != nil {
		return "", err
	}
	runs, err := in.runs(call.Now.In(zone))
	if err != nil {
		return "", err
	}
	schedule := store.Schedule{
		Thread:   message.Thread,
		Channel:  message.Channel,
		Maker:    message.Author,
		Prompt:   prompt,
		Cron:     strings.Join(strings.Fields(in.Cron), " "),
		TimeZone: zone.String(),
		NextRun:  runs[0],
	}
	schedule.Maker.TimeZone = cmp.Or(schedule.Maker.TimeZone, in.TimeZone)
	id, err := s.db.AddSchedule(ctx, schedule, maxPerPerson)
	if errors.Is(err, store.ErrFull) {
		return "", fmt.Errorf("you already have %d schedules, which is the limit; cancel one, where you made it", maxPerPerson)
	}
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf("Schedule %d runs %s.", id, describe(schedule.Cron, runs...))
	if schedule.Maker.TimeZone == "" && in.In == "" {
		text += " Your own time zone is not known: if it is another, cancel this and name it."
	}
	return text, nil
}

func (s scheduler) list(ctx context.Context, message chat.Message) (string, error) {
	all, err := s.db.RoomSchedules(ctx, message.Thread.Room)
	if err != nil {
		return "", err
	}
	if len(all) == 0 {
		return "Nothing is scheduled here.", nil
	}
	// The asker's own come first, so that a long list never hides what they can cancel.
	var own, others []string
	for _, schedule := range all {
		zone, err := time.LoadLocation(schedule.TimeZone)
		if err != nil {
			zone = time.UTC
		}
		line := fmt.Sprintf("- Schedule %d, by %s, runs %s: %s", schedule.ID, schedule.Maker.Name,
			describe(schedule.Cron, schedule.NextRun.In(zone)),
			textutil.Shorten(strings.Join(strings.Fields(schedule.Prompt), " "), listedPromptBytes))
		if schedule.Maker.ID == message.Author.ID {
			own = append(own, line)
		} else {
			others = append(others, line)
		}
	}
	lines := slices.Concat(own, others)
	if len(lines) > maxListed {
		lines = append(lines[:maxListed], fmt.Sprintf("- and %d more by other people", len(lines)-maxListed))
	}
	return strings.Join(lines, "\n"), nil
}

func (s scheduler) cancel(ctx context.Context, message chat.Message, id int64) (string, error) {
	if id == 0 {
		return "", errors.New("id is missing; list the schedules to find it")
	}
	err := s.db.CancelSchedule(ctx, message.Thread.Room, message.Author.ID, id)
	if errors.Is(err, store.ErrNotFound) {
		return "", fmt.Errorf("you have no schedule %d here; only its maker can cancel one, where it was made", id)
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Cancelled schedule %d.", id), nil
}

// describe names the zone, so that a wrong one is noticed before a run is missed.
func describe(cron string, runs ...time.Time) string {
	times := make([]string, len(runs))
	for i, run := range runs {
		times[i] = run.Format(shownTime)
	}
	when := fmt.Sprintf("%s (%s)", strings.Join(times, ", then "), zoneName(runs[0]))
	if cron == "" {
		return "once, on " + when
	}
	return fmt.Sprintf("at `%s`, next on %s", cron, when)
}

func zoneName(t time.Time) string {
	if name := t.Location().String(); name != "Local" {
		return name
	}
	return t.Format("MST")
}
