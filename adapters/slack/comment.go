package slack

import (
	"context"
	"fmt"
	"strings"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/adapters/internal/lanes"
	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/chat"
)

// commentID names the modal, its block and its input.
const commentID = "comment"

// view is a modal that has been submitted.
type view struct {
	Callback string `json:"callback_id"`
	Metadata string `json:"private_metadata"`
	State    struct {
		Values map[string]map[string]struct {
			Value string `json:"value"`
		} `json:"values"`
	} `json:"state"`
}

// askForComment opens a modal for someone who has pressed the thumb down. That counts whatever becomes of the modal.
func (r *receiver) askForComment(trigger, channel string, turn int64) {
	plain := func(text string) *slackgo.TextBlockObject {
		return slackgo.NewTextBlockObject(slackgo.PlainTextType, text, false, false)
	}
	input := slackgo.NewPlainTextInputBlockElement(nil, commentID).WithMultiline(true).WithMaxLength(chat.CommentLength)
	modal := slackgo.ModalViewRequest{
		Type: slackgo.VTModal, CallbackID: commentID, PrivateMetadata: fmt.Sprint(channel, " ", turn),
		Title: plain(chat.CommentTitle), Submit: plain("Send"), Close: plain("Skip"),
		Blocks: slackgo.Blocks{BlockSet: []slackgo.Block{slackgo.NewInputBlock(commentID, plain(chat.CommentLabel), nil, input).WithOptional(true)}},
	}
	r.lanes.Rush(lanes.Job{Do: func(ctx context.Context) error {
		err := r.api.call(limit.Within(ctx, 0), "views.open", func(ctx context.Context) error {
			_, err := r.api.OpenViewContext(ctx, trigger, modal)
			return err
		})
		if err != nil { // a trigger lasts three seconds, so there is no trying again
			r.log.Warn("could not ask for a comment", "error", err)
		}
		return nil
	}})
}

func (r *receiver) onComment(in *interaction, done settle) {
	var channel string
	action := chat.Action{Verb: chat.ThumbsDown, Comment: strings.TrimSpace(in.View.State.Values[commentID][commentID].Value)}
	if _, err := fmt.Sscan(in.View.Metadata, &channel, &action.Target); err != nil || action.Comment == "" {
		done(true)
		return
	}
	by := listener{Adapter: r.Adapter, thread: r.self.thread(channel, ""), user: chat.UserID(in.User)}
	r.rush(done, func(ctx context.Context) error { return r.act(ctx, action, by) })
}
