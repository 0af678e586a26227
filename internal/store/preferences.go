package store

import (
	"context"

	"github.com/errandbot/errand/chat"
)

func ofAuthor(m chat.Message, a args) args {
	a["user"], a["platform"], a["directory"] = m.Author.ID, m.Thread.Platform, m.Thread.Directory()
	return a
}

// PreferencesOf returns those of a message's author as they are now. A turn has them from its claim.
func (s *Store) PreferencesOf(ctx context.Context, m chat.Message) (chat.Preferences, error) {
	return one[chat.Preferences](ctx, s, "read preferences", `
		SELECT json_object_agg(name, value) FROM preferences WHERE (user_id, platform, directory) = (@user, @platform, @directory)`, ofAuthor(m, args{}))
}

// SetPreference stores one for a message's author.
func SetPreference(m chat.Message, name chat.Preference, value string) Statement {
	return statement("set a preference", `
		INSERT INTO preferences (user_id, platform, directory, name, value) VALUES (@user, @platform, @directory, @name, @value)
		ON CONFLICT (user_id, platform, directory, name) DO UPDATE SET value = excluded.value`, ofAuthor(m, args{"name": name, "value": value}))
}

// ClearPreferences removes some of those of a message's author.
func ClearPreferences(m chat.Message, names []chat.Preference) Statement {
	return statement("clear preferences", `
		DELETE FROM preferences WHERE (user_id, platform, directory) = (@user, @platform, @directory) AND name = ANY(@names)`, ofAuthor(m, args{"names": names}))
}

// Restamp changes the time that is shown with an entry.
func Restamp(thread int64, seq int, stamp string) Statement {
	return statement("restamp a message", `UPDATE messages SET stamp = @stamp WHERE (thread_id, seq) = (@thread, @seq)`, args{"thread": thread, "seq": seq, "stamp": stamp})
}
