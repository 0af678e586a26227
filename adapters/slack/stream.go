package slack

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
)

// retryStreamsAfter is how long streams go untried once Slack says it has none.
const retryStreamsAfter = time.Hour

// stream is a draft that Slack animates. It can only grow, and only for a few
// minutes; after that the same message is carried on by edits.
type stream struct {
	ts      string
	opened  time.Time
	release func()
	text    string
	tasks   []chat.Task
	// spoilt says that an append failed. It may have landed, so none may follow.
	spoilt bool
}

var taskStatuses = map[chat.TaskState]slackgo.TaskCardStatus{
	chat.TaskRunning: slackgo.TaskCardStatusInProgress,
	chat.TaskDone:    slackgo.TaskCardStatusComplete,
	chat.TaskFailed:  slackgo.TaskCardStatusError,
}

// chunks is what the stream lacks of a draft, if appending can get it there.
func (s *stream) chunks(text string, tasks []chat.Task) (chunks []slackgo.StreamChunk, ok bool) {
	added, ok := strings.CutPrefix(text, s.text)
	if !ok || len(text) > partLimit {
		return nil, false
	}
	for i, task := range tasks {
		if i >= len(s.tasks) || task != s.tasks[i] {
			update := slackgo.NewTaskUpdateChunk(strconv.Itoa(i), title(task))
			update.Status = taskStatuses[task.State]
			chunks = append(chunks, update)
		}
	}
	if added != "" {
		chunks = append(chunks, slackgo.NewMarkdownTextChunk(added))
	}
	return chunks, true
}

// startStream reports false where the draft has to be an ordinary message. A
// stream needs a thread and a recipient, and a turn for its Stop button, which
// is also how it is recognised after a crash.
func (r *reply) startStream(ctx context.Context, draft chat.Draft) (bool, error) {
	recipient := r.delivery.Question.Author.ID
	if r.thread.Root == "" || recipient == "" || r.delivery.Turn == 0 || r.api.strained("chat.startStream", "chat.stopStream") ||
		time.Since(time.Unix(r.budget.streamsRefused.Load(), 0)) < retryStreamsAfter {
		return false, nil
	}
	text := markdown.ForSlack(draft.Text)
	chunks, fits := new(stream).chunks(text, draft.Tasks)
	if !fits {
		return false, nil
	}
	release := r.budget.streams.take(r.attempt, maxStreams)
	if release == nil {
		return false, nil
	}
	stop := slackgo.NewBlocksChunk(body{buttons: []chat.Verb{chat.Stop}, target: r.delivery.Turn}.buttonBlock())
	ts, err := r.send(ctx, "chat.startStream", never, slackgo.MsgOptionStartStream(), inThread(r.thread),
		slackgo.MsgOptionRecipientTeamID(r.thread.Workspace), slackgo.MsgOptionRecipientUserID(string(recipient)),
		slackgo.MsgOptionChunks(append([]slackgo.StreamChunk{stop}, chunks...)...))
	if err == nil {
		r.stream = &stream{ts: ts, opened: time.Now(), release: release, text: text, tasks: slices.Clone(draft.Tasks)}
		r.parts = append(r.parts, part{ts: ts})
		return true, nil
	}
	release()
	if r.unsure = isUncertain(err); r.unsure {
		return false, err
	}
	if hasCode(err, "unknown_method", "method_deprecated", "feature_not_enabled", "invalid_chunks", "invalid_blocks") {
		r.budget.streamsRefused.Store(time.Now().Unix())
	}
	return false, nil
}

// extendStream reports false when the stream can go no further.
func (r *reply) extendStream(ctx context.Context, draft chat.Draft) (bool, error) {
	s, text := r.stream, markdown.ForSlack(draft.Text)
	chunks, ok := s.chunks(text, draft.Tasks)
	if !ok || s.spoilt || time.Since(s.opened) >= r.timing.stream {
		return false, nil
	}
	if len(chunks) == 0 {
		return true, nil
	}
	_, err := r.send(ctx, "chat.appendStream", never, slackgo.MsgOptionAppendStream(s.ts), slackgo.MsgOptionChunks(chunks...))
	switch {
	case err == nil:
		s.text, s.tasks = text, slices.Clone(draft.Tasks)
	case streamIsOver(err):
		r.dropStream(s.ts)
		return false, nil
	case !isLimited(err):
		s.spoilt = true
		if isRefusal(err) {
			return false, nil
		}
	}
	return true, err
}

func streamIsOver(err error) bool {
	return hasCode(err, "message_not_in_streaming_state", "stopped_by_user", "message_not_found")
}

func (r *reply) stopStream(ctx context.Context, ts string, wait patience) error {
	_, err := r.send(ctx, "chat.stopStream", wait, slackgo.MsgOptionStopStream(ts), r.metadata(""))
	if err != nil && !streamIsOver(err) {
		return err
	}
	r.dropStream(ts)
	r.processing = r.processing && err != nil // stopping a stream also resets the status
	return nil
}

// dropStream forgets the stream, if that is what the message was.
func (r *reply) dropStream(ts string) {
	if r.stream != nil && r.stream.ts == ts {
		r.stream.release()
		r.stream = nil
	}
}

// isOrphan recognises a stream of this reply's that was never stopped, and so
// has no metadata.
func (r *reply) isOrphan(m *message) bool {
	if m.Metadata.Type != "" || r.delivery.Turn == 0 {
		return false
	}
	for _, block := range m.Blocks {
		for _, element := range block.Elements {
			if verb, turn, ok := parseButton(element.Value.Text); ok && verb == chat.Stop {
				return turn == r.delivery.Turn
			}
		}
	}
	// A thread has one turn at a time, so a stream that shows no button is ours too.
	return m.StreamingState != ""
}
