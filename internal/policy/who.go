package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
)

// Member is "slack:ID" for a person or user group, "discord:ID" for a person or
// role, "trigger:NAME", or a platform's bare name for everyone on it. People's names are never used, as
// they choose their own; and the terminal and the API have no IDs, as nobody
// vouches for what their callers claim.
type Member string

var memberForm = regexp.MustCompile(`^(slack(:[UWS][A-Z0-9]+)?|discord(:[0-9]+)?|terminal|api|trigger:[A-Za-z0-9_-]+)$`)

// Validate refuses what is not an ID.
func (m Member) Validate() error {
	if !memberForm.MatchString(string(m)) {
		return fmt.Errorf("%q is not an ID: write slack:U0123ABCD for a person, slack:S0123ABCD for a user group, discord:1234567890 for a person or role, trigger:NAME for a trigger, or slack, discord, terminal or api for everyone there", m)
	}
	return nil
}

// IsID reports whether it names a person, group or role, who can be notified.
func (m Member) IsID() bool {
	return strings.Contains(string(m), ":") && !strings.HasPrefix(string(m), triggerPrefix)
}

// Who is a list of people, Slack user groups and Discord roles.
type Who []Member

// Has reports whether the list names the person, one of their groups or their whole platform.
func (w Who) Has(platform chat.Platform, p chat.Person) bool {
	return slices.ContainsFunc(w, func(member Member) bool {
		on, id, one := strings.Cut(string(member), ":")
		return p.Trigger && member == Member(p.ID) || chat.Platform(on) == platform && (!one || id == string(p.ID) || slices.Contains(p.Groups, id))
	})
}

// IDs lists the people and groups that it names on a platform.
func (w Who) IDs(platform chat.Platform) (ids []string) {
	for _, member := range w {
		if id, ok := strings.CutPrefix(string(member), string(platform)+":"); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

func (w Who) wrote(m chat.Message) bool { return w.Has(m.Thread.Platform, m.Author) }

// mayHaveWritten is for lists that bar people. Someone whose groups are unknown may be in any that is listed.
func (w Who) mayHaveWritten(m chat.Message) bool {
	return w.wrote(m) || m.Author.GroupsUnknown && slices.ContainsFunc(w, func(member Member) bool { return strings.HasPrefix(string(member), "slack:S") })
}

// Admins is a Who that cannot name everyone on a chat service or the API.
type Admins Who

// Validate refuses a whole platform, except the terminal, whose users can read the admin token anyway.
func (a Admins) Validate() error {
	for _, platform := range []chat.Platform{chat.Slack, chat.Discord, chat.API} {
		if slices.Contains(a, Member(platform)) {
			return fmt.Errorf("%q would make everyone there an admin: list people, groups or roles by ID", platform)
		}
	}
	return nil
}
