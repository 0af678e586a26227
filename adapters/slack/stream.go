package slack

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/adapters/internal/posting"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/textutil"
)

// retryStreamsAfter is how long streams go untried once Slack says it has none.
const retryStreamsAfter = time.Hour

// stream is a draft that Slack animates. It can only grow, and only for a few
// minutes; after that the same message is carried on by edits.
type stream struct {
	ts     string
	opened time.Time
	shown  posting.Part
	// spoilt says that an append failed. It may have landed, so none may follow.
	spoilt bool
}

var taskStatuses = map[chat.TaskState]slackgo.TaskCardStatus{
	chat.TaskRunning: slackgo.TaskCardStatusInProgress,
	chat.TaskDone:    slackgo.TaskCardStatusComplete,
	chat.TaskFailed:  slackgo.TaskCardStatusError,
}

func taskChunk(id string, task chat.Task) slackgo.StreamChunk {
	chunk := slackgo.NewTaskUpdateChunk(id, cmp.Or(textutil.Excerpt(inert(task.Title), limits.TitleLength), working))
	chunk.Status = taskStatuses[task.State]
	return chunk
}

// chunks is what must be added to one draft to show the next, whose text extends it.
func chunks(shown, next posting.Part) (added []slackgo.StreamChunk) {
	for i, task := range next.Tasks {
		if i >= len(shown.Tasks) || task != shown.Tasks[i] {
			added = append(added, taskChunk(strconv.Itoa(i), task))
		}
	}
	if text := next.Text[len(shown.Text):]; text != "" {
		added = append(added, slackgo.NewMarkdownTextChunk(text))
	}
	return added
}

// startStream returns no timestamp where the draft has to be an ordinary message. A stream needs
// a thread and a recipient, and a Stop button, which is also how it is recognised after a crash.
func (o *outlet) startStream(ctx context.Context, p posting.Part) (ts string, err error) {
	recipient := o.delivery.Question.Author.ID
	if o.thread.Root == "" || recipient == "" || len(p.Buttons) == 0 || time.Since(time.Unix(o.streamsRefused.Load(), 0)) < retryStreamsAfter {
		return "", nil
	}
	// All but the recipient see only the first chunk until the stream ends. The first task takes its place.
	opening := []slackgo.StreamChunk{taskChunk("0", chat.Task{State: chat.TaskRunning}), slackgo.NewBlocksChunk(body{Part: p}.buttonBlock())}
	ts, err = o.send(ctx, "chat.startStream", slackgo.MsgOptionStartStream(), inThread(o.thread),
		slackgo.MsgOptionRecipientTeamID(o.thread.Workspace), slackgo.MsgOptionRecipientUserID(string(recipient)),
		slackgo.MsgOptionChunks(append(opening, chunks(posting.Part{}, p)...)...))
	switch {
	case err == nil:
		o.stream = &stream{ts: ts, opened: time.Now(), shown: p}
	case chat.Refused(err):
		o.log.Warn("a stream was refused; drafting by edits", "error", err)
		if hasCode(err, "unknown_method", "method_deprecated", "feature_not_enabled", "invalid_chunks", "invalid_blocks") {
			o.streamsRefused.Store(time.Now().Unix())
		}
	case !limit.Exceeded(err):
		return "", err
	}
	return ts, nil
}

// extendStream reports false when the stream can go no further.
func (o *outlet) extendStream(ctx context.Context, p posting.Part) (bool, error) {
	s := o.stream
	if !p.Draft || !strings.HasPrefix(p.Text, s.shown.Text) || s.spoilt || time.Since(s.opened) >= o.timing.stream {
		return false, nil
	}
	added := chunks(s.shown, p)
	if len(added) == 0 {
		return true, nil
	}
	_, err := o.send(ctx, "chat.appendStream", slackgo.MsgOptionAppendStream(s.ts), slackgo.MsgOptionChunks(added...))
	switch s.spoilt = err != nil && !limit.Exceeded(err); {
	case err == nil:
		s.shown = p
	case streamIsOver(err):
		o.stream = nil
		return false, nil
	case chat.Refused(err):
		o.log.Warn("a stream was cut short; drafting by edits", "error", err)
		return false, nil
	}
	return true, err
}

func streamIsOver(err error) bool {
	return hasCode(err, "message_not_in_streaming_state", "stopped_by_user", "message_not_found")
}

func (o *outlet) stopStream(ctx context.Context, ts string) error {
	if _, err := o.send(ctx, "chat.stopStream", slackgo.MsgOptionStopStream(ts), o.metadata("")); err != nil && !streamIsOver(err) {
		return err
	}
	o.stream = nil
	return nil
}

// isOrphan recognises a stream of this reply's that was never stopped, and so has no metadata.
func (o *outlet) isOrphan(m *message) bool {
	if m.Metadata.Type != "" || o.delivery.Turn == 0 {
		return false
	}
	for _, block := range m.Blocks {
		for _, element := range block.Elements {
			if verb, turn, ok := parseButton(element.Value.Text); ok && verb == chat.Stop {
				return turn == o.delivery.Turn
			}
		}
	}
	// A thread has one turn at a time, so a stream that shows no button is ours too.
	return m.StreamingState != ""
}
