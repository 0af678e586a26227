package slack

import (
	"cmp"
	"context"
	"strings"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/adapters/internal/lanes"
	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/chat"
)

const (
	// tooLate is well past the three seconds after which Slack tells a person that their command or button failed.
	tooLate = 15 * time.Second
	// askShortcut is the callback ID of "Ask Errand".
	askShortcut = "ask_errand"
)

// rush handles what a person is waiting for. It is tried only within Slack's
// three seconds, so as not to take effect long after they were told that it failed.
func (r *receiver) rush(done settle, handle func(context.Context) error) {
	r.lanes.Rush(lanes.Job{Do: r.guarded(tooLate, handle), Patience: briefly, Done: done})
}

func (r *receiver) onCommand(c slackgo.SlashCommand, done settle) {
	r.rush(done, func(ctx context.Context) error {
		question, err := r.privateQuestion(ctx, r.self.thread(c.ChannelID, ""), c.UserID, c.TriggerID, c.ResponseURL)
		if err != nil {
			return err
		}
		naming, cancel := naming(ctx)
		defer cancel()
		text := strings.TrimSpace(r.reader(naming, r.self).mrkdwn(c.Text))
		question.Text = "/" + cmp.Or(strings.TrimPrefix(text, "/"), "help")
		return r.inbox.Receive(ctx, question)
	})
}

func (r *receiver) privateQuestion(ctx context.Context, thread chat.ThreadID, user, trigger, responseURL string) (chat.Message, error) {
	author, err := r.directory.person(ctx, user)
	if err != nil {
		return chat.Message{}, err
	}
	room, err := r.directory.channel(ctx, thread.Channel)
	return chat.Message{
		ID: chat.MessageID(trigger), Thread: thread, Channel: room.Channel,
		Author: author, Audience: chat.ToBot, Time: time.Now(), Private: true, Slash: responseURL,
	}, err
}

func (r *receiver) onInteraction(in *interaction, done settle) {
	thread := r.self.thread(string(in.Channel), cmp.Or(in.Container.ThreadTS, in.Message.ThreadTS))
	if in.Type == "message_action" && in.Callback == askShortcut {
		if !in.Message.isReply() {
			thread.Root = "" // they are looking at the channel
		}
		r.rush(done, func(ctx context.Context) error {
			question, err := r.privateQuestion(ctx, thread, string(in.User), in.Trigger, in.ResponseURL)
			if err != nil {
				return err
			}
			question.About = &r.context(ctx, r.self, question, []message{in.Message})[0]
			return r.inbox.Receive(ctx, question)
		})
		return
	}
	if in.Type == "view_submission" && in.View.Callback == commentID {
		r.onComment(in, done)
		return
	}
	if in.Type == "block_actions" && len(in.Actions) > 0 {
		if verb, target, ours := parseButton(in.Actions[0].Value); ours {
			to := listener{Adapter: r.Adapter, thread: thread, user: chat.UserID(in.User), responseURL: in.ResponseURL}
			r.rush(done, func(ctx context.Context) error { return r.act(ctx, chat.Action{Verb: verb, Target: target}, to) })
			if verb == chat.ThumbsDown {
				r.askForComment(in.Trigger, thread.Channel, target)
			}
			return
		}
	}
	done(true)
}

// act hands over a press, and whispers any note apart from it, so that no acknowledgement waits for that.
func (r *receiver) act(ctx context.Context, action chat.Action, by listener) (err error) {
	action.Thread = by.thread
	if action.By, err = r.directory.person(ctx, string(by.user)); err != nil {
		return err
	}
	note, err := r.inbox.Act(ctx, action)
	if err == nil && note != "" {
		r.lanes.Rush(lanes.Job{Do: func(ctx context.Context) error { return limits.Say(limit.Within(ctx, briefly), by, note) }})
	}
	return err
}
