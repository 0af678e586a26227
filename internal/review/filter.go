package review

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
)

const maxSearchWords = 32

// What the fields with fixed values can be.
var (
	Platforms = names(chat.Slack, chat.Discord, chat.Terminal, chat.API)
	Statuses  = names(store.CallOK, store.CallError, store.CallInvalid, store.CallRefused, store.CallDenied, store.CallWithdrawn, store.CallExpired,
		store.CallInterrupted, store.CallUnknown, store.CallWaiting, store.CallApproved, store.CallRunning)
	Kinds    = names(chat.Asked, chat.Command, chat.Scheduled, chat.Reminder, chat.Triggered, chat.Volunteered, chat.Escalated)
	Outcomes = names(store.Answered, store.Failed, store.Stopped, store.Limited, store.Undelivered, store.Silent, "waiting", "queued")
	Ratings  = []string{ratedUp, ratedDown}
)

const ratedUp, ratedDown = "up", "down"

func names[Name ~string](values ...Name) (all []string) {
	for _, value := range values {
		all = append(all, string(value))
	}
	return all
}

// Filter selects calls or turns. Empty fields match everything, and neither case nor accents matter.
// Each field but Words may list several values, with commas, of which one must fit.
type Filter struct {
	Platform string
	// Channel is an ID or a name. User and Approver may also be some words of a name, as may Tool.
	Channel, User string
	// These are for calls.
	Tool, Status, Approver string
	// These are for turns.
	Kind, Outcome, Rating, Model string
	// Words must all occur, whole, in a call's arguments or result, or in a turn's question, answer or comments.
	Words        string
	Since, Until time.Time
	// Before is the ID that ended the previous page.
	Before int64
	// ShowDirect lets private content be searched and returned.
	ShowDirect bool
}

// selectsAll says that the filter leaves nothing out.
func (f Filter) selectsAll() bool { return f == Filter{Before: f.Before, ShowDirect: f.ShowDirect} }

// Check names a field that nothing could match.
func (f Filter) Check() error {
	for _, field := range f.fields() {
		for _, value := range field.values() {
			if field.allowed != nil && !slices.Contains(field.allowed, strings.ToLower(value)) {
				return fmt.Errorf("there is no %s %q: use one of %s", field.name, value, strings.Join(field.allowed, " "))
			}
		}
	}
	switch count := len(words(f.Words)); {
	case f.Words != "" && count == 0:
		return errors.New("a search needs a word: letters or digits")
	case count > maxSearchWords:
		return fmt.Errorf("a search takes at most %d words", maxSearchWords)
	case !f.Until.IsZero() && !f.Since.Before(f.Until):
		return errors.New("the time range ends before it begins")
	}
	return nil
}

// field lists values, of which a row must have one.
type field struct {
	name, list string
	// allowed is nil where any value is.
	allowed []string
	// byParts says that a value's parts are matched one by one.
	byParts bool
}

func (f field) values() (values []string) {
	for value := range strings.SplitSeq(f.list, ",") {
		if value = strings.TrimSpace(value); value != "" {
			values = append(values, value)
		}
	}
	return values
}

func (f field) condition() (condition store.Condition) {
	for _, value := range f.values() {
		parts := []string{value}
		if f.byParts {
			parts = strings.Fields(value)
		}
		for i, part := range parts {
			parts[i] = tag(f.name, part)
		}
		condition = append(condition, parts)
	}
	return condition
}

func (f Filter) fields() []field {
	return slices.DeleteFunc([]field{
		{name: "platform", list: f.Platform, allowed: Platforms}, {name: "channel", list: f.Channel},
		{name: "user", list: f.User, byParts: true}, {name: "approver", list: f.Approver, byParts: true},
		{name: "tool", list: f.Tool, byParts: true}, {name: "status", list: f.Status, allowed: Statuses},
		{name: "kind", list: f.Kind, allowed: Kinds}, {name: "outcome", list: f.Outcome, allowed: Outcomes},
		{name: "rating", list: f.Rating, allowed: Ratings}, {name: "model", list: f.Model},
	}, func(f field) bool { return len(f.values()) == 0 })
}

// conditions are what a search entry must meet, apart from its time.
func (f Filter) conditions() (conditions []store.Condition) {
	for _, field := range f.fields() {
		conditions = append(conditions, field.condition())
	}
	if f.Words == "" {
		return conditions
	}
	lexemes := words(f.Words)
	if !f.ShowDirect {
		// That a hidden row matches would itself give its content away.
		lexemes = append(lexemes, tag("direct", "false"))
	}
	return append(conditions, store.Condition{lexemes})
}

// Describe says, for an event, which "calls" or "turns" the filter selects. Events cannot be erased, so it leaves out the words.
func (f Filter) Describe(rows string) string {
	var parts []string
	for _, field := range f.fields() {
		parts = append(parts, fmt.Sprintf("%s %q", field.name, field.list))
	}
	if f.Words != "" {
		parts = append(parts, "a text search")
	}
	if !f.Since.IsZero() {
		parts = append(parts, "since "+f.Since.Format(time.RFC3339))
	}
	if !f.Until.IsZero() {
		parts = append(parts, "until "+f.Until.Format(time.RFC3339))
	}
	if len(parts) == 0 {
		return "all " + rows
	}
	return rows + " with " + strings.Join(parts, ", ")
}
