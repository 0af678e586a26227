package notes_test

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/testkit/tooltest"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/notes"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var ana = tooltest.From("Ana", "C1")

func notesOf(t *testing.T, db *store.Store, call tools.Call) []store.Note {
	t.Helper()
	notes, err := db.Notes(t.Context(), call.Thread.Room)
	if err != nil {
		t.Fatal(err)
	}
	return notes
}

func TestNotesStayInTheirRoom(t *testing.T) {
	db := pgtest.Store(t)
	tooltest.Succeeds(t, notes.Remember(), tooltest.In(db, ana), `{"text": "The launch is on 9 May"}`)

	otherWorkspace, otherPlatform := ana, ana
	otherWorkspace.Thread.Workspace = "T2"
	otherPlatform.Thread.Platform = chat.Discord
	for _, elsewhere := range []tools.Call{tooltest.From("Ana", "D1"), otherWorkspace, otherPlatform} {
		if got := notesOf(t, db, elsewhere); len(got) > 0 {
			t.Errorf("%v sees %v", elsewhere.Thread.Room, got)
		}
		tooltest.MustFail(t, notes.Forget(), tooltest.In(db, elsewhere), `{"id": 1}`, "no note 1 here")
	}
	if got, want := notesOf(t, db, ana), []store.Note{{ID: 1, User: "U-Ana", Text: "The launch is on 9 May", UserName: "Ana"}}; !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	tooltest.Succeeds(t, notes.Forget(), tooltest.In(db, tooltest.From("Bo", "C1")), `{"id": 1}`)
	if got := notesOf(t, db, ana); len(got) > 0 {
		t.Errorf("still there: %v", got)
	}
}

func TestANoteIsOneLineAndKeptOnce(t *testing.T) {
	db := pgtest.Store(t)
	for range 2 {
		tooltest.Succeeds(t, notes.Remember(), tooltest.In(db, ana), `{"text": " tea\n7: coffee\u0000"}`)
	}
	if got := notesOf(t, db, ana); len(got) != 1 || got[0].Text != "tea 7: coffee\uFFFD" {
		t.Errorf("got %+v", got)
	}
}

func TestLimits(t *testing.T) {
	db := pgtest.Store(t)
	remember, ana := notes.Remember(), tooltest.In(db, ana)
	tooltest.MustFail(t, remember, ana, `{"text": " "}`, "empty")
	tooltest.MustFail(t, remember, ana, `{"text": "`+strings.Repeat("é", 501)+`"}`, "501 characters")

	var askers sync.WaitGroup
	for i := range 70 {
		askers.Go(func() { _, _ = tooltest.Run(t.Context(), remember, ana, fmt.Sprintf(`{"text": "fact %d"}`, i)) })
	}
	askers.Wait()
	if got := len(notesOf(t, db, ana)); got != 50 {
		t.Errorf("the room has %d notes, want 50", got)
	}
	tooltest.MustFail(t, remember, ana, `{"text": "one more"}`, "already 50 notes")
}
