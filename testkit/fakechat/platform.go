// Package fakechat is what the fake Slack and the fake Discord have in common,
// so that one test, benchmark or chaos run can drive either.
package fakechat

import "github.com/errandbot/errand/chat"

// Platform is a fake chat service on loopback. Its methods act as people do.
type Platform interface {
	Name() chat.Platform
	// Env is the NAME=value settings that connect the bot to this fake.
	Env() []string
	// Board shows what people see.
	Board() *Board
	// Faults makes the service misbehave.
	Faults() *Faults

	BotID() chat.UserID
	AddUser(user User) chat.UserID
	// AddGroup adds a Slack user group or Discord role, and returns its ID.
	AddGroup(name string, members ...chat.UserID) string
	RemoveFromGroup(group string, member chat.UserID)
	// AddChannel adds a channel that the bot and everyone else can use.
	AddChannel(name string) Place
	// DM is the conversation between a person and the bot.
	DM(user chat.UserID) Place
	// Mention is how a message mentions a person.
	Mention(user chat.UserID) string

	// Say posts a message. It never waits for the bot, connected or not.
	Say(post Post) Message
	// Redeliver sends a message's event once more.
	Redeliver(message Message)
	Edit(message Message, text string)
	Delete(message Message)
	// Slash types "/errand text". Its answer appears at place, with Only set.
	Slash(place Place, user chat.UserID, text string)
	// AskAbout chooses "Ask Errand" on a message. Its answer appears at the message's place, with Only set.
	AskAbout(message Message, user chat.UserID)
	// RemoveChannel deletes a channel with all that is in it.
	RemoveChannel(place Place)
	// Press presses a button of one of the bot's messages. It fails when there
	// is no such button. A note in response appears at the message's place,
	// with Only set.
	Press(message Message, user chat.UserID, verb chat.Verb) error

	// Connections is the number of connections that receive events now.
	// Board().Changed() fires when it changes.
	Connections() int
	// DropConnections cuts them all without a goodbye.
	DropConnections()
	// EnforceLimits sets how many times faster than real time the service's
	// documented rate limits run. That is once at first; zero lifts them.
	EnforceLimits(speedup int)
	// RateLimited counts the calls that those limits have answered with 429.
	RateLimited() int
	Close()
}

// User is a person or another bot.
type User struct {
	Name     string
	TimeZone string
	Guest    bool
	// Stranger belongs to another organisation, or to no server of the bot's.
	Stranger bool
	Bot      bool
}

// Place is a channel or DM or, with Thread set, the thread on one of its messages.
type Place struct {
	Channel string
	Thread  chat.MessageID
}

// Post is a message to be sent.
type Post struct {
	Place Place
	User  chat.UserID
	// Mention puts a mention of the bot before the text.
	Mention bool
	// Text is in the platform's own markup.
	Text string
	// Alert is text that travels only in attachments or embeds.
	Alert string
	Files []chat.File
}

// Message is a message as people see it now.
type Message struct {
	ID      chat.MessageID
	Place   Place
	User    chat.UserID
	FromBot bool
	// Text is the message's markup, without progress lines.
	Text string
	// Progress lists the tool progress that the message shows.
	Progress []string
	Buttons  []chat.Verb
	Files    []chat.File
	// Streaming marks a Slack stream that is still open.
	Streaming bool
	// Only is the one person who sees an ephemeral message.
	Only chat.UserID
	// Notification is what a push notification said. Only the first version of a message makes one.
	Notification string
	// Pinged lists whoever any version of the message would have notified.
	Pinged []string
	// Unfurled says that some version of it would have shown a link preview.
	Unfurled bool
	Edits    int
}

// Thread is where answers to a message in a channel belong.
func (m Message) Thread() Place {
	if m.Place.Thread != "" {
		return m.Place
	}
	return Place{Channel: m.Place.Channel, Thread: m.ID}
}
