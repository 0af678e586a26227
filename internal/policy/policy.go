// Package policy says who may use the bot, with which model and tools, and how
// much they may spend. Its types are the sections of bot.yaml. Each Validate
// method checks only its own value, so that the loader can name the line.
package policy

import (
	"cmp"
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
	// Instructions are added to the system prompt.
	Instructions string `yaml:"instructions"`
	// Tools are the only ones on offer. Nil is all; an empty list is none.
	Tools []ToolPattern `yaml:"tools"`
	// Caps replace the installation's caps per channel for the same period.
	Caps []Cap `yaml:"caps"`
}

// Validate refuses caps that count what is spent outside the channel.
func (c Channel) Validate() error {
	for _, limit := range c.Caps {
		if limit.Scope == Person || limit.Scope == Installation {
			return fmt.Errorf("a cap per %s counts every channel: move it to the top-level caps, or write `per: channel`", limit.Scope)
		}
	}
	return nil
}

// Admits reports whether the author may use the bot. Callers at the terminal
// and of the API have shown that already, by their login or their token.
func (p *Policy) Admits(m chat.Message) bool {
	if m.Thread.Platform == chat.Terminal || m.Thread.Platform == chat.API {
		return true
	}
	return !p.Blocked.wrote(m) && (p.Users == nil || p.Users.wrote(m) || p.IsAdmin(m))
}

// IsAdmin reports whether the author is one of the named admins.
func (p *Policy) IsAdmin(m chat.Message) bool {
	return Who(p.Admins).wrote(m) && !p.Blocked.wrote(m) && !m.Author.Stranger && !m.Author.Bot
}

// Channel takes each setting from the narrowest place that has it: the room,
// the channel that the room is in, then the platform.
func (p *Policy) Channel(m chat.Message) Channel {
	platform := string(m.Thread.Platform)
	var merged Channel
	for _, place := range []string{platform, platform + ":" + m.Channel.Parent, platform + ":" + m.Thread.Channel} {
		narrower := p.Channels[Place(place)]
		merged.Model = cmp.Or(narrower.Model, merged.Model)
		merged.Instructions = cmp.Or(narrower.Instructions, merged.Instructions)
		if narrower.Tools != nil {
			merged.Tools = narrower.Tools
		}
		merged.Caps = overlay(merged.Caps, narrower.Caps)
	}
	return merged
}

// Models lists, once each and sorted, the models that channels name.
func (p *Policy) Models() []string {
	var models []string
	for _, channel := range p.Channels {
		if channel.Model != "" {
			models = append(models, channel.Model)
		}
	}
	slices.Sort(models)
	return slices.Compact(models)
}
