package store

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// Beyond maxTransactions at once, commits queue, and then go as one transaction. After
// maxQueueTime a commit goes by itself, so that a few blocked transactions cannot stall every turn.
const maxTransactions, maxCommitsShared, maxQueueTime = 3, 32, 500 * time.Millisecond

// sharer has the commits that wait for a transaction.
type sharer struct {
	mu       sync.Mutex
	inFlight int
	waiting  []commit
}

type commit struct {
	thread     int64
	payer      Scope
	statements []Statement
	done       chan bool
}

// DoShared is Do for statements that write only to one thread and one payer's spending, and are harmless to repeat.
// Under load, several callers' statements share a transaction. If that fails, each caller tries alone.
func (s *Store) DoShared(ctx context.Context, thread int64, payer Scope, statements ...Statement) error {
	own := commit{thread, payer, statements, make(chan bool, 1)}
	s.sharer.mu.Lock()
	alone := s.sharer.inFlight < maxTransactions
	if alone {
		s.sharer.inFlight++
	} else {
		s.sharer.waiting = append(s.sharer.waiting, own)
	}
	s.sharer.mu.Unlock()
	if alone {
		defer s.sendWaiting()
	} else if s.sharer.await(own) {
		return nil
	}
	return s.Do(ctx, statements...)
}

// await reports whether the commit went through together with others.
func (s *sharer) await(own commit) bool {
	timer := time.AfterFunc(maxQueueTime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if i := slices.IndexFunc(s.waiting, func(c commit) bool { return c.done == own.done }); i >= 0 {
			s.waiting = slices.Delete(s.waiting, i, i+1)
			own.done <- false
		}
	})
	defer timer.Stop()
	return <-own.done
}

// sendWaiting passes a finished transaction's place on to the commits that wait, if any do.
func (s *Store) sendWaiting() {
	s.sharer.mu.Lock()
	defer s.sharer.mu.Unlock()
	count := min(len(s.sharer.waiting), maxCommitsShared)
	if count == 0 {
		s.sharer.inFlight--
		return
	}
	commits := s.sharer.waiting[:count:count]
	s.sharer.waiting = s.sharer.waiting[count:]
	go func() {
		defer s.sendWaiting()
		ctx, cancel := context.WithTimeout(context.Background(), DeadAfter)
		defer cancel()
		// Every transaction locks threads in order, and then spending in order, so these cannot deadlock.
		slices.SortFunc(commits, func(a, b commit) int {
			return cmp.Or(cmp.Compare(a.payer.Platform, b.payer.Platform), cmp.Compare(a.payer.Channel, b.payer.Channel), cmp.Compare(a.payer.User, b.payer.User))
		})
		statements := []Statement{LockThreads(column(commits, func(c commit) int64 { return c.thread })...)}
		for _, c := range commits {
			statements = append(statements, c.statements...)
		}
		err := s.Do(ctx, statements...)
		for _, c := range commits {
			c.done <- err == nil
		}
	}()
}
