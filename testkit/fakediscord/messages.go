package fakediscord

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/errandbot/errand/chat"
)

const (
	maxContent  = 2000
	maxFiles    = 10
	maxFileSize = 10 << 20
	maxNonce    = 25
	nonceWindow = 3 * time.Minute
)

// draft is the body of a post or an edit. An edit leaves alone what is absent.
type draft struct {
	Content         *string          `json:"content"`
	Flags           *int             `json:"flags"`
	Embeds          []embed          `json:"embeds"`
	Components      []component      `json:"components"`
	Attachments     []attachmentRef  `json:"attachments"`
	AllowedMentions *allowedMentions `json:"allowed_mentions"`
	Reference       *reference       `json:"message_reference"`
	Nonce           json.RawMessage  `json:"nonce"`
	EnforceNonce    bool             `json:"enforce_nonce"`
}

// attachmentRef is the ID of an attachment to keep, or the index of a new file.
type attachmentRef struct {
	ID json.Number `json:"id"`
}

func (d draft) nonce() string { return strings.Trim(string(d.Nonce), `"`) }

func (d draft) check(flags int) *response {
	switch {
	case d.Content != nil && utf8.RuneCountInString(*d.Content) > maxContent:
		return invalid("content must be 2000 or fewer in length")
	case len(d.nonce()) > maxNonce:
		return invalid("nonce must be 25 or fewer in length")
	case d.Flags != nil && *d.Flags&^flags != 0:
		return invalid("flags has a bit that cannot be set here")
	case len(d.Components) > 5:
		return invalid("more than 5 rows of components")
	}
	var seen []string
	for _, row := range d.Components {
		if row.Type != actionRow || len(row.Components) == 0 || len(row.Components) > 5 {
			return invalid("components must be action rows of 1 to 5 buttons")
		}
		for _, b := range row.Components {
			if b.Type != button || b.Style < 1 || b.Style > 4 || !within(b.Label, 80) || !within(b.CustomID, 100) || slices.Contains(seen, b.CustomID) {
				return invalid("a button needs a style, a label of up to 80 and its own custom_id of up to 100")
			}
			seen = append(seen, b.CustomID)
		}
	}
	return nil
}

// apply writes a request into a message, or changes nothing and says why.
func (s *Server) apply(r *request, m *message, settableFlags int) *response {
	d, next := r.draft, *m
	if problem := d.check(settableFlags); problem != nil {
		return problem
	}
	if d.Content != nil {
		next.Content = strings.TrimSpace(*d.Content)
	}
	if d.Flags != nil {
		next.Flags = next.Flags&^flagSuppressEmbeds | *d.Flags
	}
	if d.Embeds != nil {
		next.Embeds = d.Embeds
	}
	if d.Components != nil {
		next.Components = d.Components
	}
	if d.Attachments != nil {
		next.Attachments = slices.DeleteFunc(slices.Clone(m.Attachments), func(a *attachment) bool {
			return !slices.Contains(d.Attachments, attachmentRef{json.Number(a.ID.String())})
		})
		if len(d.Attachments) != len(next.Attachments)+len(r.files) {
			return invalid("attachments must list each file that is kept or uploaded")
		}
	}
	switch files := len(next.Attachments) + len(r.files); {
	case files > maxFiles:
		return invalid("more than 10 attachments")
	case slices.ContainsFunc(r.files, func(file chat.File) bool { return len(file.Data) > maxFileSize }):
		return tooLarge
	case len(r.files) > 0 && !r.route.byInteraction() && !m.channel.allows(s.bot.ID, AttachFiles):
		return missingPermissions
	case next.Content == "" && files+len(next.Embeds)+len(next.Components) == 0:
		return malformed(50006, "Cannot send an empty message")
	}
	*m = next
	s.attach(m, r.files)
	if r.route.byInteraction() {
		s.interpret(m, cmp.Or(d.AllowedMentions, &allowedMentions{Parse: []string{"users"}}))
	} else {
		s.interpret(m, cmp.Or(d.AllowedMentions, allowAll))
	}
	return nil
}

