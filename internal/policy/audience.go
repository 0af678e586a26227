package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
)

// Audience says who may search a collection: anyone whom one of its lists takes in.
// An ID may have its platform before it, as in "slack:C0123ABCD". It is stored as JSON.
type Audience struct {
	Platforms []string `json:"platforms,omitempty" yaml:"platforms"`
	// Servers are Slack workspaces and Discord servers.
	Servers []string `json:"servers,omitempty" yaml:"servers"`
	// Groups are Slack user groups and Discord roles.
	Groups   []string `json:"groups,omitempty" yaml:"groups"`
	Channels []string `json:"channels,omitempty" yaml:"channels"`
}

var (
	platformForm = regexp.MustCompile(`^(slack|discord|terminal|api)$`)
	serverForm   = regexp.MustCompile(`^((slack:)?[TE][A-Z0-9]+|(discord:)?[0-9]+)$`)
	groupForm    = regexp.MustCompile(`^((slack:)?S[A-Z0-9]+|(discord:)?[0-9]+)$`)
	channelForm  = regexp.MustCompile(`^((slack:)?[CGD][A-Z0-9]+|(discord:)?[0-9]+)$`)
)

// Validate refuses names, which can change hands, and IDs of the wrong kind.
func (a Audience) Validate() error {
	check := func(given []string, form *regexp.Regexp, want string) error {
		if i := slices.IndexFunc(given, func(id string) bool { return !form.MatchString(id) }); i >= 0 {
			return fmt.Errorf("%q is not %s", given[i], want)
		}
		return nil
	}
	return errors.Join(
		check(a.Platforms, platformForm, "a platform: write slack, discord, terminal or api"),
		check(a.Servers, serverForm, "a server ID: write slack:T0123ABCD for a workspace, or discord:1234567890"),
		check(a.Groups, groupForm, "a group ID: write slack:S0123ABCD for a user group, or discord:1234567890 for a role"),
		check(a.Channels, channelForm, "a channel ID: write slack:C0123ABCD or discord:1234567890, as at the end of the channel's link"))
}

// IsZero reports whether it lists nobody.
func (a Audience) IsZero() bool {
	return len(a.Platforms)+len(a.Servers)+len(a.Groups)+len(a.Channels) == 0
}

// String describes it for an admin, the same however its lists were written.
func (a Audience) String() string {
	var parts []string
	add := func(kind string, given []string) {
		ids := make([]string, len(given))
		for i, id := range given {
			ids[i] = id[strings.Index(id, ":")+1:]
		}
		for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
			parts = append(parts, kind+id)
		}
	}
	add("server ", a.Servers)
	add("group ", a.Groups)
	add("channel ", a.Channels)
	add("", a.Platforms)
	if len(parts) == 0 {
		return "nobody"
	}
	return strings.Join(parts, ", ")
}

// Admits reports whether the asker may search the collection where they ask. A nil audience
// is one that is still to be decided, and admits only those who hold the installation's own login or token.
func (a *Audience) Admits(q chat.Question) bool {
	switch {
	case a == nil:
		return !q.Traits.Hosted
	case !q.Traits.Hosted: // nobody vouches for its IDs
		return slices.Contains(a.Platforms, string(q.Thread.Platform)) || q.Traits.RunsTools && len(a.Platforms)+len(a.Servers) > 0
	}
	lists := func(list []string, ids ...string) bool {
		return slices.ContainsFunc(ids, func(id string) bool {
			return slices.Contains(list, id) || slices.Contains(list, string(q.Thread.Platform)+":"+id)
		})
	}
	if lists(a.Channels, q.Thread.Channel, q.Channel.Parent) {
		return true
	}
	if q.Author.Guest || q.Author.Stranger || q.Channel.Shared {
		return false
	}
	return slices.Contains(a.Platforms, string(q.Thread.Platform)) || lists(a.Servers, q.Thread.Workspace) ||
		lists(a.Servers, q.Author.Servers...) || lists(a.Groups, q.Author.Groups...)
}

// AnyoneIn returns the question as if asked by whoever has the fewest rights in its room. An
// audience that admits it admits the whole room. A guest's own question shows that the room has guests.
func AnyoneIn(q chat.Question, hasGuests bool) chat.Question {
	q.Author = chat.Person{ID: q.Author.ID, Name: q.Author.Name, Guest: hasGuests || q.Author.Guest, Stranger: q.Author.Stranger}
	return q
}
