package policy

import (
	"reflect"
	"slices"
	"testing"

	"github.com/errandbot/errand/chat"
)

func from(platform chat.Platform, channel, user string, groups ...string) chat.Message {
	return chat.Message{
		Thread: chat.ThreadID{Room: chat.Room{Platform: platform, Channel: channel}},
		Author: chat.Person{ID: chat.UserID(user), Name: "U1", Groups: groups},
	}
}

var hosted = chat.Traits{Hosted: true}

func TestTheZeroPolicyHasNoRules(t *testing.T) {
	var p Policy
	m := from(chat.Slack, "C1", "U1")
	if !p.Admits(hosted, m) || p.IsAdmin(m) || p.Tool(m, "calculate").Verdict != Default || len(p.Caps(m))+len(p.Models())+len(p.ToolNames()) != 0 {
		t.Error("the zero policy has an opinion")
	}
}

func TestAnIDCountsOnlyOnItsOwnPlatform(t *testing.T) {
	who := Who{"slack:U1", "slack:S1", "discord:42"}
	for name, c := range map[string]struct {
		m    chat.Message
		want bool
	}{
		"person":              {from(chat.Slack, "C1", "U1"), true},
		"group":               {from(chat.Slack, "C1", "U2", "S0", "S1"), true},
		"role":                {from(chat.Discord, "1", "7", "42"), true},
		"display name":        {from(chat.Slack, "C1", "U2"), false},
		"terminal login":      {from(chat.Terminal, "", "U1"), false},
		"login with a prefix": {from(chat.Terminal, "", "slack:U1"), false},
		"API caller":          {from(chat.API, "", "42", "42"), false},
	} {
		if got := who.wrote(c.m); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if !(Who{"terminal"}).Has(chat.Terminal, chat.Person{ID: "ana"}) {
		t.Error("a platform's name does not cover its people")
	}
}

func TestAdmission(t *testing.T) {
	p := Policy{Users: Who{"slack:S1"}, Blocked: Who{"slack:U3"}, Admins: Admins{"slack:U9", "slack:U3"}}
	stranger := from(chat.Slack, "C1", "U9")
	stranger.Author.Stranger = true
	for name, c := range map[string]struct {
		m               chat.Message
		admitted, admin bool
	}{
		"member":         {from(chat.Slack, "C1", "U1", "S1"), true, false},
		"not a member":   {from(chat.Slack, "C1", "U2"), false, false},
		"blocked":        {from(chat.Slack, "C1", "U3", "S1"), false, false},
		"admin":          {from(chat.Slack, "C1", "U9"), true, true},
		"stranger":       {stranger, false, false},
		"other platform": {from(chat.Discord, "1", "2"), false, false},
		"terminal":       {from(chat.Terminal, "", "U9"), true, false},
		"API":            {from(chat.API, "", "U9"), true, false},
	} {
		if admitted, admin := p.Admits(chat.Traits{Hosted: c.m.Thread.Platform != chat.Terminal && c.m.Thread.Platform != chat.API}, c.m), p.IsAdmin(c.m); admitted != c.admitted || admin != c.admin {
			t.Errorf("%s: admitted %v, admin %v", name, admitted, admin)
		}
	}
	if (&Policy{Users: Who{}}).Admits(hosted, from(chat.Slack, "C1", "U1")) {
		t.Error("an empty list of users admits someone")
	}
}

func TestAPrivateThreadFollowsItsChannel(t *testing.T) {
	p := Policy{Channels: map[Place]Channel{
		"discord":   {Model: "openai/small", Instructions: "Be brief."},
		"discord:1": {Model: "openai/large", Tools: []ToolPattern{"github_*"}},
		"discord:3": {Model: "openai/large", Tools: []ToolPattern{}},
	}}
	private := from(chat.Discord, "2", "7")
	private.Channel.Parent = "1"
	if got := p.Channel(private); got.Model != "openai/large" || got.Instructions != "Be brief." {
		t.Errorf("got %+v", got)
	}
	if p.Tool(private, "github_search").Verdict != Default || p.Tool(private, "calculate").Verdict != Deny {
		t.Error("the channel's tool list was not applied")
	}
	if p.Tool(from(chat.Discord, "3", "7"), "calculate").Verdict != Deny {
		t.Error("an empty tool list offers a tool")
	}
	if got := p.Channel(from(chat.API, "1", "7")); got.Model != "" {
		t.Errorf("another platform's channel 1 got %+v", got)
	}
	if got := p.Models(); !slices.Equal(got, []string{"openai/large", "openai/small"}) {
		t.Errorf("models: %v", got)
	}
}

func TestTheStrictestToolRuleWins(t *testing.T) {
	p := Policy{
		Channels: map[Place]Channel{"slack:C2": {Tools: []ToolPattern{"calculat"}}},
		Tools: map[ToolPattern]ToolRule{
			"*":             {Approvers: Who{"slack:U7"}},
			"github_*":      {Only: Who{"slack:S1"}, Deny: Who{"slack:U3"}, Approvers: Who{"slack:U8"}},
			"github_search": {Default: Allow},
			"github_merge":  {Allow: Who{"slack:U4"}, Default: Ask, Approvers: Who{"slack:U9"}},
			"run_code":      {Ask: Who{"slack:S1"}, Allow: Who{"slack"}},
		},
	}
	for _, c := range []struct {
		m    chat.Message
		tool string
		want Rule
	}{
		{from(chat.Slack, "C1", "U1", "S1"), "github_issue", Rule{Default, Who{"slack:U8"}}},
		{from(chat.Slack, "C1", "U1", "S1"), "github_search", Rule{Allow, Who{"slack:U8"}}},
		{from(chat.Slack, "C1", "U2"), "github_search", Rule{Deny, Who{"slack:U8"}}},
		{from(chat.Slack, "C1", "U3", "S1"), "github_search", Rule{Deny, Who{"slack:U8"}}},
		{from(chat.Slack, "C1", "U1", "S1"), "github_merge", Rule{Ask, Who{"slack:U9"}}},
		{from(chat.Slack, "C1", "U4", "S1"), "github_merge", Rule{Allow, Who{"slack:U9"}}},
		{from(chat.Slack, "C2", "U4", "S1"), "github_merge", Rule{Deny, nil}},
		{from(chat.Slack, "C1", "U1", "S1"), "run_code", Rule{Ask, Who{"slack:U7"}}},
		{from(chat.Slack, "C1", "U2"), "run_code", Rule{Allow, Who{"slack:U7"}}},
	} {
		if got := p.Tool(c.m, c.tool); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s for %s in %s: got %v, want %v", c.tool, c.m.Author.ID, c.m.Thread.Channel, got, c.want)
		}
	}
	if got := p.Unmatched([]string{"calculate", "run_code", "github_search"}); !slices.Equal(got, []string{"calculat", "github_merge"}) {
		t.Errorf("unmatched: %v", got)
	}
}

