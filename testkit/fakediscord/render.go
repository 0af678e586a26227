package fakediscord

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

var (
	mentionPattern = regexp.MustCompile(`<@([!&]?)(\d+)>|@(everyone|here)`)
	// linkPattern also matches what keeps a link from being previewed.
	linkPattern     = regexp.MustCompile("(?s)```.*?```|`[^`]+`|<https?://[^\\s>]+>|https?://\\S+")
	progressPattern = regexp.MustCompile(`(?:^|\n)-# (?:⏳|✓|✗) (.*)$`)
	escapePattern   = regexp.MustCompile(`\\([[:punct:]])`)
)

type allowedMentions struct {
	Parse       []string `json:"parse"`
	Users       []id     `json:"users"`
	Roles       []id     `json:"roles"`
	RepliedUser bool     `json:"replied_user"`
}

// allowAll is what applies to a message that has no allowed_mentions.
var allowAll = &allowedMentions{Parse: []string{"users", "roles", "everyone"}, RepliedUser: true}

// interpret works out whom this version of a message notifies, and whether it
// shows a preview. Code spans do not shield a mention.
func (s *Server) interpret(m *message, allowed *allowedMentions) {
	c := m.channel
	m.Mentions, m.MentionRoles, m.MentionEveryone = []mention{}, []id{}, false
	ping := func(whom string) {
		if !slices.Contains(m.pinged, whom) {
			m.pinged = append(m.pinged, whom)
		}
	}
	pingUser := func(u *user) {
		ping(u.ID.String())
		if !slices.ContainsFunc(m.Mentions, func(who mention) bool { return who.user == u }) {
			m.Mentions = append(m.Mentions, mention{u, c.member(u.ID).partial()})
		}
	}
	for _, match := range mentionPattern.FindAllStringSubmatch(m.Content, -1) {
		switch target := parseID(match[2]); {
		case match[3] != "":
			if slices.Contains(allowed.Parse, "everyone") && c.allows(m.Author.ID, MentionEveryone) {
				m.MentionEveryone = true
				ping(match[3])
			}
		case match[1] == "&":
			if slices.Contains(allowed.Parse, "roles") || slices.Contains(allowed.Roles, target) {
				m.MentionRoles = append(m.MentionRoles, target)
				ping(match[2])
			}
		case s.users[target] != nil && (slices.Contains(allowed.Parse, "users") || slices.Contains(allowed.Users, target)):
			pingUser(s.users[target])
		}
	}
	if m.Type == typeReply && m.referenced != nil && allowed.RepliedUser {
		pingUser(m.referenced.Author)
	}
	if m.Flags&flagSuppressEmbeds == 0 && strings.Contains(m.Content, "://") && c.allows(m.Author.ID, EmbedLinks) {
		m.unfurled = m.unfurled || slices.ContainsFunc(linkPattern.FindAllString(m.Content, -1), func(match string) bool {
			return strings.HasPrefix(match, "http")
		})
	}
}

// show puts a message on the board, unless it is only a pointer or a spinner.
func (s *Server) show(m *message) {
	if m.Type != typeThreadStarter && m.Flags&flagLoading == 0 {
		s.board.Put(s.view(m))
	}
}

func (s *Server) view(m *message) fakechat.Message {
	view := fakechat.Message{
		ID:           messageID(m.ID),
		Place:        m.channel.place(),
		User:         chat.UserID(m.Author.ID.String()),
		FromBot:      m.Author == s.bot,
		Text:         m.Content,
		Pinged:       slices.Clone(m.pinged),
		Unfurled:     m.unfurled,
		Notification: m.notification,
		Edits:        m.edits,
	}
	if m.only != 0 {
		view.Only = chat.UserID(m.only.String())
	}
	for view.FromBot && strings.Contains(view.Text, "-# ") {
		line := progressPattern.FindStringSubmatch(view.Text)
		if line == nil {
			break
		}
		view.Progress = slices.Insert(view.Progress, 0, escapePattern.ReplaceAllString(line[1], "$1"))
		view.Text = strings.TrimSuffix(view.Text, line[0])
	}
	for _, b := range m.buttons() {
		view.Buttons = append(view.Buttons, b.verb())
	}
	for _, a := range m.Attachments {
		view.Files = append(view.Files, chat.File{Name: a.Filename, MediaType: a.ContentType, Data: a.data})
	}
	return view
}

func (m *message) buttons() []component {
	var buttons []component
	for _, row := range m.Components {
		if row.Type == actionRow {
			buttons = append(buttons, row.Components...)
		}
	}
	return buttons
}

// verb is what a button's custom ID starts with.
func (c component) verb() chat.Verb {
	verb, _, _ := strings.Cut(c.CustomID, ":")
	return chat.Verb(verb)
}
