package slack

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/chat"
)

// listener is the one person who is to see a message.
type listener struct {
	thread chat.ThreadID
	user   chat.UserID
	// responseURL works even where the bot is not a member, five times in thirty minutes.
	responseURL string
}

func authorOf(m chat.Message) listener {
	to := listener{thread: m.Thread, user: m.Author.ID, responseURL: m.Slash}
	if m.Thread.Root == m.ID {
		to.thread.Root = "" // Slack shows nothing in a thread that has no replies yet
	}
	return to
}

// Whisper implements chat.Adapter.
func (a *Adapter) Whisper(ctx context.Context, to chat.Message, text string) error {
	return forCore(a.whisperText(ctx, authorOf(to), text, always))
}

// Tell implements chat.Service. Slack takes a person's ID for their DM with the bot.
func (a *Adapter) Tell(ctx context.Context, user chat.UserID, text string) error {
	return forCore(body{text: text}.orPlain(func(b body) error {
		return a.api.call(ctx, postLimit(string(user)), always, func(ctx context.Context) error {
			_, _, err := a.api.PostMessageContext(ctx, string(user), b.option())
			return err
		})
	}))
}

func (a *Adapter) whisperText(ctx context.Context, to listener, text string, wait patience) error {
	for _, part := range split(text) {
		if err := a.whisper(ctx, to, body{text: part}, wait); err != nil {
			return err
		}
	}
	return nil
}

func (a *Adapter) whisper(ctx context.Context, to listener, b body, wait patience) error {
	if to.responseURL != "" {
		err := a.respond(ctx, to, b, wait)
		if code := status(err); code == http.StatusBadRequest || code == http.StatusInternalServerError {
			// This is how a response URL refuses blocks that it does not know.
			plain := b
			plain.plain = true
			err = a.respond(ctx, to, plain, wait)
		}
		if status(err)/100 != 4 {
			return err
		}
		// The URL is used up, or has expired.
	}
	return b.orPlain(func(b body) error {
		return a.api.call(ctx, "chat.postEphemeral", wait, func(ctx context.Context) error {
			_, err := a.api.PostEphemeralContext(ctx, to.thread.Channel, string(to.user), b.option(), inThread(to.thread))
			return err
		})
	})
}

func (a *Adapter) respond(ctx context.Context, to listener, b body, wait patience) error {
	return a.api.call(ctx, "response_url in "+to.thread.Channel, wait, func(ctx context.Context) error {
		return slackgo.PostWebhookCustomHTTPContext(ctx, to.responseURL, a.api.http, &slackgo.WebhookMessage{
			ResponseType: slackgo.ResponseTypeEphemeral, Text: b.preview(), Blocks: &slackgo.Blocks{BlockSet: b.blocks()},
			UnfurlLinks: new(false), UnfurlMedia: new(false),
		})
	})
}

// slowCommand is how long a slash command runs before its sender is told so.
const slowCommand = 3 * time.Second

// privateReply answers a slash command. Slack lets its messages be neither
// changed nor read back, so it has one notice in place of drafts, and its
// messages are named after what they show.
type privateReply struct {
	*Adapter
	delivery chat.Delivery
	began    time.Time
	noticed  bool
	sent     []chat.MessageID
	uploads  uploads
}

func (a *Adapter) newPrivateReply(delivery chat.Delivery) *privateReply {
	return &privateReply{
		Adapter: a, delivery: delivery, began: time.Now(), noticed: delivery.Resumed,
		sent: slices.Clone(delivery.Sent), uploads: uploads{unsure: delivery.Resumed},
	}
}

func (r *privateReply) Sent() []chat.MessageID { return slices.Clone(r.sent) }

func (r *privateReply) Pace() time.Duration { return slowCommand }

func (r *privateReply) Draft(ctx context.Context, _ chat.Draft) error {
	if r.noticed || time.Since(r.began) < slowCommand {
		return nil
	}
	err := r.whisper(ctx, authorOf(r.delivery.Question), draftBody(chat.Draft{}, r.delivery.Turn), never)
	if r.noticed = !isLimited(err); !r.noticed {
		return nil
	}
	return forCore(err)
}

func (r *privateReply) Finish(ctx context.Context, answer chat.Answer) error {
	question := r.delivery.Question
	if len(answer.Files) > 0 && !question.Channel.Direct {
		answer.Text += "\n\nThe files go to your direct messages with me."
	}
	for i, b := range answerBodies(answer, r.delivery.Turn) {
		name := chat.MessageID(r.delivery.Key + "." + strconv.Itoa(i) + "." + b.digest())
		if slices.Contains(r.sent, name) {
			continue
		}
		if err := r.whisper(ctx, authorOf(question), b, always); err != nil {
			return forCore(err)
		}
		r.sent = append(r.sent, name)
	}
	return forCore(r.sendFiles(ctx, answer.Files))
}

// sendFiles uses the sender's DM, since a file cannot be shown to one person in a channel.
func (r *privateReply) sendFiles(ctx context.Context, files []chat.File) error {
	question := r.delivery.Question
	dm := question.Thread
	if len(files) > 0 && !question.Channel.Direct {
		err := r.api.call(ctx, "conversations.open", always, func(ctx context.Context) error {
			opened, _, _, err := r.api.OpenConversationContext(ctx, &slackgo.OpenConversationParameters{Users: []string{string(question.Author.ID)}})
			if err == nil {
				dm.Channel = opened.ID
			}
			return err
		})
		if isRefusal(err) {
			return r.apologise(ctx, question, files[0], err)
		} else if err != nil {
			return err
		}
	}
	return r.attach(ctx, &r.uploads, question, dm, stampOf(question.Time), files)
}