func TestAChannelReplacesItsOwnCap(t *testing.T) {
	person, usual, raised := Cap{Person, Day, 100, 0}, Cap{InChannel, Month, 0, 5}, Cap{InChannel, Month, 0, 50}
	p := Policy{
		Spending: []Cap{usual, person},
		Channels: map[Place]Channel{"slack:C1": {Caps: []Cap{raised}}, "slack:C2": {Caps: []Cap{{InChannel, Month, 0, 0}}}},
	}
	for channel, want := range map[string][]Cap{"C1": {person, raised}, "C2": {person}, "C3": {usual, person}} {
		if got := p.Caps(from(chat.Slack, channel, "U1")); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", channel, got, want)
		}
	}
}

func TestInvalidValuesAreRefused(t *testing.T) {
	for _, value := range []interface{ Validate() error }{
		Member("ana"), Member("U123"), Member("slack:@ana"), Member("slack:"), Member("slack:C123"), Member("discord:ana"), Member("terminal:root"),
		Place("#general"), Place("slack:U123"), Admins{"slack"}, Verdict("yes"), ToolPattern("a[b"), ToolPattern(""),
		ToolRule{Approvers: Who{}}, Cap{Period: Day}, Cap{Scope: Person}, Cap{Person, Day, -1, 0}, Channel{Caps: []Cap{{Person, Day, 1, 0}}},
	} {
		if value.Validate() == nil {
			t.Errorf("%#v passed", value)
		}
	}
}
