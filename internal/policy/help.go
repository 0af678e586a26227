package policy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/errandbot/errand/chat"
)

// Answering says which of a channel's messages the bot answers.
type Answering string

// Questions makes a help channel.
const (
	Mentions  Answering = "mentions"
	Questions Answering = "questions"
)

// Validate refuses an unknown mode.
func (a Answering) Validate() error {
	if a != Mentions && a != Questions {
		return fmt.Errorf("%q is not mentions or questions", a)
	}
	return nil
}

const defaultDailyLimit = 200

// Help is how the bot answers a channel's questions unasked.
type Help struct {
	Answer Answering `yaml:"answer"`
	// Shadow records what it would have said, and posts nothing.
	Shadow bool `yaml:"shadow"`
	// Helpers are notified when an asker still needs help.
	Helpers Who `yaml:"helpers"`
	// DailyLimit is how many questions may reach the model in a UTC day.
	DailyLimit int `yaml:"daily_limit"`
}

func (h Help) check() error {
	switch {
	case h.Answer == "" && (h.Shadow || h.Helpers != nil || h.DailyLimit != 0):
		return errors.New("shadow, helpers and daily_limit are for a help channel: add `answer: questions`")
	case h.DailyLimit < 0:
		return errors.New("daily_limit must be more than 0; leave it out for the default")
	}
	for _, helper := range h.Helpers {
		if !helper.IsID() {
			return fmt.Errorf("helpers must be people, groups or roles by ID, not %s", helper)
		}
	}
	return nil
}

// Validate refuses to make every room of a platform a help channel.
func (p Policy) Validate() error {
	for place, channel := range p.Channels {
		if channel.Answer == Questions && !strings.Contains(string(place), ":") {
			return fmt.Errorf("channels has `answer: questions` for all of %s: turn it on for each channel, by its ID", place)
		}
	}
	return nil
}

// HelpIn returns a room's settings, and whether it is a help channel.
func (p *Policy) HelpIn(room chat.Room) (Help, bool) {
	help := p.liveHelp(p.Channels[PlaceOf(room.Platform, room.Channel)].Help, room)
	help.DailyLimit = cmp.Or(help.DailyLimit, defaultDailyLimit)
	return help, help.Answer == Questions
}
