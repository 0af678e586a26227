// Package chat is the vocabulary that adapters and the core share: messages,
// threads, replies and the Adapter contract. It knows no platform and no SQL.
package chat

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

// Platform names where a conversation takes place.
type Platform string

// The platforms that ship with Errand.
const (
	Slack    Platform = "slack"
	Discord  Platform = "discord"
	Terminal Platform = "terminal"
	API      Platform = "api"
)

// MessageID is a platform's own name for a message, unique within its channel.
type MessageID string

// UserID is a platform's own name for a person or bot.
type UserID string

// Room is the unit of privacy: a channel, a DM or a Discord private thread.
// What is said in one never reaches another.
type Room struct {
	Platform  Platform `json:"platform"`
	Workspace string   `json:"workspace,omitempty"`
	Channel   string   `json:"channel"`
}

// ThreadID names one conversation. A message at the top of a channel is the
// root of its own thread. Root is empty where the whole room is one
// conversation, as in a DM, and for a slash command typed outside any thread.
type ThreadID struct {
	Room
	Root MessageID `json:"root,omitempty"`
}

// Channel describes the room that a message was written in.
type Channel struct {
	// Name is for people to read, without a leading "#". A DM has none.
	Name string `json:"name,omitempty"`
	// Parent is the channel whose policy applies, for a room inside another
	// channel (a Discord private thread).
	Parent string `json:"parent,omitempty"`
	// Direct marks a conversation between one person and the bot.
	Direct bool `json:"direct,omitempty"`
	// Personal marks a DM among several people, and a question asked in private.
	Personal bool `json:"personal,omitempty"`
	// ByInvitation marks a private channel or thread, which only some members can read.
	ByInvitation bool `json:"by_invitation,omitempty"`
	// Forum marks a channel that has no top: all its messages are in threads.
	Forum bool `json:"forum,omitempty"`
	// Shared marks a channel that people of other organisations can read.
	Shared bool `json:"shared,omitempty"`
}

// Confidential reports whether admins must ask, on the record, to see what is said here.
func (c Channel) Confidential() bool { return c.Direct || c.Personal || c.ByInvitation }

// Person is the author of a message, as the platform vouches for them.
type Person struct {
	ID   UserID `json:"id"`
	Name string `json:"name"`
	// TimeZone is an IANA name, or empty where the platform does not say.
	TimeZone string `json:"time_zone,omitempty"`
	// Groups are the IDs of their Slack user groups or Discord roles.
	Groups []string `json:"groups,omitempty"`
	// Servers are those that they are a member of, and no guest, where the room itself is in none: in a Discord DM.
	Servers []string `json:"servers,omitempty"`
	// GroupsUnknown says that the platform refuses to list them.
	GroupsUnknown bool `json:"groups_unknown,omitempty"`
	Guest         bool `json:"guest,omitempty"`
	// NoHistory says that they may not read the room's history.
	NoHistory bool `json:"no_history,omitempty"`
	// Stranger marks someone from another organisation. Their words are
	// context in a thread that others started, and they get no answers.
	Stranger bool `json:"stranger,omitempty"`
	// Bot marks any bot or webhook. Its posts start a turn only through a trigger.
	Bot bool `json:"bot,omitempty"`
	// Trigger marks a trigger, which asks in its own name.
	Trigger bool `json:"trigger,omitempty"`
	// Self marks Errand itself, in history read from the platform.
	Self bool `json:"self,omitempty"`
}

// Location is the person's time zone, or fallback when it is not known.
func (p Person) Location(fallback *time.Location) *time.Location {
	if p.TimeZone == "" {
		return fallback
	}
	if zone, err := time.LoadLocation(p.TimeZone); err == nil {
		return zone
	}
	return fallback
}

// Audience says whom a message speaks to.
type Audience string

