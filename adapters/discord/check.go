package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/adapters/internal/cache"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/httpx"
)

const (
	readPermissions = discordgo.PermissionViewChannel | discordgo.PermissionReadMessageHistory

	contentMissing = "the Message Content intent is off: mentions and DMs are answered, but other messages cannot be read, so there are no follow-ups without a mention and no channel history"
	contentFix     = "Switch on Message Content Intent on the Bot page of Discord's developer portal, then restart."
	networkFix     = "Check the network and DISCORD_API_URL, then try again."
)

// neededPermissions is all that the bot uses. Embed Links is left out on purpose.
var neededPermissions = []struct {
	bit      int64
	name     string
	optional bool
}{
	{discordgo.PermissionViewChannel, "View Channels", false},
	{discordgo.PermissionSendMessages, "Send Messages", false},
	{discordgo.PermissionSendMessagesInThreads, "Send Messages in Threads", false},
	{discordgo.PermissionReadMessageHistory, "Read Message History", false},
	{discordgo.PermissionCreatePublicThreads, "Create Public Threads", true},
	{discordgo.PermissionAttachFiles, "Attach Files", true},
}

// InviteURL is the link that adds the bot to a server, with the least permissions.
func InviteURL(appID string) string {
	var bits int64
	for _, permission := range neededPermissions {
		bits |= permission.bit
	}
	return fmt.Sprintf("https://discord.com/oauth2/authorize?client_id=%s&scope=bot+applications.commands&permissions=%d", url.QueryEscape(appID), bits)
}

// ApplicationID asks Discord which application the token belongs to.
func (a *Adapter) ApplicationID(ctx context.Context) (string, error) {
	app, err := a.dir.application(ctx)
	return app.ID, err
}

// Check examines the token, the intent, the servers and the bot's permissions
// in each, without connecting to the gateway.
func (a *Adapter) Check(ctx context.Context) []chat.Check {
	token := chat.Check{Name: "Discord token"}
	app, err := a.dir.application(cache.Fresh(ctx))
	var bot discordgo.User
	if err == nil {
		bot, err = a.dir.bot(ctx)
	}
	switch {
	case errors.Is(err, errBadToken):
		token.Detail, token.Fix = "Discord rejects it", "Press Reset Token on the Bot page of Discord's developer portal, and put the new one in DISCORD_BOT_TOKEN."
		return []chat.Check{token}
	case err != nil:
		token.Detail, token.Fix = err.Error(), networkFix
		return []chat.Check{token}
	}
	token.Detail = "signed in as " + bot.Username

	intents := chat.Check{Name: "Discord intents", Detail: "Message Content is on"}
	if !app.readsContent() {
		intents.Detail, intents.Fix, intents.Optional = contentMissing, contentFix, true
	}
	checks := []chat.Check{token, intents}
	if app.InteractionsURL != "" {
		checks = append(checks, chat.Check{
			Name:   "Discord interactions",
			Detail: "the app sends commands and button presses to a web address, so they never reach the bot",
			Fix:    "Clear Interactions Endpoint URL on the General Information page of Discord's developer portal.",
		})
	}
	return append(checks, a.checkServers(ctx, app, bot)...)
}