func (s *Server) checkSend(c *channel) *response {
	needed := SendMessages
	if c.parent != nil {
		needed = SendInThreads
	}
	switch {
	case c.Type == forumChannel:
		return failure(http.StatusBadRequest, 50008, "Cannot send messages in a non-text channel")
	case !c.allows(s.bot.ID, needed):
		return missingPermissions
	case c.guild == nil && !slices.ContainsFunc(s.guilds, func(g *guild) bool { return g.members[c.Recipients[0].ID] != nil }):
		return failure(http.StatusForbidden, 50278, "Cannot send messages to this user due to having no mutual guilds")
	default:
		return nil
	}
}

func (s *Server) typing(_ *request, c *channel) *response {
	if problem := s.checkSend(c); problem != nil {
		return problem
	}
	s.board.Stir(c.place())
	return noContent
}

func (s *Server) createMessage(r *request, c *channel) *response {
	if problem := s.checkSend(c); problem != nil {
		return problem
	}
	// A repeated nonce returns the earlier message even if that has been deleted,
	// which Discord leaves unspecified and is the harder case for a bot.
	m := s.nonces[r.draft.nonce()]
	if m == nil || !r.draft.EnforceNonce || time.Since(m.Timestamp) > nonceWindow {
		m = s.newMessage(c, s.bot)
		if problem := s.link(m, r.draft.Reference); problem != nil {
			return problem
		}
		if problem := s.apply(r, m, flagSuppressEmbeds|flagSilent); problem != nil {
			return problem
		}
		if nonce := r.draft.nonce(); nonce != "" {
			s.nonces[nonce] = m
		}
		s.publish(m)
	}
	p := s.payload(m, !s.contentOff)
	p.Nonce = r.draft.Nonce
	return ok(p)
}

// link makes a new message a reply.
func (s *Server) link(m *message, to *reference) *response {
	if to == nil {
		return nil
	}
	switch target := m.channel.message(to.MessageID); {
	case !m.channel.allows(s.bot.ID, ReadHistory):
		return failure(http.StatusBadRequest, 160002, "Cannot reply without permission to read message history")
	case target != nil:
		m.Type = typeReply
		m.refer(target)
	case to.FailIfNotExists == nil || *to.FailIfNotExists:
		return invalid("message_reference names an unknown message")
	}
	return nil
}

func (s *Server) listMessages(r *request, c *channel) *response {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "50"))
	if err != nil || limit < 1 || limit > 100 || query.Has("before") && query.Has("after") {
		return invalid("limit must be from 1 to 100, with only one of before and after")
	}
	page := []payload{}
	if c.allows(s.bot.ID, ReadHistory) { // otherwise silently empty
		for _, m := range c.history(parseID(query.Get("before")), parseID(query.Get("after")), query.Has("after"), limit) {
			page = append(page, s.payload(m, !s.contentOff))
		}
	}
	return ok(page)
}

func (s *Server) onMessage(handle func(*request, *message) *response) func(*request) *response {
	return s.inChannel(func(r *request, c *channel) *response {
		if m := c.message(r.id("message")); m != nil {
			return handle(r, m)
		}
		return unknownMessage
	})
}

func (s *Server) getMessage(r *request, m *message) *response {
	if !r.route.byInteraction() && !m.channel.allows(s.bot.ID, ReadHistory) {
		return missingAccess
	}
	return ok(s.payload(m, !s.contentOff))
}

func (s *Server) checkChange(m *message) *response {
	switch {
	case m.Author != s.bot:
		refusal := failure(http.StatusForbidden, 50005, "Cannot change a message authored by another user")
		refusal.mistake = "the message is not the bot's"
		return refusal
	case m.channel.Thread.Archived && m.only == 0:
		return failure(http.StatusBadRequest, 50083, "Thread is archived")
	default:
		return nil
	}
}

func (s *Server) editMessage(r *request, m *message) *response {
	if problem := s.checkChange(m); problem != nil {
		return problem
	}
	if problem := s.apply(r, m, flagSuppressEmbeds); problem != nil {
		return problem
	}
	if m.Flags&flagLoading != 0 {
		m.Flags &^= flagLoading
		s.show(m)
	} else {
		s.revise(m)
	}
	return ok(s.payload(m, !s.contentOff))
}

func (s *Server) deleteMessage(_ *request, m *message) *response {
	if problem := s.checkChange(m); problem != nil {
		return problem
	}
	s.erase(m)
	return noContent
}
