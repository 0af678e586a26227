package schedule_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/testkit/tooltest"
	"github.com/errandbot/errand/tools/schedule"
)

func fire(t *testing.T, db *store.Store, platform chat.Platform, channel string, after time.Duration) []chat.Message {
	t.Helper()
	var fired []chat.Message
	count, err := db.FireDue(t.Context(), platform, channel, start.Add(after), func(_ context.Context, m chat.Message) error {
		fired = append(fired, m)
		return nil
	})
	if err != nil || count != len(fired) {
		t.Errorf("FireDue = %d, %v, after firing %d", count, err, len(fired))
	}
	return fired
}

func TestAReminderFiresOnceWhereItWasMade(t *testing.T) {
	db := pgtest.Store(t)
	call := ana
	call.Message.Channel = chat.Channel{Name: "deal", Parent: "C0", Shared: true}
	call.Message.Author.Guest, call.Message.Author.Groups = true, []string{"S1"}
	tooltest.Succeeds(t, schedule.New(db), call, `{"prompt": "tea", "in": "20m"}`)

	if n := len(fire(t, db, chat.Slack, "", 20*time.Minute-time.Second)) +
		len(fire(t, db, chat.Discord, "", time.Hour)) + len(fire(t, db, chat.Slack, "C2", time.Hour)); n > 0 {
		t.Fatal("it fired early, or somewhere else")
	}
	due := start.Add(20 * time.Minute)
	want := []chat.Message{{
		ID:     chat.MessageID(fmt.Sprint("schedule:1:", due.Unix())),
		Thread: call.Message.Thread, Channel: call.Message.Channel, Author: call.Message.Author,
		Audience: chat.ToBot, Text: "tea", Time: due,
	}}
	if got := fire(t, db, chat.Slack, "C1", 20*time.Minute); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	if got := fire(t, db, chat.Slack, "", time.Hour); len(got) > 0 {
		t.Errorf("it fired again: %v", got)
	}
}

func TestMissedRunsFireOnce(t *testing.T) {
	db := pgtest.Store(t)
	tooltest.Succeeds(t, schedule.New(db), ana, `{"prompt": "tea", "cron": "0 8 * * *"}`)
	const week = 7 * 24 * time.Hour
	first, again := fire(t, db, chat.Slack, "", week), fire(t, db, chat.Slack, "", week+time.Second)
	if len(first) != 1 || len(again) != 0 {
		t.Fatalf("fired %d times, then %d", len(first), len(again))
	}
	left, err := db.Schedules(t.Context(), 10)
	if want := time.Date(2027, 4, 4, 6, 0, 0, 0, time.UTC); err != nil || len(left) != 1 || !left[0].NextRun.Equal(want) {
		t.Fatalf("got %v, %v; want the next run at %v", left, err, want)
	}

	if err := db.DropSchedule(t.Context(), "1"); err == nil {
		t.Error("an ordinary message ID named a schedule")
	}
	if err := db.DropSchedule(t.Context(), first[0].ID); err != nil {
		t.Fatal(err)
	}
	if got := fire(t, db, chat.Slack, "", 2*week); len(got) > 0 {
		t.Errorf("a dropped schedule fired: %v", got)
	}
}

func TestReplicasFireEachScheduleOnce(t *testing.T) {
	db := pgtest.Store(t)
	for range 10 {
		tooltest.Succeeds(t, schedule.New(db), ana, `{"prompt": "once", "in": "5m"}`)
		tooltest.Succeeds(t, schedule.New(db), ana, `{"prompt": "often", "cron": "*/5 * * * *"}`)
	}
	var replicas sync.WaitGroup
	fired := make([][]chat.Message, 6)
	for i := range fired {
		replicas.Go(func() { fired[i] = fire(t, db, chat.Slack, "", 5*time.Minute) })
	}
	replicas.Wait()
	total, distinct := 0, map[chat.MessageID]bool{}
	for _, messages := range fired {
		for _, message := range messages {
			total, distinct[message.ID] = total+1, true
		}
	}
	if total != 20 || len(distinct) != 20 {
		t.Errorf("%d runs of %d schedules, want 20 of 20", total, len(distinct))
	}
}

func TestAFailedRunIsUndoneAndRetriedWithoutBlockingOthers(t *testing.T) {
	db := pgtest.Store(t)
	tooltest.Succeeds(t, schedule.New(db), ana, `{"prompt": "bad", "in": "1m"}`)
	tooltest.Succeeds(t, schedule.New(db), ana, `{"prompt": "good", "in": "2m"}`)

	errBad := errors.New("bad")
	var failed chat.MessageID
	count, err := db.FireDue(t.Context(), chat.Slack, "", start.Add(time.Hour), func(ctx context.Context, m chat.Message) error {
		if err := db.Set(ctx, m.Text, "ingested"); err != nil || m.Text == "good" {
			return err
		}
		failed = m.ID
		return errBad
	})
	if count != 1 || !errors.Is(err, errBad) {
		t.Fatalf("FireDue = %d, %v", count, err)
	}
	for key, want := range map[string]string{"bad": "", "good": "ingested"} {
		if got, err := db.Get(t.Context(), key); got != want || err != nil {
			t.Errorf("%s left %q, %v", key, got, err)
		}
	}
	if got := fire(t, db, chat.Slack, "", time.Hour+time.Second); len(got) > 0 {
		t.Errorf("retried at once: %v", got)
	}
	if got := fire(t, db, chat.Slack, "", time.Hour+time.Minute); len(got) != 1 || got[0].ID != failed {
		t.Errorf("got %v, want %s again", got, failed)
	}
}
