// Package policy says who may use the bot, with which model and tools, and how
// much they may spend. Its types are the sections of bot.yaml. Each Validate
// method checks only its own value, so that the loader can name the line.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/errandbot/errand/chat"
)

// Policy is read-only once loaded. The zero value admits everyone and has no rules.
type Policy struct {
	// Users may use the bot. Nil is everyone; an empty list is only the admins.
	Users Who `yaml:"users"`
	// Blocked may not use the bot, whatever else names them.
	Blocked  Who                      `yaml:"blocked"`
	Admins   Admins                   `yaml:"admins"`
	Channels map[Place]Channel        `yaml:"channels"`
	Tools    map[ToolPattern]ToolRule `yaml:"tools"`
	Spending []Cap                    `yaml:"caps"`
	// Skills are folders of skills for every room.
	Skills []string `yaml:"skills"`
	// Triggers go by the ID of their TriggerNamed. They come from a section of their own.
	Triggers map[chat.UserID]Trigger `yaml:"-"`
	// Live, if set, has what admins have set for channels in the console. It alone changes while the bot runs.
	Live *Live `yaml:"-"`
}

// Place is "slack:ID" or "discord:ID" for a channel, or a platform's bare name
// for all its rooms, DMs included.
type Place string

var placeForm = regexp.MustCompile(`^(slack(:[CGD][A-Z0-9]+)?|discord(:[0-9]+)?|terminal|api)$`)

// Validate refuses what is not a channel's ID.
func (p Place) Validate() error {
	if !placeForm.MatchString(string(p)) {
		return fmt.Errorf("%q is not a channel ID: write slack:C0123ABCD or discord:1234567890, or slack, discord, terminal or api for every room there", p)
	}
	return nil
}

// Channel is how the bot behaves in a place.
type Channel struct {
	// Model is "provider/model", or empty for the default.
	Model string `yaml:"model"`
	// Fallback is asked when Model fails. A channel with its own model never uses the installation's.
	Fallback string `yaml:"fallback"`
	// Instructions are added to the system prompt.
	Instructions string `yaml:"instructions"`
	// Tools are the only ones on offer. Nil is all; an empty list is none.
	Tools []ToolPattern `yaml:"tools"`
	// Caps replace the installation's caps per channel for the same period.
	Caps []Cap `yaml:"caps"`
	// Skills are added to those of wider places, so read them with SkillFolders.
	Skills []string `yaml:"skills"`
	// Help is never inherited, so read it with HelpIn.
	Help `yaml:",inline"`
}

// Validate refuses a fallback for no model, and caps that count what is spent outside the channel.
func (c Channel) Validate() error {
	if c.Fallback != "" && c.Model == "" {
		return errors.New("fallback needs a model beside it: name this channel's model too")
	}
	for _, limit := range c.Caps {
		if limit.Scope == Person || limit.Scope == Installation {
			return fmt.Errorf("a cap per %s counts every channel: move it to the top-level caps, or write `per: channel`", limit.Scope)
		}
	}
	return c.check()
}

// Admits reports whether the author may use the bot. Outside a chat service,
// callers have shown that already, by their login or their token.
func (p *Policy) Admits(traits chat.Traits, m chat.Message) bool {
	if !traits.Hosted {
		return true
	}
	if m.Author.Trigger {
		_, known := p.Triggers[m.Author.ID]
		return known && !p.Blocked.wrote(m)
	}
	return !m.Author.Bot && !m.Author.Stranger && !p.Blocked.mayHaveWritten(m) && (p.Users == nil || p.Users.wrote(m) || p.IsAdmin(m))
}

// IsAdmin reports whether the author is one of the named admins.
func (p *Policy) IsAdmin(m chat.Message) bool {
	return Who(p.Admins).wrote(m) && !p.Blocked.mayHaveWritten(m) && !m.Author.Stranger && !m.Author.Bot && !m.Author.Trigger
}

// Channel takes each setting from the narrowest place that has it: the room,
// the channel that the room is in, then the platform.
func (p *Policy) Channel(m chat.Message) Channel {
	platform := string(m.Thread.Platform)
	var merged Channel
	for _, place := range []string{platform, platform + ":" + m.Channel.Parent, platform + ":" + m.Thread.Channel} {
		narrower := p.Channels[Place(place)]
		if narrower.Model != "" {
			merged.Model, merged.Fallback = narrower.Model, narrower.Fallback
		}
		merged.Instructions = cmp.Or(narrower.Instructions, merged.Instructions)
		if narrower.Tools != nil {
			merged.Tools = narrower.Tools
		}
		merged.Caps = overlay(merged.Caps, narrower.Caps)
	}
	return p.Live.fill(merged, m)
}

// Models lists, once each and sorted, the models and fallbacks that channels name.
func (p *Policy) Models() []string {
	var models []string
	for _, channel := range p.Channels {
		models = append(models, channel.Model, channel.Fallback)
	}
	models = slices.DeleteFunc(models, func(name string) bool { return name == "" })
	slices.Sort(models)
	return slices.Compact(models)
}
