package discord

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/adapters/internal/posting"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/textutil"
)

// limits leave room for progress whose every character is escaped. A request may have 25 MiB in all.
var limits = posting.Limits{
	Markup: markdown.ForDiscord, Length: 2000, DraftLength: 1350, DraftParts: posting.MaxParts, Tasks: 5, TitleLength: 60, Files: 10, FileBytes: 24 << 20,
}

// button is what a button's custom ID holds. Discord returns it with every
// press and in history, where it tells whose reply a message is.
type button struct {
	verb   chat.Verb
	target int64
	key    string
	root   string
}

var buttonLooks = map[chat.Verb]discordgo.Button{
	chat.Stop:       {Label: "Stop", Style: discordgo.SecondaryButton},
	chat.Approve:    {Label: "Approve", Style: discordgo.SuccessButton},
	chat.Deny:       {Label: "Deny", Style: discordgo.DangerButton},
	chat.ThumbsUp:   {Label: "👍", Style: discordgo.SecondaryButton},
	chat.ThumbsDown: {Label: "👎", Style: discordgo.SecondaryButton},
	chat.Solved:     {Label: "That solved it", Style: discordgo.SuccessButton},
	chat.NeedHelp:   {Label: "I still need help", Style: discordgo.SecondaryButton},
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

func (m *message) buttons() (buttons []button) {
	for _, row := range m.Components {
		for _, c := range row.Components {
			if b, ok := parseButton(c.CustomID); ok {
				buttons = append(buttons, b)
			}
		}
	}
	return buttons
}

// content has the latest tasks in Discord's small print.
func content(p posting.Part) string {
	lines := []string{p.Text}
	for _, line := range p.Progress {
		lines = append(lines, markdown.Escape(line))
	}
	text := strings.Join(lines, "\n-# ")
	if len(p.Mentions) > 0 {
		text += "\n<@" + strings.Join(p.Mentions, "> <@") + ">"
	}
	return text
}

// withRoles puts Discord's mark before the IDs that are those of roles.
func (a *Adapter) withRoles(ctx context.Context, guildID string, ids []string) (marked []string) {
	if len(ids) == 0 || guildID == "" {
		return nil
	}
	g, _ := a.dir.guild(ctx, guildID) // failing that, only people are notified
	for _, id := range ids {
		if g.role(id).ID != "" {
			id = "&" + id
		}
		marked = append(marked, id)
	}
	return marked
}

// compose notifies nobody but the part's Mentions, and previews nothing. Its components are empty
// rather than absent, so that an edit clears the old buttons.
func compose(p posting.Part, d chat.Delivery) *outgoing {
	out := &outgoing{
		Content: content(p), Flags: discordgo.MessageFlagsSuppressEmbeds, Components: []discordgo.ActionsRow{},
		AllowedMentions: discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}},
	}
	for _, id := range p.Mentions {
		if role, ok := strings.CutPrefix(id, "&"); ok {
			out.AllowedMentions.Roles = append(out.AllowedMentions.Roles, role)
		} else {
			out.AllowedMentions.Users = append(out.AllowedMentions.Users, id)
		}
	}
	var row discordgo.ActionsRow
	for _, verb := range p.Buttons {
		b := buttonLooks[verb]
		b.Label = p.Label(b.Label)
		b.CustomID = fmt.Sprintf("%s:%d:%s:%s", verb, p.Target, d.Key, d.Question.Thread.Root)
		row.Components = append(row.Components, b)
		out.Components = []discordgo.ActionsRow{row}
	}
	if p.Files != nil {
		out.Attachments = []upload{}
	}
	for i, file := range p.Files {
		name := textutil.Excerpt(file.Name, 200)
		out.Attachments = append(out.Attachments, upload{ID: strconv.Itoa(i), Filename: name})
		out.files = append(out.files, &discordgo.File{Name: name, ContentType: textutil.Excerpt(file.MediaType, 200), Reader: bytes.NewReader(file.Data)})
	}
	return out
}

// posted tells whether a message needs an edit. Files count by size, because Discord rewrites their names.
func (m *message) posted() posting.Message {
	buttons := m.buttons()
	return posting.Message{ID: m.ID, Final: len(buttons) > 0 && buttons[0].verb == chat.ThumbsUp, Shows: func(p posting.Part) bool {
		return strings.TrimSpace(m.Content) == strings.TrimSpace(content(p)) &&
			slices.EqualFunc(buttons, p.Buttons, func(b button, verb chat.Verb) bool { return b.verb == verb && b.target == p.Target }) &&
			(p.Files == nil || slices.EqualFunc(m.Attachments, p.Files, func(a discordgo.MessageAttachment, f chat.File) bool { return a.Size == len(f.Data) }))
	}}
}
