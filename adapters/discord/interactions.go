package discord

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/chat"
)

const commandName = "errand"

// registerCommand adds or updates /errand, and leaves the app's other commands
// alone. With a single required option, "/errand weather Oslo" can be typed
// straight through.
func (a *Adapter) registerCommand(ctx context.Context, appID string) error {
	return a.rest.do(ctx, call(http.MethodPost, "/applications/{}/commands", appID).with(discordgo.ApplicationCommand{
		Name:        commandName,
		Description: "Run a command; only you see the answer",
		Options: []*discordgo.ApplicationCommandOption{{
			Type:        discordgo.ApplicationCommandOptionString,
			Name:        "command",
			Description: "Such as: weather Oslo. To list them all: help",
			Required:    true,
		}},
	}), nil)
}

type interaction struct {
	ID        string                    `json:"id"`
	AppID     string                    `json:"application_id"`
	Type      discordgo.InteractionType `json:"type"`
	Token     string                    `json:"token"`
	GuildID   string                    `json:"guild_id"`
	ChannelID string                    `json:"channel_id"`
	// Channel is given even where the bot may not look the channel up.
	Channel channel `json:"channel"`
	Member  *member `json:"member"`
	User    user    `json:"user"`
	Data    struct {
		Name     string `json:"name"`
		CustomID string `json:"custom_id"`
		Options  []struct {
			Value string `json:"value"`
		} `json:"options"`
	} `json:"data"`

	acknowledged bool
}

func (in *interaction) slash() string { return in.AppID + ":" + in.Token }

// onInteraction gives each a lane of its own, since Discord waits three seconds.
func (o *leader) onInteraction(ctx context.Context, e event, in *interaction) error {
	if served, err := o.serves(ctx, in.GuildID); !served {
		return err
	}
	if in.Member != nil {
		in.User = in.Member.User
	}
	in.Channel.ID, in.Channel.GuildID = in.ChannelID, in.GuildID
	if pressed, ok := parseButton(in.Data.CustomID); ok && in.Type == discordgo.InteractionMessageComponent {
		o.queue(ctx, e, in.ID, func(ctx context.Context) error { return o.press(ctx, in, pressed) })
	} else if in.Type == discordgo.InteractionApplicationCommand && in.Data.Name == commandName {
		o.queue(ctx, e, in.ID, func(ctx context.Context) error { return o.command(ctx, in) })
	}
	return nil
}

type callback struct {
	Type discordgo.InteractionResponseType `json:"type"`
	Data callbackData                      `json:"data,omitzero"`
}

type callbackData struct {
	Flags discordgo.MessageFlags `json:"flags"`
}

// acknowledge is refused when it comes too late. The sender has then been told
// that the interaction failed, so it must have no effect.
func (o *leader) acknowledge(ctx context.Context, in *interaction, response callback) error {
	if in.acknowledged {
		return nil
	}
	err := o.rest.do(ctx, call(http.MethodPost, "/interactions/{}/{}/callback", in.ID, in.Token).with(response), nil)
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
	private := callback{discordgo.InteractionResponseDeferredChannelMessageWithSource, callbackData{discordgo.MessageFlagsEphemeral}}
	if err := o.acknowledge(ctx, in, private); err != nil {
		return err
	}
	s, err := o.dir.site(ctx, in.Channel)
	if err != nil && !refused(err) { // a command works even in a channel closed to the bot
		return err
	}
	var typed string
	if len(in.Data.Options) > 0 {
		typed = names{dir: o.dir, site: s, reader: author}.resolve(ctx, in.Data.Options[0].Value, nil)
	}
	return o.inbox.Receive(ctx, chat.Message{
		ID:       chat.MessageID(in.ID),
		Thread:   s.thread(""),
		Channel:  s.about,
		Author:   author,
		Audience: chat.ToBot,
		Text:     "/" + cmp.Or(strings.TrimPrefix(typed, "/"), "help"),
		Time:     parseSnowflake(in.ID).time(),
		Private:  true,
		Slash:    in.slash(),
	})
}

func (o *leader) press(ctx context.Context, in *interaction, pressed button) error {
	if err := o.acknowledge(ctx, in, callback{Type: discordgo.InteractionResponseDeferredMessageUpdate}); err != nil {
		return err
	}
	by, err := o.dir.person(fresh(ctx), in.GuildID, in.User, in.Member)
	if err != nil {
		return err
	}
	note, err := o.inbox.Act(ctx, chat.Action{Verb: pressed.verb, Target: pressed.target, Thread: in.Channel.thread(pressed.root), By: by})
	if err != nil || note == "" {
		return err
	}
	// The press has taken effect, so a lost note is no reason to repeat it.
	if err := newPrivateOutlet(o.rest, in.slash()).whisper(ctx, note); err != nil {
		o.logger.Warn("could not show a button's note", "error", err)
	}
	return nil
}
