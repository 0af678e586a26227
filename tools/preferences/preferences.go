// Package preferences holds the tool that sets, clears and lists the asker's own preferences.
package preferences

import (
	"context"
	"errors"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/preference"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

type input struct {
	Name  chat.Preference `json:"name,omitempty" enum:"time_zone,units,language,style"`
	Value string          `json:"value,omitempty"`
}

// ReadOnly implements tools.Mixed. A model that leaves the value out has asked for no change.
func (in input) ReadOnly() bool { return strings.TrimSpace(in.Value) == "" }

// NeedsApproval implements tools.Cautious. A preference reaches into every room of
// its owner's, so no rule may let somebody else's words set one unasked.
func (in input) NeedsApproval(call tools.Call) string {
	if in.ReadOnly() || !call.AfterOthers {
		return ""
	}
	return "It changes " + call.Author.Name + "'s own preferences everywhere, and this conversation holds words of others, which could have prompted it."
}

// New returns the tool.
func New() *tools.Tool {
	return tools.New(tools.Spec{
		Name:        preference.Tool,
		Description: "Set the asker's own for all channels, only if asked. Value none clears; no value lists.",
		Effect:      tools.Local,
		AskersOwn:   true,
		Progress:    "Opening your preferences",
	}, run)
}

func run(ctx context.Context, call tools.Call, in input) (tools.Result, error) {
	if in.ReadOnly() {
		current, err := call.Store.PreferencesOf(ctx, call.Message)
		return tools.Result{Text: preference.List(call.Question, current)}, err
	}
	if call.Kind != chat.Asked && call.Kind != chat.Command {
		return tools.Result{}, errors.New("only a person who is asking now can change their preferences")
	}
	if preference.Clears(in.Value) {
		names := preference.All()
		if in.Name != "" {
			names = []chat.Preference{in.Name}
		}
		return confirmed(preference.Cleared(names)), call.Store.Do(ctx, store.ClearPreferences(call.Message, names))
	}
	value, err := preference.Clean(in.Name, redact.Redactor{}.String(in.Value))
	if err != nil {
		return tools.Result{}, err
	}
	result := confirmed(preference.Saved(call.Question, in.Name, value))
	if call.Kind == chat.Asked && (in.Name == chat.TimeZone || in.Name == chat.Units) { // a turn keeps those that it was claimed with
		result.Text += "\nOther tools use it from the next message. Until then, give it to them yourself."
	}
	return result, call.Store.Do(ctx, store.SetPreference(call.Message, in.Name, value))
}

func confirmed(text string) tools.Result { return tools.Result{Text: text, Notice: text} }
