// Package schedule holds the tool that makes, lists and cancels reminders, and prompts that run later.
package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
)

const (
	maxPerPerson  = 25
	maxCharacters = 2000
)

type input struct {
	Action   string `json:"action,omitempty" enum:"create,list,cancel,resume"`
	Text     string `json:"text,omitempty" jsonschema:"A reminder, posted as is"`
	Prompt   string `json:"prompt,omitempty" jsonschema:"Or a task for you then"`
	In       string `json:"in,omitempty" jsonschema:"Delay: 20m, 1h30m, 3d"`
	At       string `json:"at,omitempty" jsonschema:"Local time: YYYY-MM-DD HH:MM, or HH:MM"`
	Cron     string `json:"cron,omitempty" jsonschema:"To repeat: 0 8 * * MON-FRI"`
	TimeZone string `json:"time_zone,omitempty" jsonschema:"IANA name; default the asker's"`
	Top      bool   `json:"top,omitempty" jsonschema:"Post in the channel, not the thread"`
	ID       int64  `json:"id,omitempty"`
}

// ReadOnly implements tools.Mixed.
func (in input) ReadOnly() bool { return in.Action == "list" }

// Harmless implements tools.Mild. A reminder only says later what the answer could say now.
func (in input) Harmless() bool {
	return cmp.Or(in.Action, "create") == "create" && in.Prompt == ""
}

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

// New returns the schedule tool. An admin can cancel anyone's schedule.
func New(isAdmin func(chat.Message) bool) *tools.Tool {
	return tools.New(tools.Spec{
		Name:        "schedule",
		Description: "Reminders and later tasks. To create, give one of in, at, cron.",
		Effect:      tools.Local,
		Progress:    "Scheduling",
		Available:   func(traits chat.Traits) bool { return traits.Schedules },
	}, func(ctx context.Context, call tools.Call, in input) (tools.Result, error) {
		switch in.Action {
		case "list":
			return list(ctx, call, isAdmin(call.Message))
		case "cancel":
			return cancel(ctx, call, in.ID, isAdmin(call.Message))
		case "resume":
			return resume(ctx, call, in.ID)
		}
		return create(ctx, call, in)
	})
}

func (in input) check(call tools.Call, words string) error {
	switch length := utf8.RuneCountInString(words); {
	case !call.Traits.Schedules:
		return errors.New("schedules cannot be made through the API, which has nowhere to deliver them; ask in chat")
	case call.Kind == chat.Scheduled:
		return errors.New("this is already a scheduled run, which cannot make schedules; do what it asks now")
	case call.Kind.Unasked():
		return errors.New("a schedule needs a person to own it, and nobody asked for this one")
	case length == 0:
		return errors.New("text or prompt is missing; give a reminder's words, or say what to do when the time comes")
	case in.Text != "" && in.Prompt != "":
		return errors.New("give only text, for a plain reminder, or only prompt, if you must look something up or act then")
	case length > maxCharacters:
		return fmt.Errorf("it has %d characters, and the limit is %d; shorten it", length, maxCharacters)
	case in.Top && call.Channel.Forum:
		return errors.New("a forum has only posts, so it can land only in this one; leave out top")
	}
	return nil
}

func create(ctx context.Context, call tools.Call, in input) (result tools.Result, err error) {
	words := strings.TrimSpace(redact.Redactor{}.String(in.Text + in.Prompt))
	if err := in.check(call, words); err != nil {
		return result, err
	}
	zone, err := in.zone(call.Now.Location())
	if err != nil {
		return result, err
	}
	runs, err := in.runs(call.Now.In(zone))
	if err != nil {
		return result, err
	}
	schedule := store.Schedule{
		ThreadID: call.Thread,
		Place:    call.Channel,
		Maker:    call.Author,
		Prompt:   words,
		Cron:     strings.Join(strings.Fields(in.Cron), " "),
		TimeZone: zone.String(),
		NextRun:  runs[0],
		Plain:    in.Text != "",
		Outside:  in.Text != "" && call.AfterOutsideContent,
		// Other rooms are one conversation, or have no top of their own.
		Top: in.Top && call.Traits.Hosted && !call.Channel.Direct && call.Thread.Root != "",
	}
	schedule.Maker.TimeZone = cmp.Or(schedule.Maker.TimeZone, in.TimeZone)
	// The lock keeps the count true until this call commits.
	if err := call.Store.Do(ctx, store.Lock("schedules of "+string(call.Author.ID))); err != nil {
		return result, err
	}
	if count, err := call.Store.CountSchedules(ctx, call.Thread.Platform, call.Author.ID); err != nil || count >= maxPerPerson {
		return result, cmp.Or(err, fmt.Errorf("you already have %d schedules, which is the limit; cancel one", maxPerPerson))
	}
	id, err := call.Store.AddSchedule(ctx, schedule)
	if err != nil {
		return result, err
	}
	result.Notice = fmt.Sprintf("Schedule %d runs %s, %s.", id, describe(schedule.Cron, runs...), markdown.Escape(where(schedule, call.Thread)))
	if result.Text = result.Notice; schedule.Maker.TimeZone == "" && in.In == "" {
		result.Text += " Your own time zone is not known: if it is another, cancel this and name it."
	}
	return result, nil
}

// where says where a schedule lands, to someone in a thread.
func where(schedule store.Schedule, from chat.ThreadID) string {
	channel := "#" + textutil.Excerpt(schedule.Place.Name, 80)
	switch {
	case schedule.Top:
		return "at the top of " + channel
	case schedule.ThreadID == from && (schedule.Place.Direct || schedule.Place.Name == ""):
		return "in this conversation"
	case schedule.ThreadID == from:
		return "in this thread"
	case schedule.Place.Direct || schedule.Place.Name == "":
		return "in a direct message"
	}
	return "in a thread of " + channel
}

func cancel(ctx context.Context, call tools.Call, id int64, admin bool) (tools.Result, error) {
	if id == 0 {
		return tools.Result{}, errors.New("id is missing; list the schedules to find it")
	}
	maker := call.Author.ID
	if admin {
		maker = ""
	}
	err := call.Store.CancelSchedule(ctx, call.Thread.Room, maker, id)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("you have no schedule %d; only its maker or an admin can cancel one", id)
	}
	return tools.Result{Text: fmt.Sprintf("Cancelled schedule %d.", id)}, err
}

func resume(ctx context.Context, call tools.Call, id int64) (tools.Result, error) {
	err := call.Store.ResumeSchedule(ctx, call.Thread, call.Author.ID, id)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("you have no paused schedule %d here; only its maker can resume one, in the channel where it was made", id)
	}
	return tools.Result{Text: fmt.Sprintf("Schedule %d is running again, from this thread.", id)}, err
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