func (a *Adapter) checkServers(ctx context.Context, app application, bot discordgo.User) []chat.Check {
	const name = "Discord servers"
	invite := "Open " + InviteURL(app.ID)
	joined, err := a.dir.joinedGuilds(cache.Fresh(ctx))
	if err != nil {
		return []chat.Check{{Name: name, Detail: err.Error(), Fix: networkFix}}
	}
	if len(joined) == 0 {
		return []chat.Check{{Name: name, Detail: "the bot is in no server", Fix: invite}}
	}

	var checks []chat.Check
	var served, ignored []string
	for _, g := range joined {
		serves := true // as on a first start, when there is no state to ask
		if a.state != nil || len(a.dir.configured) > 0 {
			if serves, err = a.dir.serves(ctx, g.ID); err != nil {
				return []chat.Check{{Name: name, Detail: err.Error(), Fix: "Check the database and the network, then try again."}}
			}
		}
		if serves {
			served, checks = append(served, g.Name), append(checks, a.checkPermissions(ctx, g, bot, invite))
		} else {
			ignored = append(ignored, fmt.Sprintf("%s (%s)", g.Name, g.ID))
		}
	}
	if len(served) > 0 {
		checks = slices.Insert(checks, 0, chat.Check{Name: name, Detail: "answering in " + strings.Join(served, ", ")})
	}
	if len(ignored) > 0 {
		checks = append(checks, chat.Check{
			Name: name, Detail: "not answering in " + strings.Join(ignored, ", "), Optional: len(served) > 0,
			Fix: "List the ID of every server that should get answers in DISCORD_GUILDS.",
		})
	}
	for _, id := range a.dir.configured {
		if !slices.ContainsFunc(joined, func(g *discordgo.UserGuild) bool { return g.ID == id }) {
			checks = append(checks, chat.Check{
				Name: name, Detail: "DISCORD_GUILDS lists " + id + ", which the bot is not in", Optional: len(served) > 0,
				Fix: invite + " or correct the ID.",
			})
		}
	}
	return checks
}

func (a *Adapter) checkPermissions(ctx context.Context, joined *discordgo.UserGuild, bot discordgo.User, invite string) chat.Check {
	check := chat.Check{Name: "Discord permissions in " + joined.Name, Detail: "all granted, unless a channel overrides them"}
	g, err := a.dir.guild(cache.Fresh(ctx), joined.ID)
	var self *discordgo.Member
	if err == nil {
		self, err = a.dir.member(cache.Fresh(ctx), g.ID, bot.ID)
	}
	if err != nil {
		check.Detail, check.Fix = err.Error(), networkFix
		return check
	}
	granted, optional := g.permissions(personOf(bot, self), nil), true
	var missing []string
	for _, permission := range neededPermissions {
		if granted&permission.bit == 0 {
			missing, optional = append(missing, permission.name), optional && permission.optional
		}
	}
	if len(missing) > 0 {
		check.Detail, check.Optional = "missing "+strings.Join(missing, ", "), optional
		check.Fix = invite + " again, or grant them to the bot's role."
	}
	return check
}

// Locate implements chat.Service.
func (a *Adapter) Locate(ctx context.Context, id string) (chat.Message, error) {
	const someServer = "any" // a channel is found by its ID alone
	c, err := a.dir.channel(ctx, someServer, id)
	bot, botErr := a.dir.bot(ctx)
	if err := cmp.Or(err, botErr); err != nil {
		return chat.Message{}, chat.OrOutOfSight(err)
	}
	if c.Type != discordgo.ChannelTypeGuildText && c.Type != discordgo.ChannelTypeGuildNews {
		return chat.Message{}, errors.New("it is not a server's text channel")
	}
	s, self, err := a.admit(ctx, c.thread("").Room, chat.UserID(bot.ID), 0)
	if err == nil && self.Stranger {
		err = fmt.Errorf("%w, or its server is not in DISCORD_GUILDS", chat.ErrOutOfSight)
	}
	return chat.Message{Thread: s.thread(""), Channel: s.about, Author: self}, err
}

// Clear deletes the bot's own messages in a thread, and then its root. It may only archive the thread itself.
func (a *Adapter) Clear(ctx context.Context, thread chat.ThreadID, sent []chat.MessageID) (err error) {
	root, rest := string(thread.Root), a.rest.with(ctx)
	for _, id := range sent {
		failed := rest.ChannelMessageDelete(root, string(id))
		if chat.Refused(failed) { // the answer went inline
			failed = rest.ChannelMessageDelete(thread.Channel, string(id))
		}
		err = cmp.Or(err, failed)
	}
	_, _ = rest.ChannelEdit(root, &discordgo.ChannelEdit{Archived: new(true)}) // Discord does so by itself in time
	return httpx.WithoutURL(cmp.Or(err, rest.ChannelMessageDelete(thread.Channel, root)))
}
