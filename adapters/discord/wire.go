package discord

import (
	"strconv"
	"time"

	"github.com/bwmarrin/discordgo"
)

// These types hold the little we read of Discord's payloads. discordgo's own
// lack role tags, forwards and nonces, and fail on components they do not know.

// snowflake is an ID as a number, which orders by time.
type snowflake uint64

const discordEpoch = 1420070400000 // in Unix milliseconds

// parseSnowflake returns zero for anything but an ID.
func parseSnowflake(id string) snowflake {
	n, _ := strconv.ParseUint(id, 10, 64)
	return snowflake(n)
}

// snowflakeAt is the lowest ID of that millisecond.
func snowflakeAt(t time.Time) snowflake { return snowflake(max(t.UnixMilli()-discordEpoch, 0)) << 22 }

func (s snowflake) time() time.Time { return time.UnixMilli(int64(s>>22) + discordEpoch).UTC() }

func (s snowflake) String() string { return strconv.FormatUint(uint64(s), 10) }

type user struct {
	ID         string `json:"id"`
	Username   string `json:"username"`
	GlobalName string `json:"global_name"`
	Bot        bool   `json:"bot"`
}

type member struct {
	User  user     `json:"user"`
	Nick  string   `json:"nick"`
	Roles []string `json:"roles"`
	Flags int      `json:"flags"`
}

const memberIsGuest = 1 << 4

type role struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Permissions int64  `json:"permissions,string"`
	Tags        struct {
		BotID string `json:"bot_id"`
	} `json:"tags"`
}

type guild struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	OwnerID string `json:"owner_id"`
	Roles   []role `json:"roles"`
}

type channel struct {
	ID            string                          `json:"id"`
	Type          discordgo.ChannelType           `json:"type"`
	GuildID       string                          `json:"guild_id"`
	ParentID      string                          `json:"parent_id"`
	Name          string                          `json:"name"`
	LastMessageID string                          `json:"last_message_id"`
	Overwrites    []discordgo.PermissionOverwrite `json:"permission_overwrites"`
}

func directChannel(id string) channel { return channel{ID: id, Type: discordgo.ChannelTypeDM} }

func (c channel) isPublicThread() bool {
	return c.Type == discordgo.ChannelTypeGuildPublicThread || c.Type == discordgo.ChannelTypeGuildNewsThread
}

func (c channel) isPrivateThread() bool { return c.Type == discordgo.ChannelTypeGuildPrivateThread }

// isForum reports a channel that holds threads and no messages of its own.
func (c channel) isForum() bool {
	const media = 16
	return c.Type == discordgo.ChannelTypeGuildForum || c.Type == media
}

// room is the ID of the chat.Room that the channel belongs to.
func (c channel) room() string {
	if c.isPublicThread() {
		return c.ParentID
	}
	return c.ID
}

type application struct {
	ID              string `json:"id"`
	Public          bool   `json:"bot_public"`
	Flags           int    `json:"flags"`
	InteractionsURL string `json:"interactions_endpoint_url"`
}

// readsContent reports whether the Message Content intent is switched on.
func (a application) readsContent() bool {
	const approved, limited = 1 << 18, 1 << 19
	return a.Flags&(approved|limited) != 0
}

// body is what a message shows. A forwarded message has nothing else.
type body struct {
	Content     string       `json:"content"`
	Mentions    []mention    `json:"mentions"`
	Embeds      []embed      `json:"embeds"`
	Components  []component  `json:"components"`
	Attachments []attachment `json:"attachments"`
}

type message struct {
	body
	ID              string                 `json:"id"`
	Type            discordgo.MessageType  `json:"type"`
	ChannelID       string                 `json:"channel_id"`
	GuildID         string                 `json:"guild_id"`
	Author          user                   `json:"author"`
	Member          *member                `json:"member"`
	WebhookID       string                 `json:"webhook_id"`
	Edited          string                 `json:"edited_timestamp"`
	Flags           discordgo.MessageFlags `json:"flags"`
	MentionRoles    []string               `json:"mention_roles"`
	MentionEveryone bool                   `json:"mention_everyone"`
	Reference       struct {
		MessageID string `json:"message_id"`
	} `json:"message_reference"`
	Referenced *message `json:"referenced_message"`
	Snapshots  []struct {
		Message body `json:"message"`
	} `json:"message_snapshots"`
}

// spoken tells what someone wrote from notices of joins, pins and the like.
func (m *message) spoken() bool {
	switch m.Type {
	case discordgo.MessageTypeDefault, discordgo.MessageTypeReply,
		discordgo.MessageTypeChatInputCommand, discordgo.MessageTypeContextMenuCommand:
		return m.Author.ID != ""
	default:
		return false
	}
}

// repliesTo returns the message that this one answers, if it still exists.
func (m *message) repliesTo() *message {
	if m.Type != discordgo.MessageTypeReply {
		return nil
	}
	return m.Referenced
}

type mention struct {
	user
	Member *member `json:"member"`
}

type embed struct {
	Type        discordgo.EmbedType           `json:"type"`
	URL         string                        `json:"url"`
	Title       string                        `json:"title"`
	Description string                        `json:"description"`
	Author      discordgo.MessageEmbedAuthor  `json:"author"`
	Fields      []discordgo.MessageEmbedField `json:"fields"`
	Footer      discordgo.MessageEmbedFooter  `json:"footer"`
}

type component struct {
	Type       discordgo.ComponentType `json:"type"`
	Style      discordgo.ButtonStyle   `json:"style,omitempty"`
	Label      string                  `json:"label,omitempty"`
	CustomID   string                  `json:"custom_id,omitempty"`
	Content    string                  `json:"content,omitempty"`
	Components []component             `json:"components,omitempty"`
}

type attachment struct {
	Filename    string `json:"filename"`
	ContentType string `json:"content_type"`
	Size        int64  `json:"size"`
	URL         string `json:"url"`
}

// outgoing is the body of a post or an edit. Make one with newOutgoing.
type outgoing struct {
	Content         string                           `json:"content"`
	Flags           discordgo.MessageFlags           `json:"flags"`
	AllowedMentions discordgo.MessageAllowedMentions `json:"allowed_mentions"`
	Components      []component                      `json:"components"`
	Attachments     []upload                         `json:"attachments,omitzero"`
	Reference       *discordgo.MessageReference      `json:"message_reference,omitempty"`
	Nonce           string                           `json:"nonce,omitempty"`
	EnforceNonce    bool                             `json:"enforce_nonce,omitempty"`
}

type upload struct {
	ID       int    `json:"id"`
	Filename string `json:"filename"`
}

// newOutgoing notifies nobody and previews nothing. Its components are empty
// rather than absent, so that an edit clears the old buttons.
func newOutgoing(content string) outgoing {
	return outgoing{
		Content:         content,
		Flags:           discordgo.MessageFlagsSuppressEmbeds,
		AllowedMentions: discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}},
		Components:      []component{},
	}
}
