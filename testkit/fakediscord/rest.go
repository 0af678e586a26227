package fakediscord

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

const maxRequest = 25 << 20

// route is an endpoint. Its pattern is the fakechat.Call's Method, and its
// handler runs with the server locked.
type route struct {
	pattern string
	op      fakechat.Op
	handle  func(*request) *response
}

func (rt route) byInteraction() bool { return strings.Contains(rt.pattern, "{token}") }

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for _, rt := range []route{
		{"GET /gateway", fakechat.OpOther, s.getGateway},
		{"GET /gateway/bot", fakechat.OpOther, s.getGateway},
		{"GET /users/@me", fakechat.OpOther, func(*request) *response { return ok(s.bot) }},
		{"GET /users/@me/guilds", fakechat.OpOther, s.listGuilds},
		{"POST /users/@me/channels", fakechat.OpOther, s.createDM},
		{"GET /applications/@me", fakechat.OpOther, func(*request) *response { return ok(s.application()) }},
		{"POST /applications/{app}/commands", fakechat.OpOther, s.createCommand},
		{"PUT /applications/{app}/commands", fakechat.OpOther, s.replaceCommands},
		{"GET /guilds/{guild}", fakechat.OpOther, s.inGuild(func(_ *request, g *guild) *response { return ok(g) })},
		{"GET /guilds/{guild}/channels", fakechat.OpOther, s.inGuild(s.listChannels)},
		{"GET /guilds/{guild}/members/{user}", fakechat.OpOther, s.inGuild(getMember)},
		{"GET /channels/{channel}", fakechat.OpOther, s.inChannel(func(_ *request, c *channel) *response { return ok(c) })},
		{"PATCH /channels/{channel}", fakechat.OpOther, s.inChannel(s.editThread)},
		{"POST /channels/{channel}/typing", fakechat.OpOther, s.inChannel(s.typing)},
		{"GET /channels/{channel}/thread-members/{user}", fakechat.OpOther, s.inChannel(getThreadMember)},
		{"GET /channels/{channel}/messages", fakechat.OpRead, s.inChannel(s.listMessages)},
		{"POST /channels/{channel}/messages", fakechat.OpPost, s.inChannel(s.createMessage)},
		{"GET /channels/{channel}/messages/{message}", fakechat.OpRead, s.onMessage(s.getMessage)},
		{"PATCH /channels/{channel}/messages/{message}", fakechat.OpEdit, s.onMessage(s.editMessage)},
		{"DELETE /channels/{channel}/messages/{message}", fakechat.OpDelete, s.onMessage(s.deleteMessage)},
		{"POST /channels/{channel}/messages/{message}/threads", fakechat.OpOther, s.onMessage(s.createThread)},
		{"POST /interactions/{interaction}/{token}/callback", fakechat.OpOther, s.callback},
		{"POST /webhooks/{app}/{token}", fakechat.OpPost, s.inInteraction(s.followUp)},
		{"GET /webhooks/{app}/{token}/messages/{message}", fakechat.OpRead, s.onResponse(s.getMessage)},
		{"PATCH /webhooks/{app}/{token}/messages/{message}", fakechat.OpEdit, s.onResponse(s.editMessage)},
		{"DELETE /webhooks/{app}/{token}/messages/{message}", fakechat.OpDelete, s.onResponse(s.deleteMessage)},
	} {
		method, path, _ := strings.Cut(rt.pattern, " ")
		for _, version := range []string{"v9", "v10"} {
			mux.HandleFunc(method+" /api/"+version+path, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, rt) })
		}
	}
	for _, path := range []string{"/gateway", "/gateway/{$}", "/resume", "/resume/{$}"} {
		mux.HandleFunc("GET "+path, s.serveGateway)
	}
	mux.HandleFunc("GET /attachments/{file}/{name}", s.faults.Files(s.serveFile))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.board.Refuse("no such endpoint: " + r.Method + " " + r.URL.Path)
		failure(http.StatusNotFound, 0, "404: Not Found").write(w)
	})
	return mux
}

type request struct {
	*http.Request
	route route
	json  []byte
	files []chat.File
	// draft is the body of a call that posts or edits a message.
	draft draft
}

func (r *request) id(name string) id { return parseID(r.PathValue(name)) }

type response struct {
	status int
	body   []byte
	// mistake is set when a correct bot would never have made the call.
	mistake string
}

func ok(body any) *response { return &response{status: http.StatusOK, body: encode(body)} }

func failure(status, code int, text string) *response {
	return &response{status: status, body: fmt.Appendf(nil, `{"code":%d,"message":%s}`, code, encode(text))}
}

func malformed(code int, text string) *response {
	r := failure(http.StatusBadRequest, code, text)
	r.mistake = text
	return r
}

func invalid(detail string) *response { return malformed(50035, "Invalid Form Body: "+detail) }

