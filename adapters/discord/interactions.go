package discord

import (
	"cmp"
	"context"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/adapters/internal/cache"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/httpx"
)

const commandName, askName = "errand", "Ask Errand"

// registerCommands adds or updates ours, and leaves the app's other commands alone.
// With a single required option, "/errand weather Oslo" can be typed straight through.
func (a *Adapter) registerCommands(ctx context.Context, appID string) error {
	_, askErr := a.rest.with(ctx).ApplicationCommandCreate(appID, "", &discordgo.ApplicationCommand{Name: askName, Type: discordgo.MessageApplicationCommand})
	_, err := a.rest.with(ctx).ApplicationCommandCreate(appID, "", &discordgo.ApplicationCommand{
		Name:        commandName,
		Description: "Ask a question or run a command; only you see the answer",
		Options: []*discordgo.ApplicationCommandOption{{
			Type:        discordgo.ApplicationCommandOptionString,
			Name:        "command",
			Description: "A question, or a command such as: weather Oslo. To list them all: help",
			Required:    true,
		}},
	})
	return cmp.Or(err, askErr)
}

type interaction struct {
	ID        string                    `json:"id"`
	AppID     string                    `json:"application_id"`
	Type      discordgo.InteractionType `json:"type"`
	Token     string                    `json:"token"`
	GuildID   string                    `json:"guild_id"`
	ChannelID string                    `json:"channel_id"`
	// Channel is given even where the bot may not look the channel up.
	Channel channel           `json:"channel"`
	Member  *discordgo.Member `json:"member"`
	User    discordgo.User    `json:"user"`
	Data    struct {
		Name     string `json:"name"`
		CustomID string `json:"custom_id"`
		Options  []struct {
			Value string `json:"value"`
		} `json:"options"`
		Rows     []formRow `json:"components"`
		TargetID string    `json:"target_id"`
		Resolved struct {
			Messages map[string]*message `json:"messages"`
		} `json:"resolved"`
	} `json:"data"`

	acknowledged bool
}

func (in *interaction) slash() string { return in.AppID + ":" + in.Token }

// onInteraction queues behind nothing, since Discord waits three seconds.
func (o *leader) onInteraction(ctx context.Context, e event, in *interaction) error {
	if served, err := o.dir.serves(ctx, in.GuildID); !served {
		return err
	}
	if in.Member != nil && in.Member.User != nil {
		in.User = *in.Member.User
	}
	in.Channel.ID, in.Channel.GuildID = in.ChannelID, in.GuildID
	if pressed, ok := parseButton(in.Data.CustomID); ok && (in.Type == discordgo.InteractionMessageComponent || in.Type == discordgo.InteractionModalSubmit) {
		o.lanes.Rush(o.job(ctx, e, func(ctx context.Context) error { return o.press(ctx, in, pressed) }))
	} else if in.Type == discordgo.InteractionApplicationCommand && (in.Data.Name == commandName || in.Data.Name == askName) {
		o.lanes.Rush(o.job(ctx, e, func(ctx context.Context) error { return o.command(ctx, in) }))
	}
	return nil
}

// acknowledge is refused when it comes too late. The sender has then been told
// that the interaction failed, so it must have no effect.
func (o *leader) acknowledge(ctx context.Context, in *interaction, response discordgo.InteractionResponse) error {
	if in.acknowledged {
		return nil
	}
	err := httpx.WithoutURL(o.rest.with(ctx).InteractionRespond(&discordgo.Interaction{ID: in.ID, Token: in.Token}, &response))
	if err != nil && !hasCode(err, discordgo.ErrCodeInteractionHasAlreadyBeenAcknowledged) {
		return err
	}
	in.acknowledged = true
	return nil
}

func (o *leader) command(ctx context.Context, in *interaction) error {
	author, err := o.dir.person(ctx, in.GuildID, in.User, in.Member)
	if err != nil || author.Stranger { // a stranger would be left watching "thinking"
		return err
	}
	private := discordgo.InteractionResponse{
		Type: discordgo.InteractionResponseDeferredChannelMessageWithSource, Data: &discordgo.InteractionResponseData{Flags: discordgo.MessageFlagsEphemeral},
	}
	if err := o.acknowledge(ctx, in, private); err != nil {
		return err
	}
	s, err := o.dir.site(ctx, in.Channel)
	if err != nil && !chat.Refused(err) { // a command works even in a channel closed to the bot
		return err
	}
	question := chat.Message{
		ID: chat.MessageID(in.ID), Thread: s.thread(""), Channel: s.about, Author: author, Audience: chat.ToBot,
		Text: "/help", Time: parseSnowflake(in.ID).time(), Private: true, Slash: in.slash(),
	}
	if m := in.Data.Resolved.Messages[in.Data.TargetID]; m != nil {
		writer := personOf(m.sender(), nil)
		writer.Self, writer.Stranger = m.Author.ID == s.bot.ID, true // an interaction does not say whether they are a member
		question.Text, question.About = "", new(o.convert(ctx, s, m, writer))
	} else if len(in.Data.Options) > 0 {
		question.Text = "/" + strings.TrimPrefix(names{dir: o.dir, site: s, reader: author}.resolve(ctx, in.Data.Options[0].Value, nil), "/")
	}
	return o.inbox.Receive(ctx, question)
}

func (o *leader) press(ctx context.Context, in *interaction, pressed button) error {
	if err := o.acknowledge(ctx, in, responseTo(in, pressed)); err != nil {
		return err
	}
	by, err := o.dir.person(cache.Fresh(ctx), in.GuildID, in.User, in.Member)
	if err != nil {
		return err
	}
	note, err := o.inbox.Act(ctx, chat.Action{Verb: pressed.verb, Target: pressed.target, Thread: in.Channel.thread(pressed.root), By: by, Comment: in.comment()})
	if err != nil || note == "" {
		return err
	}
	// The press has taken effect, so a lost note is no reason to repeat it.
	if err := limits.Say(ctx, privateOutlet{rest: o.rest, app: in.AppID, token: in.Token}, note); err != nil {
		o.logger.Warn("could not show a button's note", "error", err)
	}
	return nil
}
