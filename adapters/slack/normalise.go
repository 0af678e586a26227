package slack

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
)

// namingTime is how long a message, or a page of them, waits for the names that
// it mentions. After that, those not yet known stay IDs.
const namingTime = 5 * time.Second

func (a *Adapter) reader(ctx context.Context, self identity) reader {
	return reader{bot: self.user, name: func(id string) string { return a.directory.name(ctx, id) }}
}

// normalise converts all of a message but its author.
func normalise(m *message, self identity, channelID string, room chat.Channel, text reader) chat.Message {
	converted := chat.Message{
		ID:       chat.MessageID(m.TS),
		Thread:   self.thread(channelID, rootOf(m, room.Direct)),
		Channel:  room,
		Audience: audience(m.Text, self.user),
		Text:     text.content(m),
		Time:     timeOf(m.TS),
		Link:     self.url + "archives/" + channelID + "/p" + strings.Replace(m.TS, ".", "", 1),
	}
	if room.Direct {
		converted.Audience = chat.ToBot
	}
	if m.isReply() {
		converted.Link += "?thread_ts=" + m.ThreadTS + "&cid=" + channelID
	}
	for _, f := range m.Files {
		if f.Mode != "tombstone" {
			converted.Attachments = append(converted.Attachments,
				chat.Attachment{Name: cmp.Or(f.Name, f.ID), MediaType: f.MediaType, Size: f.Size, Ref: f.ID})
		}
	}
	return converted
}

// rootOf names the conversation that a message belongs to. The top of a DM is
// one conversation, even for a message that has since grown a thread.
func rootOf(m *message, direct bool) string {
	switch {
	case m.isReply():
		return m.ThreadTS
	case direct:
		return ""
	}
	return m.TS
}

func botAuthor(m *message, self identity) chat.Person {
	return chat.Person{
		ID:   chat.UserID(cmp.Or(string(m.User), m.BotID)),
		Name: cmp.Or(m.Username, m.BotProfile.Name, "bot"),
		Bot:  true, Self: self.wrote(m),
	}
}

// incoming converts a message for the inbox. It fails unless Slack has vouched
// for the author and the room, because policies rest on both.
func (r *receiver) incoming(ctx context.Context, c *callback, m *message) (chat.Message, error) {
	channelID := string(c.Event.Channel)
	room := chat.Channel{Direct: true}
	if c.Event.ChannelType != "im" {
		known, err := r.directory.channel(ctx, channelID, cached)
		if err != nil {
			return chat.Message{}, err
		}
		room = known.Channel
	}
	room.Shared = room.Shared || c.SharedChannel

	author := botAuthor(m, r.self)
	if m.BotID == "" {
		var err error
		if author, err = r.directory.person(ctx, string(m.User), cached); err != nil {
			return chat.Message{}, err
		}
	}
	naming, cancel := context.WithTimeout(ctx, namingTime)
	defer cancel()
	described := *m
	described.Files = r.describeFiles(naming, m.Files)
	converted := normalise(&described, r.self, channelID, room, r.reader(naming, r.self))
	converted.Author = author
	return converted, nil
}

// describeFiles fills in the files that Slack Connect names only by ID. One that
// stays unknown fails later, in Download, where the user is told.
func (a *Adapter) describeFiles(ctx context.Context, files []file) []file {
	files = slices.Clone(files)
	for i, f := range files {
		if f.Access != "check_file_info" {
			continue
		}
		if info, err := a.fileInfo(ctx, f.ID, briefly); err == nil {
			files[i] = file{ID: f.ID, Name: info.Name, MediaType: info.Mimetype, Size: int64(info.Size), Mode: info.Mode}
		}
	}
	return files
}
