package store_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/migrations"
	"github.com/errandbot/errand/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var (
	thread = chat.ThreadID{Room: chat.Room{Platform: chat.Slack, Workspace: "T1", Channel: "C1"}, Root: "root"}
	ana    = chat.Person{ID: "ana", Name: "Ana"}
)

type database struct {
	*store.Store
	t *testing.T
}

func newDB(t *testing.T) database {
	t.Parallel()
	return database{pgtest.Store(t), t}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (db database) do(statements ...store.Statement) {
	db.t.Helper()
	check(db.t, db.Do(db.t.Context(), statements...))
}

// ask is a question whose text is its ID.
func ask(id chat.MessageID) store.Statement {
	return store.Ask(store.Question{
		Question: chat.Question{Message: chat.Message{ID: id, Thread: thread, Author: ana, Time: time.Now()}, Kind: chat.Asked},
		Entry:    store.Entry{ID: id, User: ana.ID, Voice: store.Member, Text: string(id)}, Home: thread, Joins: true, Queue: "queue",
	})[0]
}

// claim commits a question, unless it is there already, and tries to claim it.
func (db database) claim(id chat.MessageID, node string) *store.Turn {
	db.t.Helper()
	turn, err := db.Claim(db.t.Context(), []store.Statement{ask(id)}, store.Target{ThreadID: thread, Message: id}, node, store.Loading{Recent: 5, Entries: 10})
	check(db.t, err)
	return turn
}

func (db database) finish(turn *store.Turn) (more []int64) {
	db.t.Helper()
	db.do(turn.Release(), store.EndTurn(turn.ID, store.Answered, nil, "answer", []byte("[]"), nil, &more))
	return more
}

func texts(entries []store.Entry) (all []string) {
	for _, entry := range entries {
		all = append(all, entry.Text)
	}
	return all
}

func TestOfManyClaimsOneWins(t *testing.T) {
	db := newDB(t)
	var wins atomic.Int32
	var nodes sync.WaitGroup
	for i := range 8 {
		nodes.Go(func() {
			turn, err := db.Claim(t.Context(), []store.Statement{ask("1")}, store.Target{ThreadID: thread, Message: "1"}, fmt.Sprint("node", i), store.Loading{})
			if err != nil {
				t.Error(err)
			} else if turn != nil {
				wins.Add(1)
			}
		})
	}
	nodes.Wait()
	if turns, err := db.Unfinished(t.Context(), thread); wins.Load() != 1 || len(turns) != 1 || err != nil {
		t.Errorf("%d claims won, of the turns %v: %v", wins.Load(), turns, err)
	}
}

func TestTurnsAreClaimedInOrderAndOnce(t *testing.T) {
	db := newDB(t)
	first := db.claim("1", "a")
	if db.claim("2", "b") != nil || db.claim("3", "b") != nil {
		t.Fatal("a thread has two owners")
	}
	ready, err := db.ReadyIn(t.Context(), db.finish(first))
	if len(ready) != 1 || ready[0].Message != "2" {
		t.Fatalf("ready: %+v, %v", ready, err)
	}
	if db.claim("1", "b") != nil || db.claim("3", "b") != nil {
		t.Fatal("a turn was claimed twice, or before its turn")
	}
	second := db.claim("2", "b")
	if got := texts(second.Memory.Entries); !slices.Equal(got, []string{"1", "2"}) || second.First || !first.First || len(second.Recent) != 1 {
		t.Errorf("the second turn is %+v", second)
	}
}

func TestAnOwnerWhoWasReplacedWritesNothing(t *testing.T) {
	db := newDB(t)
	db.do(store.Beat("a"))
	old := db.claim("1", "a")
	strandedFor := func(node string, running ...int64) []store.Stranded {
		stranded, err := db.FindStranded(t.Context(), node, running, true)
		check(t, err)
		return stranded
	}
	if len(strandedFor("b")) > 0 || len(strandedFor("a", old.ID)) > 0 || len(strandedFor("a")) != 1 {
		t.Error("a turn is stranded only if its owner is dead, or does not run it")
	}
	db.do(store.SignOff("a"))
	stranded := strandedFor("b")[0]
	db.do(stranded.Hold(), stranded.Recover("b"))

	// The same node may own it again, and the old attempt must still fail.
	next, err := db.Claim(t.Context(), []store.Statement{store.LockThreads(old.Thread)}, store.Target{ThreadID: thread, Message: "1", Crashes: 1}, "a", store.Loading{})
	check(t, err)
	for _, fence := range []store.Fence{old.Fence, stranded.Fence} {
		if err := db.Do(t.Context(), fence.Hold(), store.SaveCheckpoint(old.ID, []byte("{}"))); !errors.Is(err, store.ErrFenced) {
			t.Errorf("got %v", err)
		}
	}
	db.finish(next)
}

func TestAWaitEndsOnceEvenBeforeItsTurnHasParked(t *testing.T) {
	for _, early := range []bool{false, true} {
		t.Run(fmt.Sprint("early ", early), func(t *testing.T) {
			db := newDB(t)
			turn := db.claim("1", "a")
			db.do(store.OpenCall(turn.Message, store.Call{Turn: turn.ID, Key: "k", Status: store.CallWaiting, Voucher: []byte{}}), store.BeginWait(store.Call{Turn: turn.ID, Key: "k"}, store.ForApproval, "", turn.Claimed, time.Hour))
			waits, err := db.WaitsWith(t.Context(), 1)
			check(t, err)
			wait := waits[0]
			decide := func() error {
				return db.EndWait(t.Context(), wait, store.Decision{Status: store.CallApproved, By: ana})
			}
			if early {
				check(t, decide())
			}
			db.do(turn.Release(), store.Park(turn.ID))
			if !early {
				if db.claim("1", "a") != nil {
					t.Fatal("a parked turn was claimed")
				}
				check(t, decide())
			}
			if resumed := db.claim("1", "a"); !errors.Is(decide(), store.ErrNotFound) || resumed == nil || !resumed.Approved || !resumed.Resumed {
				t.Errorf("it was decided twice, or resumed as %+v", resumed)
			}
		})
	}
}

func TestWhatWasRetractedAfterItWasReadIsNotStored(t *testing.T) {
	db := newDB(t)
	check(t, db.Retract(t.Context(), store.Scope{}, "edited before", false))
	turn := db.claim("1", "a")
	call := store.Call{Turn: turn.ID, Key: "k", Status: store.CallRunning, Voucher: []byte{}}
	db.do(store.OpenCall(turn.Message, call))
	check(t, db.Retract(t.Context(), store.Scope{Channel: "C1"}, "deleted", true))
	check(t, db.Retract(t.Context(), store.Scope{Channel: "C2"}, "same ID elsewhere", true))
	check(t, db.Retract(t.Context(), store.Scope{User: "erased"}, "", true))

	var earlier []store.Entry
	for i, quote := range []chat.Quote{{Message: "edited before", Author: "bo"}, {Message: "same ID elsewhere", Author: "bo"}, {Message: "deleted", Author: "bo"}, {Message: "x", Author: "erased"}} {
		earlier = append(earlier, store.Entry{Seq: i - 10, ID: quote.Message, User: quote.Author, Voice: store.Member, Text: string(quote.Message)})
		if err := db.Do(t.Context(), store.SaveQuotes(call, []chat.Quote{quote}, time.Time{})); errors.Is(err, store.ErrOvertaken) != (i >= 2) {
			t.Errorf("quoting %v: %v", quote, err)
		}
	}
	db.do(store.SaveEarlier(turn.Thread, turn.ID, turn.Claimed, earlier))
	memory, err := db.Memory(t.Context(), store.Target{ThreadID: thread, Message: "1"}, 10)
	if got := texts(memory.Entries); !slices.Equal(got, []string{"edited before", "same ID elsewhere", "1"}) {
		t.Errorf("memory has %q: %v", got, err)
	}
}

func TestAnEditCostsOnlyItsPartOfTheSummary(t *testing.T) {
	db := newDB(t)
	var key int64
	for _, id := range []chat.MessageID{"1", "2", "3", "4"} {
		turn := db.claim(id, "a")
		key = turn.Thread
		db.finish(turn)
	}
	state := func() store.Summarising {
		state, err := db.Summarising(t.Context(), key, 4, 10)
		check(t, err)
		return state
	}
	db.do(store.AddSummaryPart(key, state().Revision, store.Summary{First: 1, Last: 2, Text: "one, two"}))
	db.do(store.AddSummaryPart(key, state().Revision, store.Summary{First: 3, Last: 4, Text: "three, four"}))
	db.do(store.SaveSummary(key, state().Revision, store.Summary{Last: 4, Text: "all"}))
	before := state()
	if before.Current.Text != "all" || len(before.Parts)+len(before.Uncovered) > 0 {
		t.Fatalf("got %+v", before)
	}

	db.do(store.EditEntry(store.Place{Thread: key, Seq: 2}, store.Entry{Text: "edited"}))
	db.do(store.SaveSummary(key, before.Revision, store.Summary{Last: 4, Text: "made from the old words"}))
	if after := state(); after.Current.Text != "" || len(after.Parts) != 1 || !slices.Equal(texts(after.Uncovered), []string{"1", "edited"}) {
		t.Errorf("got %+v", after)
	}
}

func TestAModelCallThatIsSentAgainIsChargedOnce(t *testing.T) {
	db := newDB(t)
	turn, now := db.claim("1", "a"), time.Now()
	record := store.RecordModelCall(store.Scope{Platform: "slack", Channel: "C1", User: "ana"}, turn.ID, store.ModelCall{Started: now, Input: 70, Output: 30})
	db.do(record)
	db.do(record)
	for scope, want := range map[store.Scope]int64{{}: 100, {User: "ana"}: 100, {Channel: "C1"}: 100, {User: "bo"}: 0} {
		if spent, err := db.SpentSince(t.Context(), scope, now.AddDate(0, 0, -1)); spent.Tokens != want || spent.Unpriced != want {
			t.Errorf("%+v spent %+v: %v", scope, spent, err)
		}
	}
}

func TestSharedCommitsFailOnlyForWhoeverLostTheirFence(t *testing.T) {
	const threads, commits = 40, 10
	db := newDB(t)
	replica, err := store.Open(t.Context(), db.Pool().Config().ConnString(), migrations.SpareOlder)
	check(t, err)
	defer replica.Close()
	_, err = db.Pool().Exec(t.Context(), `
		INSERT INTO threads (platform, workspace, channel, root, owner) SELECT 'slack', '', '', n, CASE WHEN n > 1 THEN 'a' END FROM generate_series(1, $1::int) n`, threads)
	check(t, err)

	var attempts sync.WaitGroup
	for id := int64(1); id <= threads; id++ {
		attempts.Go(func() {
			for i := range commits {
				payer := store.Scope{Platform: "slack", Channel: "C1", User: fmt.Sprint((int(id)*7 + i) % 5)}
				record := store.RecordModelCall(payer, id, store.ModelCall{Started: time.Now(), Input: 1})
				err := []*store.Store{db.Store, replica}[id%2].DoShared(t.Context(), id, payer, store.Fence{Thread: id, Node: "a"}.Hold(), record)
				if id == 1 && !errors.Is(err, store.ErrFenced) || id > 1 && err != nil {
					t.Errorf("thread %d: %v", id, err)
				}
			}
		})
	}
	attempts.Wait()
	var tokens, transactions int
	check(t, db.Pool().QueryRow(t.Context(), `SELECT (SELECT sum(tokens) FROM spending), count(DISTINCT xmin::text) FROM model_calls`).Scan(&tokens, &transactions))
	if tokens != (threads-1)*commits || transactions >= tokens {
		t.Errorf("%d tokens were charged, in %d transactions", tokens, transactions)
	}
}

func TestTheLastCommitCanBeRepeated(t *testing.T) {
	db := newDB(t)
	turn := db.claim("1", "a")
	db.finish(turn)
	db.finish(turn)
}

func TestAnOwnerThatWakesIsNotRobbed(t *testing.T) {
	db := newDB(t)
	turn := db.claim("1", "a")
	stranded, err := db.FindStranded(t.Context(), "b", nil, true)
	check(t, err)
	db.do(store.Beat("a"))
	if err := db.Do(t.Context(), stranded[0].Hold(), stranded[0].Recover("b")); !errors.Is(err, store.ErrOvertaken) {
		t.Errorf("got %v", err)
	}
	db.finish(turn)
}

func TestAMessageThatComesAfterItsDeletionIsNotStored(t *testing.T) {
	db := newDB(t)
	db.finish(db.claim("1", "a"))
	for id, deleted := range map[chat.MessageID]bool{"deleted aside": true, "edited aside": false, "deleted question": true} {
		check(t, db.Retract(t.Context(), store.Scope{Platform: "slack", Channel: "C1"}, id, deleted))
	}
	for _, id := range []chat.MessageID{"deleted aside", "edited aside"} {
		_, err := db.Overhear(t.Context(), chat.Message{ID: id, Thread: thread, Time: time.Now()}, store.Entry{ID: id, Voice: store.Member, Text: string(id)}, false)
		check(t, err)
	}
	if turn := db.claim("deleted question", "a"); !turn.StopAsked || !slices.Equal(texts(turn.Memory.Entries), []string{"1", "edited aside"}) {
		t.Errorf("got %+v", turn)
	}
}

func TestAFileThatWasRemovedWhileItWasReadIsNotStored(t *testing.T) {
	db := newDB(t)
	withFiles := func(names ...string) (entry store.Entry) {
		entry = store.Entry{Seq: -1, ID: "0", Voice: store.Member, Files: &chat.Message{}}
		for _, name := range names {
			entry.Files.Attachments = append(entry.Files.Attachments, chat.Attachment{Name: name})
		}
		return entry
	}
	turn := db.claim("1", "a")
	db.do(store.SaveEarlier(turn.Thread, turn.ID, turn.Claimed, []store.Entry{withFiles("kept", "removed")}))
	db.do(store.EditEntry(store.Place{Thread: turn.Thread, Seq: -1}, withFiles("kept")))
	for position, name := range []string{"kept", "removed"} {
		db.do(store.SaveAttachment(turn.Thread, name, store.Attachment{Seq: -1, Position: position}, nil, nil, nil))
	}
	if files, err := db.Attachments(t.Context(), turn.Thread, []int{-1}, nil, 1, 1); len(files) != 1 || files[0].Position != 0 {
		t.Errorf("got %+v, %v", files, err)
	}
}

func TestBlockedCommitsDoNotStallTheRest(t *testing.T) {
	db := newDB(t)
	turn := db.claim("1", "a")
	var blocked sync.WaitGroup
	check(t, db.InTx(t.Context(), func(tx *store.Store) error {
		check(t, tx.Do(t.Context(), store.Lock("held")))
		for range 3 {
			blocked.Go(func() { _ = db.DoShared(t.Context(), 0, store.Scope{}, store.Lock("held")) })
		}
		for waiting := 0; waiting < 3; {
			check(t, db.Pool().QueryRow(t.Context(), `
				SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()`).Scan(&waiting))
		}
		return db.DoShared(t.Context(), turn.Thread, store.Scope{}, turn.Hold())
	}))
	blocked.Wait()
}
