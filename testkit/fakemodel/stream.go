package fakemodel

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// encoder writes the events of one response in one format.
type encoder interface {
	// begin includes the reasoning.
	begin()
	text(chunk string)
	beginCall(index int, arguments string)
	endCall(index int, arguments string)
	overloaded()
	finish()
}

// stream plays one response. It flushes only before it waits, which keeps a
// response with no delays down to a few writes.
type stream struct {
	w            http.ResponseWriter
	gone, closed <-chan struct{}
	request      Request
	body         gjson.Result
	response     Response
	due          time.Time
}

func (s *stream) play(events encoder) {
	response := s.response
	s.w.Header().Set("Content-Type", "text/event-stream")
	if response.Events != nil {
		for _, data := range response.Events {
			s.event(gjson.Get(data, "type").Str, "%s", data)
		}
		return
	}
	s.due = time.Now()
	events.begin()
	s.sleep(response.FirstTokenDelay)
	last := len(response.Chunks) + 2*len(response.Calls)
	for chunk := range last + 1 {
		if response.Hold != nil && chunk == min(response.HoldAt, last) {
			await(s, response.Hold)
			s.due = time.Now()
		}
		if response.Fault != 0 && chunk == min(response.FaultAt, last) {
			s.fail(events)
			return
		}
		if chunk < last {
			s.send(events, chunk)
		}
	}
	events.finish()
}

func (s *stream) send(events encoder, chunk int) {
	texts := s.response.Chunks
	if chunk < len(texts) {
		if chunk > 0 {
			s.sleep(s.response.ChunkDelay)
		}
		events.text(texts[chunk])
		return
	}
	index, second := (chunk-len(texts))/2, (chunk-len(texts))%2 == 1
	arguments := s.response.Calls[index].Arguments
	half := len(arguments) / 2
	for half > 0 && !utf8.RuneStart(arguments[half]) {
		half--
	}
	if second {
		s.sleep(s.response.CallDelay)
		events.endCall(index, arguments[half:])
	} else {
		events.beginCall(index, arguments[:half])
	}
}

func (s *stream) fail(events encoder) {
	switch s.response.Fault {
	case Abort:
		s.w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	case Stall:
		await[struct{}](s, nil)
	case StreamError:
		events.overloaded()
	}
}

// sleep counts from when the last sleep should have ended, so that lateness
// does not add up over a long response.
func (s *stream) sleep(delay time.Duration) {
	if delay > 0 {
		s.due = s.due.Add(delay)
		await(s, time.After(time.Until(s.due)))
	}
}

func await[T any](s *stream, signal <-chan T) {
	s.w.(http.Flusher).Flush()
	select {
	case <-signal:
	case <-s.gone:
		panic(http.ErrAbortHandler)
	case <-s.closed:
		panic(http.ErrAbortHandler)
	}
}

func (s *stream) event(name, data string, values ...any) {
	if name != "" {
		fmt.Fprintf(s.w, "event: %s\n", name)
	}
	fmt.Fprintf(s.w, "data: "+data+"\n\n", values...)
}

// typed writes an event that has its name in its data too.
func (s *stream) typed(name, fields string, values ...any) {
	s.event(name, `{"type":"`+name+`",`+fields+"}", values...)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
