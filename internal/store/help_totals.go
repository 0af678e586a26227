package store

import (
	"context"
	"time"
)

// HelpTotal counts a help channel's messages that had one result.
type HelpTotal struct {
	Platform, Channel, Name string
	Direct                  bool
	Result                  HelpResult
	Count                   int64
}

// HelpTotals counts those since a time, among the latest so many of all channels.
func (s *Store) HelpTotals(ctx context.Context, since time.Time, latest int) ([]HelpTotal, error) {
	return all[HelpTotal](ctx, s, "count help questions by result", `
		SELECT u.platform, h.channel, u.channel_name, u.direct, result, count FROM (
			SELECT channel, result, count(*), max(max(turn_id)) OVER (PARTITION BY channel) AS last_turn
			FROM (SELECT * FROM help_questions ORDER BY turn_id DESC LIMIT @latest) latest WHERE created_at >= @since GROUP BY 1, 2
		) h JOIN turn_details u ON u.id = last_turn ORDER BY u.channel_name, h.channel`, args{"since": since, "latest": latest})
}
