package fakeslack

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errandbot/errand/testkit/fakechat"
)

// failure is one of Slack's error codes, or empty for success.
type failure string

const (
	errArguments     failure = "invalid_arguments"
	errBlocks        failure = "invalid_blocks"
	errTooLong       failure = "msg_too_long"
	errNotStreaming  failure = "message_not_in_streaming_state"
	errStoppedByUser failure = "stopped_by_user"
)

// mistakes are the failures that a correct bot never meets.
var mistakes = []failure{
	errArguments, errTooLong, errBlocks, "invalid_chunks", "invalid_metadata_format", "no_text", "markdown_text_conflict",
	"streaming_mode_mismatch", "missing_recipient_user_id", "missing_recipient_team_id", "cant_update_message", "cant_delete_message",
}

// method is a Web API method, with its documented scope and calls per minute.
type method struct {
	serve     func(*Server, *call) (object, failure)
	op        fakechat.Op
	scope     string
	perMinute int
}

var methods = map[string]method{
	"auth.test":             {(*Server).authTest, fakechat.OpOther, "", 0},
	"apps.connections.open": {(*Server).openConnection, fakechat.OpOther, "", 50},

	"chat.postMessage":   {(*Server).postMessage, fakechat.OpPost, "chat:write", 0},
	"chat.postEphemeral": {(*Server).postEphemeral, fakechat.OpPost, "chat:write", 100},
	"chat.update":        {(*Server).update, fakechat.OpEdit, "chat:write", 50},
	"chat.delete":        {(*Server).deleteMessage, fakechat.OpDelete, "chat:write", 50},
	"chat.startStream":   {(*Server).startStream, fakechat.OpPost, "chat:write", 20},
	"chat.appendStream":  {(*Server).appendStream, fakechat.OpEdit, "chat:write", 100},
	"chat.stopStream":    {(*Server).stopStream, fakechat.OpEdit, "chat:write", 20},

	"conversations.history": {(*Server).history, fakechat.OpRead, "channels:history", 50},
	"conversations.replies": {(*Server).replies, fakechat.OpRead, "channels:history", 50},
	"conversations.info":    {(*Server).channelInfo, fakechat.OpOther, "channels:read", 50},
	"conversations.members": {(*Server).members, fakechat.OpOther, "channels:read", 100},
	"conversations.open":    {(*Server).openDM, fakechat.OpOther, "im:write", 50},
	"users.conversations":   {(*Server).conversations, fakechat.OpOther, "", 20},
	"users.info":            {(*Server).userInfo, fakechat.OpOther, "users:read", 100},
	"users.list":            {(*Server).listUsers, fakechat.OpOther, "users:read", 20},
	"usergroups.list":       {(*Server).listGroups, fakechat.OpOther, "usergroups:read", 20},

	"views.open": {(*Server).openView, fakechat.OpOther, "", 100},

	"files.info":                   {(*Server).fileInfo, fakechat.OpOther, "files:read", 100},
	"files.delete":                 {(*Server).deleteFile, fakechat.OpDelete, "files:write", 50},
	"files.getUploadURLExternal":   {(*Server).beginUpload, fakechat.OpOther, "files:write", 100},
	"files.completeUploadExternal": {(*Server).completeUpload, fakechat.OpPost, "files:write", 100},

	"agents.sessions.setStatus":             {(*Server).setStatus, fakechat.OpOther, "chat:write", 50},
	"assistant.threads.setStatus":           {(*Server).setStatus, fakechat.OpOther, "chat:write", 600},
	"assistant.threads.setSuggestedPrompts": {(*Server).setPrompts, fakechat.OpOther, "assistant:write", 100},
}

// call is a request's arguments, from a query, a form or a JSON body.
type call struct {
	url.Values
	content    content
	badContent failure
}

func readCall(r *http.Request) (*call, error) {
	if err := r.ParseForm(); err != nil {
		return nil, err
	}
	c := &call{Values: r.Form}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") && r.ContentLength != 0 {
		var fields map[string]rawJSON
		if err := json.NewDecoder(r.Body).Decode(&fields); err != nil {
			return nil, err
		}
		delete(fields, "token") // JSON requests must use the header
		for name, value := range fields {
			var text string
			if json.Unmarshal(value, &text) != nil {
				text = string(value)
			}
			c.Set(name, text)
		}
	}
	c.content, c.badContent = readContent(c.Values)
	return c, nil
}

