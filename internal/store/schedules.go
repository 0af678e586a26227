package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/recur"
)

const (
	scheduledPrefix = "schedule:"
	// What one poll leaves, the next takes.
	firesPerPoll   = 500
	fireRetryDelay = time.Minute
)

// Schedule is a prompt to run later, where it was made and in its maker's name.
type Schedule struct {
	ID      int64
	Thread  chat.ThreadID
	Channel chat.Channel
	Maker   chat.Person
	Prompt  string
	// Cron is empty for a schedule that runs once.
	Cron     string
	TimeZone string
	NextRun  time.Time
}

// IsScheduled reports whether a message is the run of a schedule.
func IsScheduled(id chat.MessageID) bool { return strings.HasPrefix(string(id), scheduledPrefix) }

const selectSchedules = `
	SELECT id, platform, workspace, channel, root, place, channel_name, direct, maker, user_id, user_name,
	       prompt, cron, time_zone, next_run_at
	FROM schedules `

func scanSchedule(row pgx.CollectableRow) (Schedule, error) {
	var s Schedule
	err := row.Scan(&s.ID, &s.Thread.Platform, &s.Thread.Workspace, &s.Thread.Channel, &s.Thread.Root,
		&s.Channel, &s.Channel.Name, &s.Channel.Direct, &s.Maker, &s.Maker.ID, &s.Maker.Name,
		&s.Prompt, &s.Cron, &s.TimeZone, &s.NextRun)
	return s, err
}