var (
	noContent          = &response{status: http.StatusNoContent}
	unauthorized       = failure(http.StatusUnauthorized, 0, "401: Unauthorized")
	missingAccess      = failure(http.StatusForbidden, 50001, "Missing Access")
	missingPermissions = failure(http.StatusForbidden, 50013, "Missing Permissions")
	unknownMessage     = failure(http.StatusNotFound, 10008, "Unknown Message")
	unknownMember      = failure(http.StatusNotFound, 10007, "Unknown Member")
	wrongChannelType   = failure(http.StatusBadRequest, 50024, "Cannot execute action on this channel type")
	tooLarge           = failure(http.StatusRequestEntityTooLarge, 40005, "Request entity too large")
)

func (r *response) write(w http.ResponseWriter) {
	if r.body != nil {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body)
}

func (s *Server) serve(w http.ResponseWriter, raw *http.Request, rt route) {
	r := &request{Request: raw, route: rt}
	respond := func(w http.ResponseWriter, result *response) {
		if result.mistake != "" {
			s.board.Refuse(rt.pattern + ": " + result.mistake)
		}
		result.write(w)
	}
	problem := r.read(w)
	if problem == nil {
		problem = s.limit(w.Header(), raw, rt)
	}
	if problem != nil {
		respond(w, problem)
		return
	}
	call := fakechat.Call{Op: rt.op, Method: rt.pattern}
	if r.draft.Content != nil {
		call.Text = *r.draft.Content
	}
	s.faults.Serve(w, raw, call, func(w http.ResponseWriter) { respond(w, s.run(r)) }, writeFault)
}

func (s *Server) run(r *request) *response {
	defer s.lock()()
	if !r.route.byInteraction() && (s.revoked || r.Header.Get("Authorization") != "Bot "+Token) {
		return unauthorized
	}
	if !strings.HasPrefix(r.UserAgent(), "DiscordBot (") {
		return malformed(0, "the User-Agent is not of the form DiscordBot (url, version)")
	}
	return r.route.handle(r)
}

func writeFault(w http.ResponseWriter, fault fakechat.Fault) {
	if code, err := strconv.Atoi(fault.Code); err == nil {
		failure(cmp.Or(fault.Status, http.StatusBadRequest), code, "Refused").write(w)
		return
	}
	if fault.Status == http.StatusTooManyRequests {
		tooMany(w.Header(), fault.RetryAfter, false).write(w)
		return
	}
	http.Error(w, http.StatusText(fault.Status), fault.Status) // Discord's proxy does not speak JSON
}

func (r *request) read(w http.ResponseWriter) *response {
	r.Body = http.MaxBytesReader(w, r.Body, maxRequest)
	var err error
	switch mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case mediaType == "multipart/form-data":
		err = r.readForm()
	case mediaType == "application/json":
		r.json, err = io.ReadAll(r.Body)
	case r.ContentLength != 0:
		return invalid("the body is neither JSON nor a form")
	}
	if _, oversized := errors.AsType[*http.MaxBytesError](err); oversized {
		return tooLarge
	}
	if err != nil { // also when the bot dies in mid-request, so no mistake
		return failure(http.StatusBadRequest, 50035, err.Error())
	}
	if r.route.op == fakechat.OpPost || r.route.op == fakechat.OpEdit {
		return r.decode(&r.draft)
	}
	return nil
}

func (r *request) readForm() error {
	form, err := r.MultipartReader()
	if err != nil {
		return err
	}
	for {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		data, err := io.ReadAll(part)
		if err != nil {
			return err
		}
		switch part.FormName() {
		case "payload_json":
			r.json = data
		case "files[" + strconv.Itoa(len(r.files)) + "]":
			r.files = append(r.files, chat.File{Name: part.FileName(), MediaType: part.Header.Get("Content-Type"), Data: data})
		default:
			return fmt.Errorf("unexpected form field %q", part.FormName())
		}
	}
}

func (r *request) decode(into any) *response {
	if err := json.Unmarshal(r.json, into); err != nil {
		return malformed(50109, "The request body contains invalid JSON: "+err.Error())
	}
	return nil
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		s.board.Refuse("the bot's token was sent to the file host")
	}
	s.mu.Lock()
	file, signInPage := s.files[parseID(r.PathValue("file"))], s.signInPage
	signed := r.URL.Query().Get("hm") == strconv.Itoa(s.signature)
	s.mu.Unlock()
	switch {
	case signInPage:
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, "<!DOCTYPE html><title>Sign in</title><form>Sign in to continue</form>")
	case file == nil, !signed:
		http.Error(w, "This content is no longer available.", http.StatusNotFound)
	default:
		w.Header().Set("Content-Type", file.ContentType)
		_, _ = w.Write(file.data)
	}
}
