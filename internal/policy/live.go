package policy

import (
	"cmp"
	"sync/atomic"

	"github.com/errandbot/errand/chat"
)

// HelpMode says whether a channel is a help channel.
type HelpMode string

// The help modes. In HelpShadow, answers are recorded and not posted.
const (
	HelpOff    HelpMode = ""
	HelpShadow HelpMode = "shadow"
	HelpOn     HelpMode = "on"
)

// Settings are what admins can set for a channel while the bot runs. Each counts only where bot.yaml is silent.
type Settings struct {
	Instructions, Model string
	Help                HelpMode
}

// Live holds every channel's Settings. It is safe for concurrent use, and a nil one has none.
type Live struct {
	byPlace atomic.Pointer[map[Place]Settings]
}

// Replace takes over a map, which must not be changed afterwards.
func (l *Live) Replace(byPlace map[Place]Settings) { l.byPlace.Store(&byPlace) }

func (l *Live) at(platform chat.Platform, channel string) Settings {
	if l == nil || l.byPlace.Load() == nil {
		return Settings{}
	}
	return (*l.byPlace.Load())[PlaceOf(platform, channel)]
}

// PlaceOf names a channel as bot.yaml does.
func PlaceOf(platform chat.Platform, channel string) Place {
	return Place(string(platform) + ":" + channel)
}

// fill gives a message's channel the live settings, of its room or else of the channel that the room is in.
func (l *Live) fill(c Channel, m chat.Message) Channel {
	own, parent := l.at(m.Thread.Platform, m.Thread.Channel), l.at(m.Thread.Platform, m.Channel.Parent)
	c.Instructions, c.Model = cmp.Or(c.Instructions, own.Instructions, parent.Instructions), cmp.Or(c.Model, own.Model, parent.Model)
	return c
}

// Locks are what bot.yaml sets for a channel, itself or through its platform.
type Locks struct {
	Settings
	// HelpLocked is needed because HelpOff can be set too.
	HelpLocked bool
}

// LocksOn returns what the live settings of a room cannot change.
func (p *Policy) LocksOn(room chat.Room) Locks {
	own, all := p.Channels[PlaceOf(room.Platform, room.Channel)], p.Channels[Place(room.Platform)]
	locks := Locks{
		Settings:   Settings{Instructions: cmp.Or(own.Instructions, all.Instructions), Model: cmp.Or(own.Model, all.Model)},
		HelpLocked: own.Answer != "" || all.Answer != "",
	}
	if own.Answer == Questions {
		if locks.Help = HelpOn; own.Shadow {
			locks.Help = HelpShadow
		}
	}
	return locks
}

// liveHelp makes a help channel of a room, if admins have and bot.yaml lets them.
func (p *Policy) liveHelp(help Help, room chat.Room) Help {
	if mode := p.Live.at(room.Platform, room.Channel).Help; mode != HelpOff && !p.LocksOn(room).HelpLocked {
		help.Answer, help.Shadow = Questions, mode == HelpShadow
	}
	return help
}
