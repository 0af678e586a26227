package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// Threads lists a platform's conversations in which the bot was active since a time, the latest first.
//
// An index on active_at would have every turn rewrite its thread's index entries. But a thread becomes active by
// gaining a turn, so this looks at the threads of the newest turns, and further back only while it needs more.
func (s *Store) Threads(ctx context.Context, platform chat.Platform, since time.Time, limit int) ([]chat.ThreadID, error) {
	for newest := 1024; ; newest *= 4 {
		var threads []chat.ThreadID
		var more []bool
		err := s.Do(ctx,
			into(&threads, statement("list active threads", `
				SELECT platform, workspace, channel, root FROM threads
				WHERE id = ANY(ARRAY(
					SELECT thread_id FROM (SELECT thread_id, platform FROM turns ORDER BY id DESC LIMIT @newest) u WHERE platform = @platform))
				  AND active_at >= @since AND NOT for_commands ORDER BY active_at DESC LIMIT @limit`,
				args{"platform": platform, "since": since, "limit": limit, "newest": newest})),
			into(&more, statement("look for older turns", `
				SELECT created_at >= @since FROM turns WHERE id <= (SELECT max(id) FROM turns) - @newest ORDER BY id DESC LIMIT 1`,
				args{"since": since, "newest": newest})))
		if err != nil || len(threads) == limit || len(more) == 0 || !more[0] {
			return threads, err
		}
	}
}
