package discord

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/chat"
)

const errCodeReplyNeedsHistory = 160002

// outlet is where a reply's messages are written.
type outlet interface {
	// post adds a message after previous, which is empty for the first.
	post(ctx context.Context, p part, previous, nonce string) (message, error)
	edit(ctx context.Context, id string, p part) error
	remove(ctx context.Context, id string) error
	typing(ctx context.Context) error
}

// channelOutlet writes in a channel, a thread or a DM.
type channelOutlet struct {
	rest *client
	id   string
	// question is the message that the first part replies to, if it is here.
	question string
}

// post makes each part a Discord reply to the one before, which is how history
// shows what belongs together.
func (o channelOutlet) post(ctx context.Context, p part, previous, nonce string) (message, error) {
	out := p.outgoing()
	out.Nonce, out.EnforceNonce = nonce, nonce != ""
	if to := cmp.Or(previous, o.question); to != "" {
		out.Reference = &discordgo.MessageReference{MessageID: to, FailIfNotExists: new(false)}
	}
	r := call(http.MethodPost, "/channels/{}/messages", o.id)
	posted, err := fetch[message](ctx, o.rest, r.with(out, p.files...))
	if hasCode(err, errCodeReplyNeedsHistory) {
		out.Reference = nil
		return fetch[message](ctx, o.rest, r.with(out, p.files...))
	}
	return posted, err
}

func (o channelOutlet) edit(ctx context.Context, id string, p part) error {
	return o.change(ctx, call(http.MethodPatch, "/channels/{}/messages/{}", o.id, id).with(p.outgoing(), p.files...))
}

func (o channelOutlet) remove(ctx context.Context, id string) error {
	return o.change(ctx, call(http.MethodDelete, "/channels/{}/messages/{}", o.id, id))
}

// change reopens an archived thread, which only a post does by itself.
func (o channelOutlet) change(ctx context.Context, r request) error {
	err := o.rest.do(ctx, r, nil)
	if !hasCode(err, discordgo.ErrCodePerformedOperationOnArchivedThread) {
		return err
	}
	reopen := call(http.MethodPatch, "/channels/{}", o.id).with(discordgo.ChannelEdit{Archived: new(false)})
	if err := o.rest.do(ctx, reopen, nil); err != nil {
		return err
	}
	return o.rest.do(ctx, r, nil)
}

func (o channelOutlet) typing(ctx context.Context) error {
	return o.rest.do(ctx, call(http.MethodPost, "/channels/{}/typing", o.id), nil)
}

// privateOutlet answers an interaction, for its sender's eyes only.
type privateOutlet struct {
	rest       *client
	app, token string
}

func newPrivateOutlet(rest *client, slash string) privateOutlet {
	app, token, _ := strings.Cut(slash, ":")
	return privateOutlet{rest: rest, app: app, token: token}
}

const originalRoute = "/webhooks/{}/{}/messages/@original"

// post puts the first part in place of Discord's "thinking" line.
func (o privateOutlet) post(ctx context.Context, p part, previous, _ string) (message, error) {
	if previous != "" {
		return o.followUp(ctx, p)
	}
	return fetch[message](ctx, o.rest, call(http.MethodPatch, originalRoute, o.app, o.token).with(p.outgoing(), p.files...))
}

func (o privateOutlet) followUp(ctx context.Context, p part) (message, error) {
	out := p.outgoing()
	out.Flags |= discordgo.MessageFlagsEphemeral
	return fetch[message](ctx, o.rest, call(http.MethodPost, "/webhooks/{}/{}", o.app, o.token).with(out, p.files...))
}

func (o privateOutlet) edit(ctx context.Context, id string, p part) error {
	return o.rest.do(ctx, call(http.MethodPatch, "/webhooks/{}/{}/messages/{}", o.app, o.token, id).with(p.outgoing(), p.files...), nil)
}

func (o privateOutlet) remove(ctx context.Context, id string) error {
	return o.rest.do(ctx, call(http.MethodDelete, "/webhooks/{}/{}/messages/{}", o.app, o.token, id), nil)
}

func (privateOutlet) typing(context.Context) error { return nil }

// settle ends the "thinking" line. Discord would put a follow-up in its place,
// where the answer would then overwrite it.
func (o privateOutlet) settle(ctx context.Context) error {
	original, err := fetch[message](ctx, o.rest, get(originalRoute, o.app, o.token))
	if err == nil && original.Flags&discordgo.MessageFlagsLoading != 0 {
		_, err = o.post(ctx, part{content: "…"}, "", "")
	}
	return err
}

func (o privateOutlet) whisper(ctx context.Context, text string) error {
	for _, p := range textParts(text, messageLimit) {
		if _, err := o.followUp(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// Whisper implements chat.Adapter. Discord has private messages in a channel
// only in response to an interaction; anyone else gets a DM.
func (a *Adapter) Whisper(ctx context.Context, to chat.Message, text string) error {
	if to.Private {
		o := newPrivateOutlet(a.rest, to.Slash)
		if err := o.settle(ctx); err != nil {
			return err
		}
		return o.whisper(ctx, text)
	}
	return a.Tell(ctx, to.Author.ID, text)
}

// Tell implements chat.Service.
func (a *Adapter) Tell(ctx context.Context, user chat.UserID, text string) error {
	recipient := struct {
		ID chat.UserID `json:"recipient_id"`
	}{user}
	dm, err := fetch[channel](ctx, a.rest, call(http.MethodPost, "/users/@me/channels").with(recipient))
	if err != nil {
		return err
	}
	for _, p := range textParts(text, messageLimit) {
		if _, err := (channelOutlet{rest: a.rest, id: dm.ID}).post(ctx, p, "", ""); err != nil {
			return err
		}
	}
	return nil
}

// knownOutlet returns where the question is answered, or nil if that is a thread
// which may not exist yet.
func (r *reply) knownOutlet() outlet {
	question := r.delivery.Question
	switch in := channelOf(question); {
	case question.Private:
		return newPrivateOutlet(r.rest, question.Slash)
	case question.Thread.Root == "":
		return r.inline()
	case question.ID == "", question.ID == question.Thread.Root && in == question.Thread.Channel:
		return nil
	default:
		return channelOutlet{rest: r.rest, id: in, question: string(question.ID)}
	}
}

func (r *reply) inline() channelOutlet {
	question := r.delivery.Question
	return channelOutlet{rest: r.rest, id: question.Thread.Channel, question: string(cmp.Or(question.ID, question.Thread.Root))}
}

// openThread starts the thread on a conversation's root, which is safe to
// repeat. Where Discord will have none, the answer goes inline.
func (r *reply) openThread(ctx context.Context) (outlet, error) {
	const nameLimit = 50 // Discord allows 100 UTF-16 units
	question := r.delivery.Question
	thread, root := question.Thread, string(question.Thread.Root)
	start := discordgo.ThreadStart{Name: cmp.Or(shorten(question.Text, nameLimit), "Errand")}
	err := r.rest.do(ctx, call(http.MethodPost, "/channels/{}/messages/{}/threads", thread.Channel, root).with(start), nil)
	if hasCode(err, discordgo.ErrCodeThreadAlreadyCreatedForThisMessage) {
		err = nil
	} else if refused(err) {
		// A forum post, or a thread whose root was deleted, exists all the same.
		if _, err = r.adapter.dir.channel(ctx, thread.Workspace, root); refused(err) {
			return r.inline(), nil
		}
	}
	if err != nil {
		return nil, err
	}
	return channelOutlet{rest: r.rest, id: root}, nil
}
