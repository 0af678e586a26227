package discord

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/adapters/internal/posting"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/httpx"
)

const errCodeReplyNeedsHistory = 160002

// outlet is the posting.Outlet of a channel, a thread or a DM.
type outlet struct {
	adapter  *Adapter
	rest     *client
	delivery chat.Delivery
	id       string
	// question is the message that the first part replies to, if it is here.
	question string
}

// Post makes each part a Discord reply to the one before, which is how history shows what belongs together.
func (o outlet) Post(ctx context.Context, p posting.Part, previous, nonce string) (posting.Message, error) {
	post := func(to string) (message, error) {
		out := compose(p, o.delivery)
		if out.Nonce, out.EnforceNonce = nonce, nonce != ""; to != "" {
			out.Reference = &discordgo.MessageReference{MessageID: to, FailIfNotExists: new(false)}
		}
		return fetch[message](ctx, o.rest, http.MethodPost, discordgo.EndpointChannelMessages(o.id), out)
	}
	m, err := post(cmp.Or(previous, o.question))
	if hasCode(err, errCodeReplyNeedsHistory) {
		m, err = post("")
	}
	if err == nil && o.delivery.Resumed { // the nonce may have named a message that an earlier attempt deleted
		if _, err := o.adapter.message(ctx, o.id, m.ID); hasCode(err, discordgo.ErrCodeUnknownMessage) {
			return posting.Message{}, posting.ErrGone
		}
	}
	return m.posted(), err
}

func (o outlet) Edit(ctx context.Context, id string, p posting.Part) (posting.Message, error) {
	var m message
	err := o.change(ctx, func() (err error) {
		m, err = fetch[message](ctx, o.rest, http.MethodPatch, discordgo.EndpointChannelMessage(o.id, id), compose(p, o.delivery))
		return err
	})
	return m.posted(), err
}

func (o outlet) Delete(ctx context.Context, id string) error {
	return o.change(ctx, func() error { return o.rest.with(ctx).ChannelMessageDelete(o.id, id) })
}

// change reopens an archived thread, which only a post does by itself.
func (o outlet) change(ctx context.Context, do func() error) error {
	err := do()
	if hasCode(err, discordgo.ErrCodePerformedOperationOnArchivedThread) {
		if _, err = o.rest.with(ctx).ChannelEdit(o.id, &discordgo.ChannelEdit{Archived: new(false)}); err == nil {
			err = do()
		}
	}
	return orGone(err)
}

func orGone(err error) error {
	if hasCode(err, discordgo.ErrCodeUnknownMessage) {
		return posting.ErrGone
	}
	return httpx.WithoutURL(err) // which may hold an interaction's token
}

// privateOutlet answers an interaction, for its sender's eyes only.
type privateOutlet struct {
	rest       *client
	delivery   chat.Delivery
	app, token string
}

func newPrivateOutlet(rest *client, delivery chat.Delivery) privateOutlet {
	app, token, _ := strings.Cut(delivery.Question.Slash, ":")
	return privateOutlet{rest: rest, delivery: delivery, app: app, token: token}
}

// original is the message that starts as Discord's "thinking" line.
const original = "@original"

func (o privateOutlet) Post(ctx context.Context, p posting.Part, previous, nonce string) (posting.Message, error) {
	if previous == "" && nonce != "" {
		if m, err := o.Edit(ctx, original, p); !errors.Is(err, posting.ErrGone) {
			return m, err
		}
	}
	out := compose(p, o.delivery)
	out.Flags |= discordgo.MessageFlagsEphemeral
	m, err := fetch[message](ctx, o.rest, http.MethodPost, discordgo.EndpointWebhookToken(o.app, o.token), out)
	return m.posted(), err
}

func (o privateOutlet) Edit(ctx context.Context, id string, p posting.Part) (posting.Message, error) {
	m, err := fetch[message](ctx, o.rest, http.MethodPatch, discordgo.EndpointWebhookMessage(o.app, o.token, id), compose(p, o.delivery))
	return m.posted(), orGone(err)
}

func (o privateOutlet) Delete(ctx context.Context, id string) error {
	return orGone(o.rest.with(ctx).WebhookMessageDelete(o.app, o.token, id))
}

// Find finds nothing, since private messages are in no history.
func (privateOutlet) Find(context.Context, []chat.MessageID, posting.Part) ([]posting.Message, error) {
	return nil, nil
}

// Whisper implements chat.Adapter. Discord has private messages in a channel
// only in response to an interaction; anyone else gets a DM.
func (a *Adapter) Whisper(ctx context.Context, to chat.Message, text string) error {
	if !to.Private {
		return a.Tell(ctx, to.Author.ID, text)
	}
	// Discord would put a follow-up in place of the "thinking" line, where the answer would then overwrite it.
	o := newPrivateOutlet(a.rest, chat.Delivery{Question: to})
	first, err := fetch[message](ctx, a.rest, http.MethodGet, discordgo.EndpointWebhookMessage(o.app, o.token, original), nil)
	if err == nil && first.Flags&discordgo.MessageFlagsLoading != 0 {
		_, err = o.Edit(ctx, original, posting.Part{Text: "…"})
	}
	if chat.Refused(err) { // an interaction lasts 15 minutes
		return a.Tell(ctx, to.Author.ID, text)
	} else if err != nil {
		return err
	}
	return limits.Say(ctx, o, text)
}

// Tell implements chat.Service.
func (a *Adapter) Tell(ctx context.Context, user chat.UserID, text string) error {
	dm, err := value(a.rest.with(ctx).UserChannelCreate(string(user)))
	if err != nil {
		return err
	}
	return limits.Say(ctx, outlet{adapter: a, rest: a.rest, id: dm.ID}, text)
}
