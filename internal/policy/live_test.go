package policy

import (
	"testing"

	"github.com/errandbot/errand/chat"
)

func TestLiveSettingsCountOnlyWhereTheFileIsSilent(t *testing.T) {
	p := Policy{Live: &Live{}, Channels: map[Place]Channel{
		"slack":     {Model: "ollama/local", Help: Help{Answer: Mentions}},
		"discord:2": {Instructions: "From the file", Help: Help{Answer: Questions}},
	}}
	set := Settings{Instructions: "Live", Model: "openai/far", Help: HelpShadow}
	p.Live.Replace(map[Place]Settings{"slack:C1": set, "discord:1": set, "discord:2": set})
	for _, test := range []struct {
		platform              chat.Platform
		channel, parent, want string
		helps, shadow         bool
	}{
		{chat.Slack, "C1", "", "Live ollama/local", false, false},
		{chat.Discord, "1", "", "Live openai/far", true, true},
		{chat.Discord, "9", "1", "Live openai/far", false, false},
		{chat.Discord, "2", "", "From the file openai/far", true, false},
		{chat.Discord, "3", "", " ", false, false},
	} {
		room := chat.Room{Platform: test.platform, Channel: test.channel}
		channel := p.Channel(chat.Message{Thread: chat.ThreadID{Room: room}, Channel: chat.Channel{Parent: test.parent}})
		if help, helps := p.HelpIn(room); channel.Instructions+" "+channel.Model != test.want || helps != test.helps || help.Shadow != test.shadow {
			t.Errorf("%+v: got %+v and %+v", test, channel, help)
		}
	}
}