// AddSchedule returns the new ID, or ErrFull if the maker already has limit schedules.
func (s *Store) AddSchedule(ctx context.Context, schedule Schedule, limit int) (int64, error) {
	var id int64
	thread, maker := schedule.Thread, schedule.Maker
	err := s.oneAtATime(ctx, "schedules of "+string(maker.ID), func(ctx context.Context) error {
		return s.db(ctx).QueryRow(ctx, `
			INSERT INTO schedules (platform, workspace, channel, root, place, channel_name, direct,
			                       maker, user_id, user_name, prompt, cron, time_zone, next_run_at)
			SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14
			WHERE (SELECT count(*) FROM schedules WHERE platform = $1 AND user_id = $9) < $15
			RETURNING id`,
			thread.Platform, thread.Workspace, thread.Channel, thread.Root,
			schedule.Channel, schedule.Channel.Name, schedule.Channel.Direct, maker, maker.ID, maker.Name,
			schedule.Prompt, schedule.Cron, schedule.TimeZone, schedule.NextRun, limit).Scan(&id)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, ErrFull
	}
	return id, err
}

// Schedules returns the schedules of every room, the next to run first.
func (s *Store) Schedules(ctx context.Context, limit int) ([]Schedule, error) {
	rows, _ := s.db(ctx).Query(ctx, selectSchedules+`ORDER BY next_run_at, id LIMIT $1`, limit)
	return pgx.CollectRows(rows, scanSchedule)
}

// RoomSchedules returns the schedules of one room, the next to run first.
func (s *Store) RoomSchedules(ctx context.Context, room chat.Room) ([]Schedule, error) {
	rows, _ := s.db(ctx).Query(ctx, selectSchedules+`
		WHERE platform = $1 AND workspace = $2 AND channel = $3 ORDER BY next_run_at, id`,
		room.Platform, room.Workspace, room.Channel)
	return pgx.CollectRows(rows, scanSchedule)
}

// CancelSchedule returns ErrNotFound unless this person made the schedule in this room.
func (s *Store) CancelSchedule(ctx context.Context, room chat.Room, by chat.UserID, id int64) error {
	deleted, err := s.db(ctx).Exec(ctx, `
		DELETE FROM schedules WHERE id = $1 AND platform = $2 AND workspace = $3 AND channel = $4 AND user_id = $5`,
		id, room.Platform, room.Workspace, room.Channel, by)
	if err == nil && deleted.RowsAffected() == 0 {
		return ErrNotFound
	}
	return err
}

// DropSchedule removes the schedule that a message from FireDue is a run of, if
// it still exists.
func (s *Store) DropSchedule(ctx context.Context, messageID chat.MessageID) error {
	number, _, _ := strings.Cut(strings.TrimPrefix(string(messageID), scheduledPrefix), ":")
	id, err := strconv.ParseInt(number, 10, 64)
	if err != nil || !IsScheduled(messageID) {
		return fmt.Errorf("message %s is not the run of a schedule", messageID)
	}
	return s.deleteSchedule(ctx, id)
}

func (s *Store) deleteSchedule(ctx context.Context, id int64) error {
	_, err := s.db(ctx).Exec(ctx, `DELETE FROM schedules WHERE id = $1`, id)
	return err
}

// FireDue passes each due schedule of a platform (and channel, unless that is "")
// to fire, in a transaction that also moves the schedule past now or removes it.
// Replicas may call it at once. A schedule that fails is tried again in a minute
// and does not stop the rest, so the count of those fired can come with an error.
func (s *Store) FireDue(ctx context.Context, platform chat.Platform, channel string, now time.Time,
	fire func(ctx context.Context, m chat.Message) error) (int, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT id FROM schedules
		WHERE next_run_at <= $1 AND retry_at <= $1 AND platform = $2 AND $3 IN ('', channel)
		ORDER BY next_run_at, id LIMIT $4`, now, platform, channel, firesPerPoll)
	due, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if err != nil {
		return 0, err
	}
	var fired int
	var failures error
	for _, id := range due {
		err := s.InTx(ctx, func(ctx context.Context) error { return s.fireSchedule(ctx, id, now, fire) })
		switch {
		case err == nil:
			fired++
		case !errors.Is(err, errScheduleTaken):
			failures = errors.Join(failures, fmt.Errorf("schedule %d: %w", id, err))
			if _, err := s.db(ctx).Exec(ctx, `UPDATE schedules SET retry_at = $2 WHERE id = $1`, id, now.Add(fireRetryDelay)); err != nil {
				return fired, errors.Join(failures, err)
			}
		}
	}
	return fired, failures
}

var errScheduleTaken = errors.New("another replica has fired the schedule")

func (s *Store) fireSchedule(ctx context.Context, id int64, now time.Time, fire func(context.Context, chat.Message) error) error {
	rows, _ := s.db(ctx).Query(ctx, selectSchedules+`WHERE id = $1 AND next_run_at <= $2 FOR UPDATE SKIP LOCKED`, id, now)
	schedule, err := pgx.CollectOneRow(rows, scanSchedule)
	if errors.Is(err, pgx.ErrNoRows) {
		return errScheduleTaken
	}
	if err != nil {
		return err
	}
	next, err := schedule.runAfter(now)
	if err != nil {
		return err
	}
	err = fire(ctx, chat.Message{
		ID:       chat.MessageID(fmt.Sprintf("%s%d:%d", scheduledPrefix, id, schedule.NextRun.Unix())),
		Thread:   schedule.Thread,
		Channel:  schedule.Channel,
		Author:   schedule.Maker,
		Audience: chat.ToBot,
		Text:     schedule.Prompt,
		Time:     now,
	})
	if err != nil {
		return err
	}
	if next.IsZero() {
		return s.deleteSchedule(ctx, id)
	}
	_, err = s.db(ctx).Exec(ctx, `UPDATE schedules SET next_run_at = $2 WHERE id = $1`, id, next)
	return err
}

// runAfter counts from now, not from the last run, so that the runs missed
// during downtime become one. It returns the zero time when no run is left.
func (s Schedule) runAfter(now time.Time) (time.Time, error) {
	if s.Cron == "" {
		return time.Time{}, nil
	}
	zone, err := time.LoadLocation(s.TimeZone)
	if err != nil {
		return time.Time{}, err
	}
	rule, err := recur.Parse(s.Cron, zone)
	if err != nil {
		return time.Time{}, err
	}
	return rule.Next(now), nil
}
