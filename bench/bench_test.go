package main

import (
	"context"
	"errors"
	"testing"

	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeweather"
)

func TestOnlyRightAnswersCount(t *testing.T) {
	ctx := t.Context()
	l, err := openLab(ctx, "", peers{})
	if err != nil {
		t.Fatal(err)
	}
	defer l.close()
	s, err := l.start(ctx, errandOnSlack)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := s.close(nil); err != nil {
			t.Error(err)
		}
	}()

	if times, err := s.inSequence(ctx, 3); err != nil || len(times) != 3 {
		t.Errorf("%d of 3 turns counted: %v", len(times), err)
	}

	wrongPlace := s.weatherTurn()
	wrongPlace.calling.Calls = []fakemodel.Call{weatherCall(fakeweather.Nowhere)}
	if _, err := s.ask(ctx, wrongPlace, s.people[0], s.channels[0]); !errors.Is(err, errUninformed) {
		t.Errorf("a turn without the tool's result gave %v", err)
	}

	cutShort := s.weatherTurn()
	s.model.SetScript(fakemodel.Sequence(fakemodel.Response{Text: answerAbout(cutShort.place, 19)}))
	waiting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	go func() {
		defer giveUp()
		for board := s.platform.Board(); waiting.Err() == nil; {
			changed := board.Changed()
			for _, question := range board.Messages(s.channels[1]) {
				if replies := board.Replies(question.Thread()); len(replies) > 0 && replies[0].Text != "" && !replies[0].Streaming {
					return
				}
			}
			select {
			case <-changed:
			case <-waiting.Done():
			}
		}
	}()
	if a, err := s.ask(waiting, cutShort, s.people[0], s.channels[1]); err == nil || a.whole != 0 {
		t.Errorf("an answer that lacks a word counted: %+v", a)
	}
}