// A message that mentions both the bot and others is ToBot.
const (
	// ToBot is a mention, a DM, a reply to the bot or a slash command.
	ToBot Audience = "bot"
	// ToOthers mentions or replies to other people or groups.
	ToOthers Audience = "others"
	// ToAnyone names nobody.
	ToAnyone Audience = "anyone"
)

// Message is something that was said, normalised by an adapter.
type Message struct {
	// ID is the same on every delivery of the message; duplicates are dropped by it.
	ID       MessageID `json:"id"`
	Thread   ThreadID  `json:"thread"`
	Channel  Channel   `json:"channel"`
	Author   Person    `json:"author"`
	Audience Audience  `json:"audience"`
	// Text is plain Markdown with names in place of IDs, without a mention that only
	// addresses the bot, and with the text of blocks, attachments and embeds appended.
	// "/errand weather Oslo" arrives as "/weather Oslo".
	Text        string       `json:"text"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Time        time.Time    `json:"time"`
	// Edited is when it was last edited, if ever, and AskedLater says that an edit made a question of it.
	Edited     time.Time `json:"-"`
	AskedLater bool      `json:"asked_later,omitempty"`
	// Link opens the message in the platform's own client.
	Link string `json:"link,omitempty"`
	// Private says that only its author sees the message and its answer, as with a slash command.
	Private bool `json:"private,omitempty"`
	// About is the message of the same room that this one replies or links to, or on which its author chose "Ask Errand".
	About *Message `json:"-"`
	// HasReplies marks the root of a thread, in history.
	HasReplies bool `json:"-"`
	// Slash holds what the adapter needs to respond to a slash command. It is
	// erased when the turn ends.
	Slash string `json:"slash,omitempty"`
}

// Key is at most 20 letters and digits, and is the same for a message and a
// purpose on every attempt and every replica.
func (m Message) Key(purpose string) string {
	room := m.Thread.Room
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%s\n%s\n%s", purpose, room.Platform, room.Workspace, room.Channel, m.ID))
	return hex.EncodeToString(sum[:10])
}

// Unaddressed takes out of a text the bot's mention where that only says whom it is for: at
// its start, or after a whole sentence or a command. Elsewhere the mention is part of the sentence.
func Unaddressed(text, mention string) string {
	text = strings.TrimSpace(text)
	if rest, ok := strings.CutPrefix(text, mention); ok {
		return strings.TrimLeft(rest, ",: \n")
	}
	rest, ok := strings.CutSuffix(text, mention)
	if rest = strings.TrimSpace(rest); ok && (rest[0] == '/' || !strings.Contains(rest, " ") || strings.ContainsAny(rest[len(rest)-1:], ".?!")) {
		return rest
	}
	return text
}

// PrivateThread holds what the author asks privately in the message's room. It exists only in memory.
func (m Message) PrivateThread() ThreadID {
	return ThreadID{Room: m.Thread.Room, Root: MessageID("private:" + m.Author.ID)}
}

// Attachment is a file that came with a message. Adapter.Download fetches it.
type Attachment struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type,omitempty"`
	Size      int64  `json:"size,omitempty"`
	// Spoken marks a voice note that the message's author recorded for it.
	Spoken bool `json:"spoken,omitempty"`
	// Ref means something only to the adapter that set it.
	Ref string `json:"ref"`
}

// Verb is what a button does.
type Verb string

// The buttons that replies carry.
const (
	Stop       Verb = "stop"
	Approve    Verb = "approve"
	Deny       Verb = "deny"
	ThumbsUp   Verb = "up"
	ThumbsDown Verb = "down"
	Solved     Verb = "solved"
	NeedHelp   Verb = "unsolved"
)

// Action is a press of a button. The core checks that By may press it, and
// that Target belongs to the room.
type Action struct {
	Verb Verb
	// Target is Delivery.Turn or, to approve or deny, Answer.Approval. Stop
	// with no target stops whatever runs in the thread.
	Target int64
	Thread ThreadID
	By     Person
	// Comment, if any, is what they wrote with a thumb down.
	Comment string
}
