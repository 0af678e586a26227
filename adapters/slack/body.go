package slack

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
)

const (
	// partLimit stays clear of the 12,000 characters that a message's Markdown may have.
	partLimit    = 11500
	sectionLimit = 2900
	titleLimit   = 200
	previewLimit = 200
	// shownTasks is the most elements that a context block holds.
	shownTasks = 10
	// replyEvent is the type of the metadata by which a reply's messages are found again.
	replyEvent = "errand_reply"
)

// body is what one message shows. Its text is Markdown that notifies nobody.
type body struct {
	text     string
	progress []string
	buttons  []chat.Verb
	target   int64
	// plain does without the newer kinds of block.
	plain bool
}

func split(text string) []string { return markdown.Split(markdown.ForSlack(text), partLimit) }

// answerBodies is never empty. The buttons go under the last part.
func answerBodies(answer chat.Answer, turn int64) []body {
	var bodies []body
	for _, text := range split(answer.Text) {
		bodies = append(bodies, body{text: text})
	}
	if len(bodies) == 0 {
		bodies = []body{{}}
	}
	switch end := &bodies[len(bodies)-1]; {
	case answer.Approval != 0:
		end.buttons, end.target = []chat.Verb{chat.Approve, chat.Deny}, answer.Approval
	case turn != 0:
		end.buttons, end.target = []chat.Verb{chat.ThumbsUp, chat.ThumbsDown}, turn
	}
	return bodies
}

var taskMarks = map[chat.TaskState]string{chat.TaskRunning: "⏳ ", chat.TaskDone: "✓ ", chat.TaskFailed: "✗ "}

// draftBody is one message, however long the draft: the rest comes with the answer.
func draftBody(draft chat.Draft, turn int64) body {
	var b body
	if parts := split(draft.Text); len(parts) > 0 {
		b.text = parts[0]
	}
	for _, task := range draft.Tasks[max(0, len(draft.Tasks)-shownTasks):] {
		b.progress = append(b.progress, taskMarks[task.State]+title(task))
	}
	if b.text == "" && len(b.progress) == 0 {
		b.progress = []string{"Working…"}
	}
	if turn != 0 {
		b.buttons, b.target = []chat.Verb{chat.Stop}, turn
	}
	return b
}

// inert keeps plain text from being read as a mention. Slack does not say whether
// task titles decode entities, so a zero-width space stands in for them.
var inert = strings.NewReplacer("<", "<\u200b", "\n", " ")

func title(task chat.Task) string {
	return cmp.Or(cut(inert.Replace(strings.TrimSpace(task.Title)), titleLimit), "Working")
}

func cut(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// digest identifies what the body shows, so that a message that already shows
// it is left alone.
func (b body) digest() string {
	sum := sha256.Sum256(fmt.Append([]byte(b.text), b.progress, b.buttons, b.target))
	return hex.EncodeToString(sum[:8])
}

// preview is for notifications. It holds no URL, because an edit cannot be told
// not to unfurl one.
func (b body) preview() string {
	words := strings.Fields(markdown.Plain(cut(b.text, 2*previewLimit)))
	words = slices.DeleteFunc(words, func(word string) bool { return strings.Contains(word, "://") })
	return escape.Replace(cmp.Or(cut(strings.Join(words, " "), previewLimit), "…"))
}

func plainText(text string) *slackgo.TextBlockObject {
	return &slackgo.TextBlockObject{Type: slackgo.PlainTextType, Text: text}
}

func (b body) blocks() []slackgo.Block {
	var blocks []slackgo.Block
	if len(b.progress) > 0 {
		var lines []slackgo.MixedElement
		for _, line := range b.progress {
			lines = append(lines, plainText(line))
		}
		blocks = append(blocks, slackgo.NewContextBlock("", lines...))
	}
	switch {
	case strings.TrimSpace(b.text) == "":
	case b.plain:
		for _, text := range markdown.Split(b.text, sectionLimit) {
			blocks = append(blocks, slackgo.NewSectionBlock(plainText(text), nil, nil))
		}
	default:
		blocks = append(blocks, slackgo.NewMarkdownBlock("", b.text))
	}
	if len(b.buttons) > 0 {
		blocks = append(blocks, b.buttonBlock())
	}
	return blocks
}

var buttonLabels = map[chat.Verb]string{
	chat.Stop: "Stop", chat.Approve: "Approve", chat.Deny: "Deny", chat.ThumbsUp: "Helpful", chat.ThumbsDown: "Not helpful",
}

func (b body) buttonBlock() slackgo.Block {
	if b.buttons[0] == chat.ThumbsUp && !b.plain {
		thumb := func(verb chat.Verb) *slackgo.FeedbackButton {
			return slackgo.NewFeedbackButton(plainText(buttonLabels[verb]), buttonValue(verb, b.target))
		}
		return slackgo.NewContextActionsBlock("", slackgo.NewFeedbackButtonsBlockElement("feedback", thumb(chat.ThumbsUp), thumb(chat.ThumbsDown)))
	}
	var elements []slackgo.BlockElement
	for _, verb := range b.buttons {
		button := slackgo.NewButtonBlockElement(string(verb), buttonValue(verb, b.target), plainText(buttonLabels[verb]))
		if verb == chat.Approve {
			button.Style = slackgo.StylePrimary
		}
		elements = append(elements, button)
	}
	return slackgo.NewActionBlock("", elements...)
}

func buttonValue(verb chat.Verb, target int64) string {
	return string(verb) + ":" + strconv.FormatInt(target, 10)
}

func parseButton(value string) (verb chat.Verb, target int64, ok bool) {
	name, number, _ := strings.Cut(value, ":")
	target, err := strconv.ParseInt(number, 10, 64)
	return chat.Verb(name), target, err == nil && buttonLabels[chat.Verb(name)] != ""
}

func (b body) option() slackgo.MsgOption {
	return slackgo.MsgOptionCompose(
		slackgo.MsgOptionText(b.preview(), false), slackgo.MsgOptionBlocks(b.blocks()...),
		slackgo.MsgOptionDisableLinkUnfurl(), slackgo.MsgOptionDisableMediaUnfurl())
}

// orPlain sends the body and, if Slack will not have it, its plain form. Slack
// expands Markdown into blocks of its own, and may find too many, or a table too large.
func (b body) orPlain(send func(body) error) error {
	err := send(b)
	if hasCode(err, "invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long") {
		b.plain = true
		return send(b)
	}
	return err
}

func inThread(thread chat.ThreadID) slackgo.MsgOption {
	if thread.Root == "" {
		return slackgo.MsgOptionCompose()
	}
	return slackgo.MsgOptionTS(string(thread.Root))
}
