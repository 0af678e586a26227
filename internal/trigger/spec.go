// Package trigger turns webhooks and other bots' posts into events: it checks
// who sent them, filters them, and words them for a model. It stores nothing.
package trigger

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
)

// Spec is one entry of the triggers section. Only one from a Set makes events.
type Spec struct {
	Name    string       `yaml:"name"`
	Channel policy.Place `yaml:"channel"`
	// Prompt is what the admin wants done with each event.
	Prompt string `yaml:"prompt"`
	// Exactly one of Webhook and From is set. From is the ID or name of a bot or workflow that posts in Channel.
	Webhook Webhook `yaml:"webhook"`
	From    string  `yaml:"from"`
	// Filter and Key are expressions, or empty.
	Filter string `yaml:"filter"`
	Key    string `yaml:"key"`
	// Tools are the only ones that it has. Unlike a channel's, nil is none.
	Tools []policy.ToolPattern `yaml:"tools"`
	// Approvers decide on its writes.
	Approvers policy.Who `yaml:"approvers"`

	filter, key *expression
}

// Platform is that of the trigger's channel.
func (s Spec) Platform() chat.Platform {
	platform, _, _ := strings.Cut(string(s.Channel), ":")
	return chat.Platform(platform)
}

// ChannelID is the platform's own ID for the trigger's channel.
func (s Spec) ChannelID() string {
	_, id, _ := strings.Cut(string(s.Channel), ":")
	return id
}

// IsWebhook tells a trigger that is called over HTTP from one that watches a bot.
func (s Spec) IsWebhook() bool { return s.Webhook != Webhook{} }

var nameForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Validate checks what the fields' own types do not, and that the expressions compile.
func (s Spec) Validate() error {
	var problems []error
	refuse := func(text string) { problems = append(problems, errors.New(text)) }
	if !nameForm.MatchString(s.Name) {
		refuse("name must be up to 64 letters, digits, _ and -, such as deploy-failed")
	}
	if s.ChannelID() == "" {
		refuse("channel must name one channel: write slack:C0123ABCD or discord:1234567890")
	}
	if strings.TrimSpace(s.Prompt) == "" {
		refuse("prompt is missing: say what the bot should do with each event")
	}
	switch watches := strings.TrimSpace(s.From) != ""; {
	case watches && s.IsWebhook():
		refuse("from cannot stand beside webhook: keep one, or make two triggers")
	case !watches && !s.IsWebhook():
		refuse("nothing starts it: add `webhook: {signature, secret}`, or `from:` with a bot's ID or name")
	}
	if s.Approvers != nil && len(s.Approvers) == 0 {
		refuse("approvers is empty: name someone, or remove it")
	}
	for _, approver := range s.Approvers {
		if !strings.Contains(string(approver), ":") {
			refuse(fmt.Sprintf("approvers must be people, groups or roles by ID, not all of %s", approver))
		}
	}
	return errors.Join(append(problems, s.compile())...)
}

func (s *Spec) compile() error {
	var filterErr, keyErr error
	if s.filter, filterErr = compileFilter(s.Filter); filterErr != nil {
		filterErr = fmt.Errorf("filter cannot be used: %w", filterErr)
	}
	if s.key, keyErr = compile(s.Key); keyErr != nil {
		keyErr = fmt.Errorf("key cannot be used: %w", keyErr)
	}
	return errors.Join(filterErr, keyErr)
}

// Set is an installation's triggers, ready for use and read-only.
type Set []*Spec

// NewSet compiles the expressions of specs that have been validated.
func NewSet(specs []Spec) (Set, error) {
	var set Set
	for _, spec := range specs {
		if err := spec.compile(); err != nil {
			return nil, fmt.Errorf("trigger %s: %w", spec.Name, err)
		}
		set = append(set, &spec)
	}
	return set, nil
}

// Named returns nil if there is no such trigger.
func (set Set) Named(name string) *Spec {
	for _, spec := range set {
		if spec.Name == name {
			return spec
		}
	}
	return nil
}

// Watching lists the triggers that name the message's author and channel. Only a
// post at the top of the channel counts, so a bot that replies to our answer starts nothing.
func (set Set) Watching(m chat.Message) []*Spec {
	if !m.Author.Bot || m.Author.Self || m.Thread.Root != m.ID {
		return nil
	}
	var watching []*Spec
	for _, spec := range set {
		from := strings.TrimPrefix(strings.TrimSpace(spec.From), string(spec.Platform())+":")
		named := from != "" && (from == string(m.Author.ID) || strings.EqualFold(strings.TrimPrefix(from, "@"), m.Author.Name))
		if named && spec.Platform() == m.Thread.Platform && spec.ChannelID() == m.Thread.Channel {
			watching = append(watching, spec)
		}
	}
	return watching
}
