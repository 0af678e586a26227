package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeweather"
)

const (
	// Each turn has a place of its own, by which the model knows it.
	placePrefix = "Town"
	placeDigits = 7

	firstWord = "Today"
	// uninformed is what the model says when it was not given what the turn needs.
	uninformed = "Nothing useful reached me"
)

var errUninformed = errors.New("the model did not get what it needed to answer")

// turn is a question, and the model's part in answering it.
type turn struct {
	place    string
	question string
	files    []chat.File
	// calling is played first, if it has calls.
	calling fakemodel.Response
	// answering is played only if informed accepts the request.
	answering fakemodel.Response
	informed  func(fakemodel.Request) bool
	// observe, if set, sees each request.
	observe func(fakemodel.Request)
	// grace is added to the usual patience.
	grace time.Duration
	// unusable is the request that informed did not accept.
	unusable atomic.Pointer[fakemodel.Request]
}

// script plays the model's part in every turn.
type script struct {
	turns     sync.Map // by place
	places    atomic.Int64
	summaries atomic.Int64
}

func (s *script) newPlace() string {
	return fmt.Sprintf("%s%0*d", placePrefix, placeDigits, s.places.Add(1))
}

// weatherTurn is one weather call and an answer of 20 tokens, with no delays.
func (s *script) weatherTurn() *turn {
	place := s.newPlace()
	t := &turn{
		place:     place,
		question:  "What is the weather in " + place + "?",
		calling:   fakemodel.Response{Calls: []fakemodel.Call{weatherCall(place)}},
		answering: fakemodel.Response{Text: answerAbout(place, 20)},
		informed:  func(request fakemodel.Request) bool { return hasResult(request, fakeweather.Shows, place) },
	}
	s.turns.Store(place, t)
	return t
}

func weatherCall(place string) fakemodel.Call {
	return fakemodel.Call{Name: "get_weather", Arguments: `{"location":"` + place + `"}`}
}

func hasResult(request fakemodel.Request, shows func(result, subject string) bool, subject string) bool {
	return slices.ContainsFunc(request.Results(), func(result fakemodel.Message) bool { return shows(result.Text, subject) })
}

var forecastWords = strings.Fields("stays mild and mostly dry with a light wind from the west so a thin jacket should be enough while")

// answerAbout is one paragraph. The fake model sends a word as a token.
func answerAbout(place string, tokens int) string {
	words := []string{firstWord, place}
	for i := range tokens - 3 {
		words = append(words, forecastWords[i%len(forecastWords)])
	}
	return strings.Join(words, " ") + " outdoors."
}

// summary has 200 words.
var summary = strings.Repeat("One person asked about the weather in a series of towns, and the assistant looked up each one in turn. "+
	"Most were mild and dry, with light westerly wind; no decisions were made and no questions remain open so far. ", 5)

func (s *script) respond(request fakemodel.Request) fakemodel.Response {
	if len(request.Tools) == 0 {
		s.summaries.Add(1)
		return fakemodel.Response{Text: summary}
	}
	question := request.LastHuman()
	place := question[max(strings.LastIndex(question, placePrefix), 0):]
	found, ok := s.turns.Load(place[:min(len(place), len(placePrefix)+placeDigits)])
	if !ok {
		return fakemodel.Response{Text: uninformed}
	}
	t := found.(*turn)
	if t.observe != nil {
		t.observe(request)
	}
	switch {
	case len(t.calling.Calls) > 0 && len(request.Results()) == 0:
		return t.calling
	case t.informed(request):
		return t.answering
	}
	t.unusable.Store(&request)
	return fakemodel.Response{Text: uninformed}
}

// answered is a turn that counts. Its times start at the mention.
type answered struct {
	signOfLife, firstWords, whole time.Duration
	thread                        fakechat.Place
}

// ask mentions the bot, and returns once the whole answer shows and its stream is closed.
func (s *stage) ask(ctx context.Context, t *turn, person chat.UserID, place fakechat.Place) (answered, error) {
	earlier := 0
	if place.Thread != "" {
		earlier = len(s.platform.Board().Replies(place))
	}

	start := time.Now()
	question := s.platform.Say(fakechat.Post{Place: place, User: person, Mention: true, Text: t.question, Files: t.files})
	return s.await(ctx, t, question.Thread(), earlier, start)
}

// await times a turn from start, in a thread that had so many earlier replies.
func (s *stage) await(ctx context.Context, t *turn, thread fakechat.Place, earlier int, start time.Time) (answered, error) {
	defer s.turns.Delete(t.place)
	ctx, cancel := context.WithTimeout(ctx, patience+t.grace)
	defer cancel()
	a := answered{thread: thread}
	var failure error
	replies, err := s.platform.Board().Wait(ctx, a.thread, func(replies []fakechat.Message) bool {
		for _, reply := range replies[earlier:] {
			if strings.Contains(reply.Text, uninformed) {
				failure = errUninformed
				return true
			}
			if a.firstWords == 0 && strings.Contains(reply.Text, firstWord) {
				a.firstWords = time.Since(start)
			}
			if strings.Contains(reply.Text, t.answering.Text) {
				if a.whole == 0 {
					a.whole = time.Since(start)
				}
				return !reply.Streaming
			}
		}
		return false
	})
	if err != nil {
		return a, fmt.Errorf("no whole answer about %s, only %+v: %w", t.place, replies[earlier:], ctx.Err())
	}
	if earlier == 0 { // the board records only a thread's first sign
		a.signOfLife = s.platform.Board().Stirred(thread).Sub(start)
	}
	if request := t.unusable.Load(); failure != nil && request != nil {
		for _, message := range request.Messages[len(request.Messages)-max(len(request.Results()), 1):] {
			failure = fmt.Errorf("%w\nit got %.200q", failure, message.Text)
		}
	}
	return a, failure
}
