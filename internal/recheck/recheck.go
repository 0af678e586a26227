// Package recheck compares memory with a platform after a time in which edits
// and deletions went unheard, and hands the inbox those that it finds.
package recheck

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
)

const (
	// lease is how long a check may take, and so when one that failed is tried again.
	lease = 10 * time.Minute
	// patience is how long a question waits for the check of its own thread.
	patience = 2 * time.Second
	// pause keeps the checks from crowding out other background work.
	pause = 100 * time.Millisecond
)

// Checker checks the threads of one service. Every replica has one, and they share the work.
type Checker struct {
	Store    *store.Store
	Service  chat.Service
	Inbox    chat.Inbox
	Redactor redact.Redactor
	Logger   *slog.Logger

	// idle spares each question a query while nothing is unchecked.
	idle atomic.Bool
}

// Mark puts a room's threads on a queue's list.
func (c *Checker) Mark(ctx context.Context, room chat.Room, queue string) error {
	defer c.idle.Store(false)
	return c.Store.Do(ctx, store.MarkUnchecked(room, queue))
}

// Work checks a queue's threads until ctx ends, the latest active first.
func (c *Checker) Work(ctx context.Context, queue string) {
	for wait := pause; clock.Sleep(ctx, wait) == nil; {
		thread, err := c.Store.NextUnchecked(ctx, queue, lease)
		if wait = pause; err != nil {
			some, err := c.Store.AnyUnchecked(ctx, queue)
			c.idle.Store(!some && err == nil)
			wait = time.Second
			continue
		}
		c.idle.Store(false)
		c.check(ctx, thread, lease, false)
	}
}

// Before checks a thread ahead of its turn, because a question is about to be answered from its memory.
func (c *Checker) Before(ctx context.Context, thread chat.ThreadID) error {
	if c.idle.Load() {
		return nil
	}
	unchecked, err := c.Store.FindUnchecked(ctx, thread)
	if err == nil {
		c.check(ctx, unchecked, patience, true)
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}

// check leaves a thread on the list if it fails, unless the platform has refused for good.
func (c *Checker) check(ctx context.Context, thread store.Unchecked, timeout time.Duration, urgent bool) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := c.compare(limited, thread, urgent)
	if err == nil || chat.Refused(err) {
		err = errors.Join(err, c.Store.Do(ctx, store.Checked(thread)))
	}
	if err != nil && ctx.Err() == nil {
		c.Logger.Warn("could not compare a thread's memory with its platform", "channel", thread.Channel, "error", err)
	}
}

func (c *Checker) compare(ctx context.Context, thread store.Unchecked, urgent bool) error {
	footprint, err := c.Store.FootprintOf(ctx, thread)
	if len(footprint.Posted) == 0 || err != nil {
		return err
	}
	ids := make([]chat.MessageID, len(footprint.Posted))
	for i, m := range footprint.Posted {
		ids[i] = m.ID
	}
	edited, deleted, err := c.Service.Changes(ctx, thread.Room, footprint.Roots, ids, urgent)
	switch gone := errors.Is(err, chat.ErrRoomGone); {
	case gone && footprint.Member:
		return c.Inbox.Delete(ctx, thread.ThreadID, "")
	case gone: // Slack has always said so of this room
		return nil
	case err != nil:
		return err
	}
	for _, id := range deleted {
		err = errors.Join(err, c.Inbox.Delete(ctx, thread.ThreadID, id))
	}
	for _, m := range edited {
		if known := footprint.Posted[slices.Index(ids, m.ID)]; m.Edited.After(known.Stored) && (known.Text == nil || *known.Text != c.Redactor.String(m.Text)) {
			m.Thread, m.Audience = thread.ThreadID, chat.ToOthers // nobody has vouched for its author, so it asks nothing
			err = errors.Join(err, c.Inbox.Edit(ctx, m))
		}
	}
	return err
}
