package slack

import (
	"context"
	"errors"
	"strings"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/adapters/internal/posting"
	"github.com/errandbot/errand/chat"
)

// listener is the posting.Outlet of messages that one person sees. Slack lets them
// be neither changed nor read back, so their IDs say what they show.
type listener struct {
	*Adapter
	thread chat.ThreadID
	user   chat.UserID
	// responseURL works even where the bot is not a member, five times in thirty minutes.
	responseURL string
}

func (a *Adapter) authorOf(m chat.Message) listener {
	to := listener{Adapter: a, thread: m.Thread, user: m.Author.ID, responseURL: m.Slash}
	if m.Thread.Root == m.ID {
		to.thread.Root = "" // Slack shows nothing in a thread that has no replies yet
	}
	return to
}

func (l listener) Post(ctx context.Context, p posting.Part, _, nonce string) (posting.Message, error) {
	posted, patient := showing(nonce+"."+digest(p), digest(p)), ctx
	if l.responseURL != "" {
		patient = limit.Within(ctx, 0)
	}
	err := l.sendPart(p, nonce != "", func(content slackgo.MsgOption) error {
		return l.api.call(patient, "chat.postEphemeral", func(ctx context.Context) error {
			_, err := l.api.PostEphemeralContext(ctx, l.thread.Channel, string(l.user), content, inThread(l.thread))
			return err
		})
	})
	if err == nil || l.responseURL == "" || errors.Is(err, posting.ErrTooLong) {
		return posted, err
	}
	// Slack's webhooks fail on a Markdown block.
	b := body{Part: p, plain: true}
	failure := l.api.call(ctx, "response_url in "+l.thread.Channel, func(ctx context.Context) error {
		return slackgo.PostWebhookCustomHTTPContext(ctx, l.responseURL, l.api.http, &slackgo.WebhookMessage{
			ResponseType: slackgo.ResponseTypeEphemeral, Text: b.preview(), Blocks: &slackgo.Blocks{BlockSet: b.blocks()},
			UnfurlLinks: new(false), UnfurlMedia: new(false), ThreadTimestamp: string(l.thread.Root),
		})
	})
	if status(failure)/100 == 4 { // the URL is used up, or has expired
		return posted, err
	}
	return posted, failure
}

func (listener) Edit(context.Context, string, posting.Part) (posting.Message, error) {
	return posting.Message{}, errors.ErrUnsupported
}

func (listener) Delete(context.Context, string) error { return errors.ErrUnsupported }

func (listener) Find(_ context.Context, known []chat.MessageID, _ posting.Part) (found []posting.Message, err error) {
	for _, id := range known {
		found = append(found, showing(string(id), string(id[strings.LastIndexByte(string(id), '.')+1:])))
	}
	return found, nil
}

// Whisper implements chat.Adapter.
func (a *Adapter) Whisper(ctx context.Context, to chat.Message, text string) error {
	return limits.Say(ctx, a.authorOf(to), text)
}

// Tell implements chat.Service. Slack takes a person's ID for their DM with the bot.
func (a *Adapter) Tell(ctx context.Context, user chat.UserID, text string) error {
	dm := chat.Message{Thread: chat.ThreadID{Room: chat.Room{Channel: string(user)}}}
	return a.Reply(ctx, chat.Delivery{Question: dm, Confirm: func() error { return nil }}).Finish(ctx, chat.Answer{Text: text})
}

// slowCommand is how long a command runs before its sender is told so. The notice cannot be removed.
const slowCommand = 3 * time.Second

// privateReply answers a slash command or a shortcut, with one notice in place of drafts.
type privateReply struct {
	*posting.Reply
	to       listener
	question chat.Message
	quiet    bool // for a command, until slowCommand has passed
	noticed  bool
	uploads  uploads
}

func (a *Adapter) newPrivateReply(delivery chat.Delivery) *privateReply {
	to := a.authorOf(delivery.Question)
	return &privateReply{
		Reply: posting.New(to, limits, delivery, a.log), to: to, question: delivery.Question,
		quiet: delivery.Kind == chat.Command, noticed: delivery.Resumed, uploads: uploads{posted: map[string]int{}, unsure: delivery.Resumed},
	}
}

func (r *privateReply) Pace() time.Duration { return slowCommand }

func (r *privateReply) Draft(ctx context.Context, _ chat.Draft) error {
	if r.noticed || r.quiet && time.Since(r.question.Time) < slowCommand {
		return nil
	}
	r.noticed = true
	return r.Reply.Draft(ctx, chat.Draft{})
}

// Finish sends files to the asker's DM, since a file cannot be shown to one person in a channel.
func (r *privateReply) Finish(ctx context.Context, answer chat.Answer) error {
	dm, elsewhere := r.question.Thread, len(answer.Files) > 0 && !r.question.Channel.Direct
	if elsewhere {
		answer.Text += "\n\nThe files go to your direct messages with me."
	}
	err := r.Reply.Finish(ctx, answer)
	if err == nil && elsewhere {
		err = r.to.api.call(ctx, "conversations.open", func(ctx context.Context) error {
			opened, _, _, err := r.to.api.OpenConversationContext(ctx, &slackgo.OpenConversationParameters{Users: []string{string(r.to.user)}})
			if err == nil {
				dm.Channel, dm.Root = opened.ID, ""
			}
			return err
		})
		if chat.Refused(err) {
			return r.to.apologise(ctx, r.question, answer.Files, err)
		}
	}
	if err != nil {
		return err
	}
	return r.to.attach(ctx, &r.uploads, r.question, dm, stampOf(r.question.Time), answer.Files)
}
