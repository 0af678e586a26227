package httpapi

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
)

const (
	maxBodyBytes = 256 << 10
	keepAlive    = 15 * time.Second
	// admissionTime is how long a stream holds its status back, so that a limit can still answer 429.
	admissionTime = 500 * time.Millisecond
	example       = `{"userQuestion": "What is the weather in Oslo?"}`
)

var validThread = regexp.MustCompile(`^[A-Za-z0-9._:-]{1,128}$`)

type request struct {
	Question string `json:"userQuestion"`
	Thread   string `json:"thread_id"`
}

// response has either an answer or an error.
type response struct {
	Answer string      `json:"answer,omitempty"`
	Error  string      `json:"error,omitempty"`
	Thread string      `json:"thread_id,omitempty"`
	Files  []chat.File `json:"files,omitempty"`
}

// Handler serves POST /api/question, at whatever path it is mounted.
func (a *Adapter) Handler(inbox chat.Inbox) http.Handler {
	a.mu.Lock()
	a.inbox = inbox
	a.mu.Unlock()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if !a.authorized(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeJSON(w, http.StatusUnauthorized, response{Error: "Send the API token in the header Authorization: Bearer TOKEN."})
			return
		}
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			writeJSON(w, http.StatusMethodNotAllowed, response{Error: "Use POST."})
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			writeJSON(w, http.StatusRequestEntityTooLarge, response{Error: fmt.Sprintf("The body is over the limit of %d KB. Ask a shorter question.", maxBodyBytes>>10)})
			return
		}
		question, complaint := parse(string(body))
		if complaint != "" {
			writeJSON(w, http.StatusBadRequest, response{Error: complaint})
			return
		}
		a.serve(w, r, inbox, question)
	})
}

func (a *Adapter) authorized(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	hash := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(hash[:], a.tokenHash[:]) == 1 && token != "" && strings.EqualFold(scheme, "Bearer")
}

// parse refuses unknown fields, since a misspelt thread_id would silently lose the conversation.
func parse(body string) (question request, complaint string) {
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&question)
	question.Question = strings.TrimSpace(question.Question)
	wrongType, _ := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case wrongType != nil && wrongType.Field != "":
		return question, wrongType.Field + " must be a string."
	case err != nil && strings.HasPrefix(err.Error(), "json: unknown field"):
		return question, "The body has an " + strings.TrimPrefix(err.Error(), "json: ") + ". The fields are userQuestion and thread_id."
	case err != nil, strings.TrimSpace(body[decoder.InputOffset():]) != "":
		return question, "The body must be one JSON object, such as " + example + "."
	case question.Question == "":
		return question, "userQuestion is missing or empty. Send a body such as " + example + "."
	case question.Thread != "" && !validThread.MatchString(question.Thread):
		return question, "thread_id must be at most 128 letters, digits and . _ : - characters. Leave it out to start a new thread."
	}
	question.Thread = cmp.Or(question.Thread, rand.Text())
	return question, ""
}

func (a *Adapter) serve(w http.ResponseWriter, r *http.Request, inbox chat.Inbox, question request) {
	ctx := r.Context()
	message := chat.Message{
		ID: chat.MessageID(rand.Text()),
		// Each thread is a room of its own, on a platform of its own, so no name reaches a chat.
		Thread:   chat.ThreadID{Room: chat.Room{Platform: chat.API, Channel: question.Thread}},
		Author:   caller,
		Audience: chat.ToBot,
		Text:     question.Question,
		Time:     time.Now(),
	}
	waiting := a.open(message.ID)
	var events *stream
	var answer chat.Answer
	err := inbox.Receive(ctx, message)
	if err == nil {
		if strings.Contains(r.Header.Get("Accept"), eventStream) {
			events = &stream{w: w}
		}
		answer, err = waiting.await(ctx, inbox, message.Thread, events)
	}
	a.close(message.ID)

	status, body := http.StatusOK, response{Thread: question.Thread, Files: answer.Files}
	switch {
	case err != nil:
		stop(ctx, inbox, message.Thread, waiting.turn)
		status, body.Error = http.StatusServiceUnavailable, "The bot is shutting down or cannot reach its database. Try again shortly."
	case answer.RetryAfter > 0:
		status, body.Error = http.StatusTooManyRequests, answer.Text
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(answer.RetryAfter.Seconds()))))
	case answer.Failed:
		status, body.Error = http.StatusBadGateway, waiting.whispers+answer.Text
	default:
		body.Answer = waiting.whispers + answer.Text
	}
	if events != nil && (events.started || status != http.StatusTooManyRequests) {
		events.finish(body)
	} else {
		writeJSON(w, status, body)
	}
}

// await returns the final answer. It denies every approval, since no person is there to ask.
func (e *exchange) await(ctx context.Context, inbox chat.Inbox, thread chat.ThreadID, events *stream) (chat.Answer, error) {
	var drafts <-chan chat.Draft
	var idle <-chan time.Time
	if events != nil {
		drafts, idle = e.drafts, time.After(admissionTime)
	}
	for {
		var err error
		select {
		case answer := <-e.answers:
			if answer.Approval == 0 {
				return answer, nil
			}
			_, err = inbox.Act(ctx, chat.Action{Verb: chat.Deny, Target: answer.Approval, Thread: thread, By: caller})
		case draft := <-drafts:
			err = events.draft(draft)
		case <-idle:
			idle, err = time.After(keepAlive), events.write(": waiting\n\n")
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return chat.Answer{}, err
		}
	}
}

func writeJSON(w http.ResponseWriter, status int, body response) {
	extendDeadline(w)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only when the client is gone
}
