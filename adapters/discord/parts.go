package discord

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
)

const (
	messageLimit    = 2000
	filesPerMessage = 10
	bytesPerMessage = 24 << 20 // a request may have 25 MiB in all
	tasksShown      = 5
	titleLimit      = 80
)

// button is what a button's custom ID holds. Discord returns it with every
// press and in history, where it tells whose reply a message is.
type button struct {
	verb   chat.Verb
	target int64
	key    string
	root   string
}

var buttonLooks = map[chat.Verb]component{
	chat.Stop:       {Label: "Stop", Style: discordgo.SecondaryButton},
	chat.Approve:    {Label: "Approve", Style: discordgo.SuccessButton},
	chat.Deny:       {Label: "Deny", Style: discordgo.DangerButton},
	chat.ThumbsUp:   {Label: "👍", Style: discordgo.SecondaryButton},
	chat.ThumbsDown: {Label: "👎", Style: discordgo.SecondaryButton},
}

func (b button) component() component {
	c := buttonLooks[b.verb]
	c.Type, c.CustomID = discordgo.ButtonComponent, fmt.Sprintf("%s:%d:%s:%s", b.verb, b.target, b.key, b.root)
	return c
}

func parseButton(customID string) (button, bool) {
	fields := strings.SplitN(customID, ":", 4)
	if len(fields) != 4 {
		return button{}, false
	}
	target, err := strconv.ParseInt(fields[1], 10, 64)
	_, known := buttonLooks[chat.Verb(fields[0])]
	return button{verb: chat.Verb(fields[0]), target: target, key: fields[2], root: fields[3]}, known && err == nil
}

func (m *message) buttons() []button {
	var buttons []button
	for _, row := range m.Components {
		for _, c := range row.Components {
			if b, ok := parseButton(c.CustomID); ok {
				buttons = append(buttons, b)
			}
		}
	}
	return buttons
}

// part is what one message of a reply should show.
type part struct {
	content string
	buttons []button
	// files replace the message's own. Nil leaves those as they are.
	files []chat.File
}

func (p part) outgoing() outgoing {
	out := newOutgoing(p.content)
	if len(p.buttons) > 0 {
		row := component{Type: discordgo.ActionsRowComponent}
		for _, b := range p.buttons {
			row.Components = append(row.Components, b.component())
		}
		out.Components = []component{row}
	}
	if p.files != nil {
		out.Attachments = []upload{}
	}
	for i, file := range p.files {
		out.Attachments = append(out.Attachments, upload{ID: i, Filename: oneLine(file.Name)})
	}
	return out
}

// look is enough of a message to tell whether it needs an edit. Files count by
// size, because Discord rewrites their names.
type look struct {
	content string
	buttons []button
	sizes   []int64
}

func (p part) look() look {
	l := look{content: strings.TrimSpace(p.content), buttons: p.buttons}
	for _, file := range p.files {
		l.sizes = append(l.sizes, int64(len(file.Data)))
	}
	return l
}

func (m *message) look() look {
	l := look{content: strings.TrimSpace(m.Content), buttons: m.buttons()}
	for _, file := range m.Attachments {
		l.sizes = append(l.sizes, file.Size)
	}
	return l
}

func (l look) shows(p part) bool {
	want := p.look()
	return l.content == want.content && slices.Equal(l.buttons, want.buttons) && (p.files == nil || slices.Equal(l.sizes, want.sizes))
}

func (l look) finished() bool { return len(l.buttons) > 0 && l.buttons[0].verb == chat.ThumbsUp }

// textParts splits Markdown into messages. Discord refuses a blank one.
func textParts(text string, limit int) []part {
	var parts []part
	for _, content := range markdown.Split(markdown.ForDiscord(text), limit) {
		if strings.TrimSpace(content) != "" {
			parts = append(parts, part{content: content})
		}
	}
	return parts
}

// draftParts returns nothing for a draft that has nothing to show yet.
func draftParts(d chat.Delivery, draft chat.Draft) []part {
	progress := progressLines(draft.Tasks)
	parts := textParts(draft.Text, messageLimit-len(utf16.Encode([]rune(progress))))
	if len(parts) == 0 {
		if progress == "" {
			return nil
		}
		parts = []part{{}}
	}
	last := &parts[len(parts)-1]
	last.content += progress
	last.buttons = buttonsFor(d, d.Turn, chat.Stop)
	return parts
}

var taskMarks = map[chat.TaskState]string{chat.TaskRunning: "⏳", chat.TaskDone: "✓", chat.TaskFailed: "✗"}

// progressLines shows the latest tasks in Discord's small print.
func progressLines(tasks []chat.Task) string {
	var lines strings.Builder
	for _, task := range tasks[max(len(tasks)-tasksShown, 0):] {
		fmt.Fprintf(&lines, "\n-# %s %s", taskMarks[task.State], markdown.Escape(shorten(task.Title, titleLimit)))
	}
	return lines.String()
}

// answerParts puts files on the last message of text, where writing them twice
// replaces rather than repeats them, and the buttons at the very end.
func answerParts(d chat.Delivery, answer chat.Answer) []part {
	parts := textParts(answer.Text, messageLimit)
	if len(parts) == 0 {
		parts = []part{{content: "…"}}
	}
	if len(answer.Files) > 0 {
		for i := range parts {
			parts[i].files = []chat.File{} // an earlier version may have ended here
		}
	}
	size := 0
	for _, file := range answer.Files {
		size += len(file.Data)
		if n := len(parts[len(parts)-1].files); n == filesPerMessage || n > 0 && size > bytesPerMessage {
			parts, size = append(parts, part{}), len(file.Data)
		}
		parts[len(parts)-1].files = append(parts[len(parts)-1].files, file)
	}
	last := &parts[len(parts)-1]
	if answer.Approval != 0 {
		last.buttons = buttonsFor(d, answer.Approval, chat.Approve, chat.Deny)
	} else {
		last.buttons = buttonsFor(d, d.Turn, chat.ThumbsUp, chat.ThumbsDown)
	}
	return parts
}

func buttonsFor(d chat.Delivery, target int64, verbs ...chat.Verb) []button {
	if target == 0 {
		return nil
	}
	buttons := make([]button, len(verbs))
	for i, verb := range verbs {
		buttons[i] = button{verb: verb, target: target, key: d.Key, root: string(d.Question.Thread.Root)}
	}
	return buttons
}

// withoutFiles names the files that Discord would not take.
func withoutFiles(answer chat.Answer) chat.Answer {
	names := make([]string, len(answer.Files))
	for i, file := range answer.Files {
		names[i] = markdown.Escape(oneLine(file.Name))
	}
	answer.Text += "\n\nI could not attach " + strings.Join(names, ", ") + ": too large for Discord, or I lack the Attach Files permission here."
	answer.Files = nil
	return answer
}
