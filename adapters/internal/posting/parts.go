package posting

import (
	"context"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/textutil"
)

// Limits say what fits in one of a platform's messages.
type Limits struct {
	// Markup converts Markdown to what the platform renders, notifying nobody.
	Markup func(string) string
	// Length bounds the text, and DraftLength that which has progress beside it.
	Length, DraftLength int
	// DraftParts is how many messages a draft may take. The rest comes with the answer.
	DraftParts int
	// Tasks is how many lines of progress are shown, each of at most TitleLength characters.
	Tasks, TitleLength int
	// Files and FileBytes bound a message's files. They are zero where files are no part of a message.
	Files, FileBytes int
}

// Part is what one message should show.
type Part struct {
	Text  string
	Draft bool
	// Tasks are all of a draft's, and Progress the lines for the latest, in plain text.
	Tasks    []chat.Task
	Progress []string
	Buttons  []chat.Verb
	Target   int64
	// Many says that the buttons decide on several calls.
	Many bool
	// Mentions are the IDs of those to notify.
	Mentions []string
	// Files replace the message's own. Nil leaves those as they are.
	Files []chat.File
}

// Parts splits a text with no buttons. Platforms refuse a blank message.
func (l Limits) Parts(text string) []Part {
	var parts []Part
	for _, piece := range markdown.Split(l.Markup(text), l.Length) {
		if strings.TrimSpace(piece) != "" {
			parts = append(parts, Part{Text: piece})
		}
	}
	return parts
}

// MaxParts is how many messages an answer may take before it is moved to a file.
const MaxParts = 5

// AnswerFile is the name of that file.
const AnswerFile = "whole-answer.md"

// Abridge makes an answer that is too long for a few messages into its start and a file. A request for approval stays whole.
func (l Limits) Abridge(answer chat.Answer) (_ chat.Answer, abridged bool) {
	const startLength = 1200
	if answer.Approval != 0 || len(answer.Text) <= l.Length || len(l.Parts(answer.Text)) <= MaxParts {
		return answer, false
	}
	answer.Files = append(slices.Clip(answer.Files), chat.File{Name: AnswerFile, MediaType: "text/markdown", Data: []byte(answer.Text)})
	answer.Text = textutil.JoinFilled([]string{markdown.Split(answer.Text, startLength)[0], "… The rest is in " + AnswerFile + ".", answer.Notices}, "\n\n")
	return answer, true
}

// Say adds messages that belong to no reply, and so have no nonce.
func (l Limits) Say(ctx context.Context, outlet Outlet, text string) error {
	for _, part := range l.Parts(text) {
		if _, err := outlet.Post(ctx, part, "", ""); err != nil {
			return err
		}
	}
	return nil
}

var taskMarks = map[chat.TaskState]string{chat.TaskRunning: "⏳ ", chat.TaskDone: "✓ ", chat.TaskFailed: "✗ "}

func (l Limits) draft(draft chat.Draft, turn int64) []Part {
	if len(draft.Tasks) > 0 {
		l.Length = min(l.Length, l.DraftLength)
	}
	parts := l.Parts(draft.Text)
	if parts = parts[:min(len(parts), l.DraftParts)]; len(parts) == 0 {
		parts = []Part{{}}
	}
	last := &parts[len(parts)-1]
	last.Draft, last.Tasks = true, draft.Tasks
	for _, task := range draft.Tasks[max(len(draft.Tasks)-l.Tasks, 0):] {
		last.Progress = append(last.Progress, taskMarks[task.State]+textutil.Excerpt(task.Title, l.TitleLength))
	}
	last.offer(turn, chat.Stop)
	return parts
}

// answer puts files on the last message of text, where writing them twice
// replaces rather than repeats them, and the buttons at the very end.
func (l Limits) answer(answer chat.Answer, turn int64) []Part {
	const mostMentions, mentionLength = 20, 25
	mentions := answer.Mentions[:min(len(answer.Mentions), mostMentions)]
	l.Length = max(l.Length-mentionLength*len(mentions), min(l.Length, ShortText))
	parts := l.Parts(answer.Text)
	if len(parts) == 0 {
		parts = []Part{{Text: "…"}}
	}
	if l.Files > 0 && len(answer.Files) > 0 {
		for i := range parts {
			parts[i].Files = []chat.File{} // an earlier version may have ended here
		}
		size := 0
		for _, file := range answer.Files {
			size += len(file.Data)
			if n := len(parts[len(parts)-1].Files); n == l.Files || n > 0 && size > l.FileBytes {
				parts, size = append(parts, Part{}), len(file.Data)
			}
			parts[len(parts)-1].Files = append(parts[len(parts)-1].Files, file)
		}
	}
	last := &parts[len(parts)-1]
	switch last.Mentions = mentions; {
	case answer.AsksIfSolved:
		last.offer(turn, chat.Solved, chat.NeedHelp)
	case answer.Approval == 0:
		last.offer(turn, chat.ThumbsUp, chat.ThumbsDown)
	case answer.Awaits == chat.SignIn:
		last.offer(turn, chat.Stop)
	default:
		last.offer(answer.Approval, chat.Approve, chat.Deny)
		last.Many = answer.Awaits == chat.ManyDecisions
	}
	return parts
}

func (p *Part) offer(target int64, buttons ...chat.Verb) {
	if target != 0 {
		p.Buttons, p.Target = buttons, target
	}
}

// Label completes the label of one of the part's buttons.
func (p Part) Label(label string) string {
	if p.Many {
		return label + " all"
	}
	return label
}

// Unattached is the sentence for files that the platform would not take.
func Unattached(files []chat.File, refusal error) string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = textutil.Excerpt(file.Name, 100)
	}
	return markdown.Escape("I could not attach " + strings.Join(names, ", ") + ": " + refusal.Error())
}