func (c *call) is(flag string) bool    { return c.Get(flag) == "true" || c.Get(flag) == "1" }
func (c *call) isNot(flag string) bool { return c.Get(flag) == "false" || c.Get(flag) == "0" }

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("method")
	c, err := readCall(r)
	if err != nil {
		s.respond(w, name, nil, errArguments)
		return
	}
	token := cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.PostForm.Get("token"))
	m := methods[name]
	s.with(func() { s.calls[name]++ })
	s.faults.Serve(w, r, fakechat.Call{Op: cmp.Or(m.op, fakechat.OpOther), Method: name, Text: c.content.text}, func(w http.ResponseWriter) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if name == "auth.test" {
			granted := slices.DeleteFunc(slices.Clone(allScopes), func(scope string) bool { return !s.quirks.granted(scope) })
			w.Header().Set("X-OAuth-Scopes", strings.Join(granted, ","))
		}
		if failed := s.admit(name, m, token); failed != "" {
			s.respond(w, name, nil, failed)
		} else if wait := s.limits.take(name, m, c.Get("channel")); wait > 0 {
			fail(w, fakechat.Fault{Status: http.StatusTooManyRequests, RetryAfter: wait})
		} else {
			s.execute(w, name, m, c)
		}
	}, fail)
}

func (s *Server) execute(w http.ResponseWriter, name string, m method, c *call) {
	switch {
	case c.badContent != "":
		s.respond(w, name, nil, c.badContent)
	case s.quirks.noMarkdown && c.content.markdown:
		writeJSON(w, object{"ok": false, "error": errBlocks}) // no mistake of the bot's
	case c.content.expanded > maxBlocks:
		writeJSON(w, object{"ok": false, "error": "msg_blocks_too_long"}) // nor is this: Slack does not say how it counts
	case s.quirks.wholeOrganisation && c.Get("team_id") == "" && slices.Contains([]string{"usergroups.list", "users.list", "users.conversations"}, name):
		writeJSON(w, object{"ok": false, "error": "missing_argument"})
	default:
		result, failed := m.serve(s, c)
		s.respond(w, name, result, failed)
	}
}

func (s *Server) admit(name string, m method, token string) failure {
	switch {
	case m.serve == nil, s.quirks.noStreams && strings.HasSuffix(name, "Stream"):
		return "unknown_method"
	case token == "":
		return "not_authed"
	case token != BotToken && token != AppToken:
		return "invalid_auth"
	case (token == AppToken) != (name == "apps.connections.open"):
		return "not_allowed_token_type"
	case !s.quirks.granted(m.scope):
		return "missing_scope"
	}
	return ""
}

func (s *Server) respond(w http.ResponseWriter, name string, result object, failed failure) {
	if slices.Contains(mistakes, failed) {
		s.board.Refuse(name + ": " + string(failed))
	}
	if failed != "" {
		writeJSON(w, object{"ok": false, "error": failed})
		return
	}
	result["ok"] = true
	writeJSON(w, result)
}

func writeJSON(w http.ResponseWriter, body object) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	_, _ = w.Write(encode(body))
}

func fail(w http.ResponseWriter, fault fakechat.Fault) {
	if fault.Code != "" {
		writeJSON(w, object{"ok": false, "error": fault.Code})
		return
	}
	if fault.Status != http.StatusTooManyRequests {
		http.Error(w, http.StatusText(fault.Status), fault.Status)
		return
	}
	w.Header().Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(fault.RetryAfter.Seconds())))))
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(fault.Status)
	_, _ = w.Write([]byte(`{"ok":false,"error":"ratelimited"}`))
}

// limits holds the recent calls under each rate limit.
type limits struct {
	speedup  int // zero while limits are off
	recent   map[string][]time.Time
	exceeded int
}

// EnforceLimits implements fakechat.Platform. Retry-After stays in whole seconds.
func (s *Server) EnforceLimits(speedup int) {
	s.with(func() { s.limits = limits{speedup: speedup, recent: map[string][]time.Time{}} })
}

// RateLimited implements fakechat.Platform.
func (s *Server) RateLimited() (calls int) {
	s.with(func() { calls = s.limits.exceeded })
	return calls
}

// take counts a call, or says how long it has to wait.
func (l *limits) take(name string, m method, channel string) time.Duration {
	allowed, window := m.perMinute, time.Minute
	if name == "chat.postMessage" {
		// One a second in each channel, with short bursts.
		name, allowed, window = name+channel, 10, 10*time.Second
	}
	if l.speedup == 0 || allowed == 0 {
		return 0
	}
	window /= time.Duration(l.speedup)
	recent := slices.DeleteFunc(l.recent[name], func(at time.Time) bool { return time.Since(at) >= window })
	if len(recent) >= allowed {
		l.recent[name] = recent
		l.exceeded++
		return max(1, window-time.Since(recent[0]))
	}
	l.recent[name] = append(recent, time.Now())
	return 0
}
