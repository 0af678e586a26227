package discord

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/textutil"
)

// normalise turns a message that has just arrived into the core's form. It
// reports false for one that the core has no use for.
func (a *Adapter) normalise(ctx context.Context, c channel, m *message) (chat.Message, bool, error) {
	s, err := a.dir.site(ctx, c)
	if err != nil || !m.spoken() || m.Author.ID == s.bot.ID {
		return chat.Message{}, false, err
	}
	author, err := a.dir.person(ctx, c.GuildID, m.sender(), m.Member)
	if err != nil {
		return chat.Message{}, false, err
	}
	if c.GuildID != "" && !author.Bot {
		granted, err := a.dir.permissions(ctx, c, author)
		if author.NoHistory = granted&discordgo.PermissionReadMessageHistory == 0; err != nil {
			return chat.Message{}, false, err
		}
	}
	result := a.convert(ctx, s, m, author)
	if result.Thread.Root == result.ID && !c.isPublicThread() {
		root, err := a.inlineRoot(ctx, s, m)
		if err != nil {
			return chat.Message{}, false, err
		}
		result.Thread.Root = chat.MessageID(root)
	}
	if replied := m.repliesTo(); replied != nil {
		result.About = &a.convertHistory(ctx, s, []*message{replied})[0]
	} else if result.Audience == chat.ToBot || c.OwnerID == s.bot.ID { // other talk must cost no call
		result.About, _ = a.Linked(limit.Within(ctx, time.Second), result, m.Content) // read can open the link instead
	}
	return result, true, nil
}

func (m *message) sender() discordgo.User {
	sender := m.Author
	sender.Bot = sender.Bot || m.WebhookID != ""
	return sender
}

// blank reports a message with nothing to read, as most are when the bot lacks the Message Content intent.
func blank(m chat.Message) bool { return m.Text == "" && len(m.Attachments) == 0 }

func (a *Adapter) convert(ctx context.Context, s site, m *message, author chat.Person) chat.Message {
	result := chat.Message{
		ID:         chat.MessageID(m.ID),
		Thread:     s.thread(m.ID),
		Channel:    s.about,
		Author:     author,
		Audience:   s.audience(m),
		Time:       parseSnowflake(m.ID).time(),
		Edited:     m.Edited,
		HasReplies: m.Flags&discordgo.MessageFlagsHasThread != 0,
		Link:       linkPrefix + cmp.Or(s.GuildID, "@me") + "/" + s.ID + "/" + m.ID,
	}
	names := names{dir: a.dir, site: s, reader: author}
	sections := []string{names.text(ctx, m.body)}
	if m.ID == s.ID && m.ChannelID == s.ID { // the first message of a forum post
		sections = append(sections, "(The post's title: "+s.Name+")")
	}
	for _, forward := range m.Snapshots {
		sections = append(sections, "Forwarded:\n> "+strings.ReplaceAll(names.text(ctx, forward.Message), "\n", "\n> "))
	}
	result.Text = textutil.JoinFilled(sections, "\n\n")
	for _, file := range m.files() {
		mediaType, _, _ := strings.Cut(file.ContentType, ";") // Discord guesses the charset, and mislabels UTF-8
		result.Attachments = append(result.Attachments, chat.Attachment{
			Name: file.Filename, MediaType: mediaType, Size: int64(file.Size), Ref: file.URL, Spoken: m.Flags&discordgo.MessageFlagsIsVoiceMessage != 0,
		})
	}
	return result
}

func (m *message) files() []discordgo.MessageAttachment {
	files := slices.Clone(m.Attachments)
	for _, forward := range m.Snapshots {
		files = append(files, forward.Message.Attachments...)
	}
	return files
}

const linkPrefix = "https://discord.com/channels/"

// channelOf returns the channel or thread that a message is physically in. Its
// ThreadID does not settle that, because a conversation may run inline.
func channelOf(m chat.Message) string {
	if ids := strings.Split(strings.TrimPrefix(m.Link, linkPrefix), "/"); len(ids) == 3 {
		return ids[1]
	}
	if m.Thread.Root == "" || m.Thread.Root == m.ID {
		return m.Thread.Channel
	}
	return string(m.Thread.Root)
}

func (s site) audience(m *message) chat.Audience {
	answered := m.repliesTo()
	switch {
	case s.about.Direct,
		slices.ContainsFunc(m.Mentions, func(who mention) bool { return who.ID == s.bot.ID }),
		slices.ContainsFunc(m.MentionRoles, s.isBotRole),
		answered != nil && answered.Author.ID == s.bot.ID:
		return chat.ToBot
	case len(m.Mentions) > 0, len(m.MentionRoles) > 0, m.MentionEveryone,
		answered != nil && answered.Author.ID != m.Author.ID:
		return chat.ToOthers
	default:
		return chat.ToAnyone
	}
}

func (g guild) role(id string) role {
	if i := slices.IndexFunc(g.Roles, func(r role) bool { return r.ID == id }); i >= 0 {
		return g.Roles[i]
	}
	return role{}
}

// isBotRole recognises the role that Discord manages for the bot. It has the
// bot's name, so autocomplete often picks it in place of the bot.
func (s site) isBotRole(id string) bool { return s.guild.role(id).Tags.BotID == s.bot.ID }

// inlineRoot finds the conversation of a message at the top of a channel: its
// own, unless it replies to an answer that the bot gave inline. An answer's
// buttons name the root; without them, the chain of replies leads there.
func (a *Adapter) inlineRoot(ctx context.Context, s site, m *message) (string, error) {
	const longestChain = 20
	root, at := m.ID, m
	for range longestChain {
		previous := at.repliesTo()
		if previous == nil || previous.Author.ID != s.bot.ID && at.Author.ID != s.bot.ID {
			break
		}
		if buttons := previous.buttons(); previous.Author.ID == s.bot.ID && len(buttons) > 0 && buttons[0].root != "" {
			return buttons[0].root, nil
		}
		if previous.Type != discordgo.MessageTypeReply { // a question, or an answer that started a thread
			return previous.ID, nil
		}
		if previous.Author.ID != s.bot.ID {
			root = previous.ID
		}
		// Discord nests one level only, so the next link takes a lookup.
		var err error
		if at, err = a.message(ctx, s.ID, previous.ID); chat.Refused(err) {
			break
		} else if err != nil {
			return "", err
		}
	}
	return root, nil
}
