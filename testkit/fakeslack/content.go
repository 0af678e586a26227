package fakeslack

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errandbot/errand/chat"
)

// Slack's documented limits, in characters or items.
const (
	maxBlocks       = 50
	maxMarkdown     = 12000
	maxSection      = 3000
	maxContextItems = 10
	maxButtonValue  = 2000
	maxUpdateText   = 4000
	maxTaskTitle    = 256
)

// content is what a request asks to show, and what that would set off.
type content struct {
	blocks   []rawJSON
	chunks   []chunk
	metadata *metadata

	text     string
	progress []string
	buttons  []button
	markdown bool
	// expanded counts the blocks that Slack makes of the Markdown: about one for each heading, rule and table, and the text after it.
	expanded int
	pings    []string
	links    bool
}

// button is in the form in which a press reports it.
type button struct {
	Type     string `json:"type"`
	ActionID string `json:"action_id"`
	Value    string `json:"value"`
}

func (b button) verb() chat.Verb {
	verb, _, _ := strings.Cut(b.Value, ":")
	return chat.Verb(verb)
}

// node is a block, an element or a text object.
type node struct {
	button
	Text     rawJSON `json:"text"`
	Verbatim bool    `json:"verbatim"`
	Elements []node  `json:"elements"`
	Positive *node   `json:"positive_button"`
	Negative *node   `json:"negative_button"`
	UserID   string  `json:"user_id"`
	Group    string  `json:"usergroup_id"`
	Range    string  `json:"range"`
}

func (n node) literal() string {
	var text string
	_ = json.Unmarshal(n.Text, &text) // what is not a string is empty, and so refused
	return text
}

func (n node) label() node {
	var label node
	_ = json.Unmarshal(n.Text, &label) // likewise
	return label
}

func length(text string) int { return utf8.RuneCountInString(text) }

func readContent(args url.Values) (content, failure) {
	var c content
	text, markdown := args.Get("text"), args.Get("markdown_text")
	if raw := args.Get("metadata"); raw != "" {
		if json.Unmarshal([]byte(raw), &c.metadata) != nil || c.metadata == nil || c.metadata.EventType == "" {
			return c, "invalid_metadata_format"
		}
	}
	if raw := args.Get("blocks"); raw != "" && json.Unmarshal([]byte(raw), &c.blocks) != nil {
		return c, errBlocks
	}
	if raw := args.Get("chunks"); raw != "" && json.Unmarshal([]byte(raw), &c.chunks) != nil {
		return c, "invalid_chunks"
	}
	if markdown != "" && text != "" {
		return c, "markdown_text_conflict"
	}
	if length(markdown) > maxMarkdown {
		return c, errTooLong
	}
	if !c.addBlocks(c.blocks) {
		return c, errBlocks
	}
	linkNames := args.Get("link_names") == "true" || args.Get("link_names") == "1" || args.Get("parse") == "full"
	c.scan(text, linkNames)
	c.scanMarkdown(markdown)
	if len(c.blocks) == 0 {
		c.text = text + markdown
	}
	for _, chunk := range c.chunks {
		c.text += chunk.Text
	}
	return c, ""
}

func (c *content) addBlocks(blocks []rawJSON) bool {
	budget := maxMarkdown
	for _, raw := range blocks {
		var block node
		if json.Unmarshal(raw, &block) != nil || !c.addBlock(block) {
			return false
		}
		if block.Type == "markdown" {
			budget -= length(block.literal())
		}
	}
	return len(blocks) <= maxBlocks && budget >= 0
}

func (c *content) addBlock(block node) bool {
	switch block.Type {
	case "markdown":
		text := block.literal()
		c.markdown = true
		c.expanded += 1 + 2*len(ownBlock.FindAllString(text, -1))
		c.scanMarkdown(text)
		c.addText(text)
		return strings.TrimSpace(text) != ""
	case "section", "header":
		text, ok := c.textObject(block.label())
		c.addText(text)
		return ok
	case "context":
		for _, element := range block.Elements {
			text, ok := c.textObject(element)
			if !ok {
				return false
			}
			c.progress = append(c.progress, text)
		}
		return len(block.Elements) > 0 && len(block.Elements) <= maxContextItems
	case "actions", "context_actions":
		return c.addButtons(block)
	case "rich_text":
		c.scanRichText(block)
		return true
	}
	return slices.Contains([]string{"divider", "image", "table"}, block.Type)
}

func (c *content) addText(text string) {
	if c.text != "" {
		c.text += "\n"
	}
	c.text += text
}

func (c *content) textObject(n node) (string, bool) {
	text := n.literal()
	if n.Type == "mrkdwn" {
		c.scan(text, !n.Verbatim)
	}
	return text, (n.Type == "mrkdwn" || n.Type == "plain_text") && text != "" && length(text) <= maxSection
}

func (c *content) addButtons(block node) bool {
	var actionIDs []string
	for _, element := range block.Elements {
		faces := []*node{&element}
		if element.Type == "feedback_buttons" {
			faces = []*node{element.Positive, element.Negative}
		}
		if (element.Type == "feedback_buttons") != (block.Type == "context_actions") || slices.Contains(actionIDs, element.ActionID) {
			return false
		}
		actionIDs = append(actionIDs, element.ActionID)
		for _, face := range faces {
			if face == nil || face.label().Type != "plain_text" || length(face.Value) > maxButtonValue {
				return false
			}
			c.buttons = append(c.buttons, button{Type: element.Type, ActionID: element.ActionID, Value: face.Value})
		}
	}
	return len(block.Elements) > 0
}

var (
	mentionToken = regexp.MustCompile(`<(?:@([UW][A-Z0-9]+)|!(here|channel|everyone|group)|!subteam\^([A-Z0-9]+))(?:\|[^>]*)?>`)
	ownBlock     = regexp.MustCompile(`(?m)^(#{1,6} |---|\|[ :]*-)`)
	bareMention  = regexp.MustCompile(`(?:^|[^\w])@(here|channel|everyone)\b`)
)

// scan notes whom a text notifies. Bare names count only where Slack links them.
func (c *content) scan(text string, linkNames bool) {
	c.links = c.links || strings.Contains(text, "://")
	if strings.Contains(text, "<") {
		for _, match := range mentionToken.FindAllStringSubmatch(text, -1) {
			c.pings = append(c.pings, match[1]+match[2]+match[3])
		}
	}
	if linkNames && strings.Contains(text, "@") {
		for _, match := range bareMention.FindAllStringSubmatch(text, -1) {
			c.pings = append(c.pings, match[1])
		}
	}
}

func (c *content) scanRichText(n node) {
	switch n.Type {
	case "user", "usergroup", "broadcast":
		c.pings = append(c.pings, n.UserID+n.Group+n.Range)
	case "link":
		c.links = true
	}
	for _, element := range n.Elements {
		c.scanRichText(element)
	}
}

// show makes a message of the bot's display content. What an earlier version
// set off stays on record.
func (m *message) show(c content) {
	m.buttons = c.buttons
	m.seen.Text, m.seen.Progress, m.seen.Buttons = c.text, c.progress, nil
	for _, b := range c.buttons {
		m.seen.Buttons = append(m.seen.Buttons, b.verb())
	}
	for _, target := range c.pings {
		if !slices.Contains(m.seen.Pinged, target) {
			m.seen.Pinged = append(slices.Clip(m.seen.Pinged), target)
		}
	}
	m.seen.Unfurled = m.seen.Unfurled || m.unfurls && c.links
}
