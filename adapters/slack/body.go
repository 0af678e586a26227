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

	"github.com/errandbot/errand/adapters/internal/posting"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/textutil"
)

// limits stay clear of the 12,000 characters that a message's Markdown may have. A context block holds ten lines.
var limits = posting.Limits{Markup: markdown.ForSlack, Length: 11500, DraftLength: 11500, DraftParts: 1, Tasks: 10, TitleLength: 200}

const (
	// sectionLimit leaves room for escapes in a section's 3,000 characters.
	sectionLimit = 1500
	previewLimit = 200
	working      = "Working…"
	// replyEvent is the type of the metadata by which a reply's messages are found again.
	replyEvent = "errand_reply"
)

// body is a part as Slack's blocks.
type body struct {
	posting.Part
	// plain does without the newer kinds of block.
	plain bool
}

// inert keeps plain text from being read as a mention. Slack does not say whether
// task titles decode entities, so a zero-width space stands in for them.
func inert(text string) string { return strings.ReplaceAll(text, "<", "<\u200b") }

// digest identifies what a part shows, so that a message that already shows it is left alone.
func digest(p posting.Part) string {
	sum := sha256.Sum256(fmt.Append([]byte(p.Text), p.Progress, p.Buttons, p.Target))
	return hex.EncodeToString(sum[:8])
}

func showing(ts, shown string) posting.Message {
	return posting.Message{ID: ts, Shows: func(p posting.Part) bool { return digest(p) == shown }}
}

// preview is for notifications. It holds no URL, because an edit cannot be told not to unfurl one.
func (b body) preview() string {
	words := strings.Fields(markdown.Plain(textutil.Shorten(b.Text, 8*previewLimit)))
	words = slices.DeleteFunc(words, func(word string) bool { return strings.Contains(word, "://") })
	if len(words) == 0 && b.Draft {
		return working
	}
	return escape.Replace(cmp.Or(textutil.Excerpt(strings.Join(words, " "), previewLimit), "A link"))
}

func plainText(text string) *slackgo.TextBlockObject {
	return &slackgo.TextBlockObject{Type: slackgo.PlainTextType, Text: text}
}

func (b body) blocks() (blocks []slackgo.Block) {
	var lines []slackgo.MixedElement
	for _, line := range b.Progress {
		lines = append(lines, plainText(inert(line)))
	}
	if b.Text == "" && len(lines) == 0 {
		lines = append(lines, plainText(working))
	}
	if len(lines) > 0 {
		blocks = append(blocks, slackgo.NewContextBlock("", lines...))
	}
	if b.plain {
		blocks = append(blocks, sections(b.Text, sectionLimit)...)
	} else if b.Text != "" {
		blocks = append(blocks, slackgo.NewMarkdownBlock("", b.Text))
	}
	if len(b.Mentions) > 0 {
		blocks = append(blocks, slackgo.NewSectionBlock(slackgo.NewTextBlockObject(slackgo.MarkdownType, b.mentions(), false, true), nil, nil))
	}
	if len(b.Buttons) > 0 {
		blocks = append(blocks, b.buttonBlock())
	}
	return blocks
}

func (b body) mentions() string {
	tags := make([]string, len(b.Mentions))
	for i, id := range b.Mentions {
		if tags[i] = "<@" + id + ">"; id[0] == 'S' {
			tags[i] = "<!subteam^" + id + ">"
		}
	}
	return strings.Join(tags, " ")
}

// sections are verbatim, or Slack would make mentions of bare names.
func sections(text string, limit int) (blocks []slackgo.Block) {
	for _, piece := range markdown.Split(text, limit) {
		if converted := markdown.Mrkdwn(piece); len([]rune(converted)) > 3000 {
			blocks = append(blocks, sections(piece, limit/2)...)
		} else if strings.TrimSpace(converted) != "" {
			blocks = append(blocks, slackgo.NewSectionBlock(slackgo.NewTextBlockObject(slackgo.MarkdownType, converted, false, true), nil, nil))
		}
	}
	return blocks
}

var buttonLabels = map[chat.Verb]string{
	chat.Stop: "Stop", chat.Approve: "Approve", chat.Deny: "Deny", chat.ThumbsUp: "Helpful", chat.ThumbsDown: "Not helpful",
	chat.Solved: "That solved it", chat.NeedHelp: "I still need help",
}

func (b body) buttonBlock() slackgo.Block {
	value := func(verb chat.Verb) string { return string(verb) + ":" + strconv.FormatInt(b.Target, 10) }
	if b.Buttons[0] == chat.ThumbsUp && !b.plain {
		thumb := func(verb chat.Verb) *slackgo.FeedbackButton {
			return slackgo.NewFeedbackButton(plainText(buttonLabels[verb]), value(verb))
		}
		return slackgo.NewContextActionsBlock("", slackgo.NewFeedbackButtonsBlockElement("feedback", thumb(chat.ThumbsUp), thumb(chat.ThumbsDown)))
	}
	var elements []slackgo.BlockElement
	for _, verb := range b.Buttons {
		button := slackgo.NewButtonBlockElement(string(verb), value(verb), plainText(b.Label(buttonLabels[verb])))
		if verb == chat.Approve {
			button.Style = slackgo.StylePrimary
		}
		elements = append(elements, button)
	}
	return slackgo.NewActionBlock("", elements...)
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

// sendPart sends a part or, if Slack will not have it, its plain form. Slack expands Markdown
// into blocks of its own, and may find too many: a long answer is then split, if the caller can.
func (a *Adapter) sendPart(p posting.Part, splittable bool, send func(slackgo.MsgOption) error) error {
	err := send(body{Part: p}.option())
	switch {
	case !hasCode(err, "invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_blocks_too_many", "msg_too_long"):
		return err
	case splittable && !hasCode(err, "invalid_blocks", "invalid_blocks_format") && !p.Draft && len([]rune(p.Text)) > posting.ShortText:
		return posting.ErrTooLong
	}
	a.log.Warn("Markdown was refused; sending simpler text", "error", err)
	return send(body{Part: p, plain: true}.option())
}

func inThread(thread chat.ThreadID) slackgo.MsgOption {
	if thread.Root == "" {
		return slackgo.MsgOptionCompose()
	}
	return slackgo.MsgOptionTS(string(thread.Root))
}
