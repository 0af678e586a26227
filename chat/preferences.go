package chat

import "cmp"

// Preference names one of a person's own settings.
type Preference string

// The preferences.
const (
	TimeZone Preference = "time_zone"
	Units    Preference = "units"
	Language Preference = "language"
	Style    Preference = "style"
)

// Preferences are those that one person has set.
type Preferences map[Preference]string

// Directory is where a person's ID means that person: the workspace, or "" for the
// whole platform. A Discord account is the same in each server, and in DMs, which have none.
func (r Room) Directory() string {
	if r.Platform == Discord {
		return ""
	}
	return r.Workspace
}

// With gives a question its asker's preferences. Their own choice of time zone outranks the platform's.
func (q Question) With(p Preferences) Question {
	q.Preferences, q.Author.TimeZone = p, cmp.Or(p[TimeZone], q.Author.TimeZone)
	return q
}

// SeenByOthers reports whether anyone but its author can read a message's answer.
func (q Question) SeenByOthers() bool { return q.Traits.Hosted && !q.Channel.Direct && !q.Private }
