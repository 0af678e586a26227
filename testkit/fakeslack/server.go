// Package fakeslack is a strict stand-in for one Slack workspace with one app
// installed: the Web API, Socket Mode and the signed Events API, on loopback.
// It shares no code with the adapter, so that it can judge it.
package fakeslack

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/httpx"
	"github.com/errandbot/errand/testkit/fakechat"
)

// The installation's credentials and identity.
const (
	BotToken      = "xoxb-fake-bot-token"
	AppToken      = "xapp-fake-app-token"
	SigningSecret = "fake-signing-secret"
	TeamID        = "T0HOME"
	BotUser       = "U0ERRAND"

	botID     = "B0ERRAND"
	appID     = "A0ERRAND"
	otherTeam = "T0OTHER"
)

// Server is the fake. Its methods are safe for concurrent use.
type Server struct {
	team   string
	board  fakechat.Board
	faults fakechat.Faults
	http   *httptest.Server
	client *http.Client
	ctx    context.Context // ends with Close
	cancel context.CancelFunc

	mu        sync.Mutex
	serial    int
	lastStamp int64
	users     map[string]*user
	groups    []group
	channels  map[string]*channel
	files     map[string]*file
	hooks     map[string]*hook
	calls     map[string]int
	limits    limits
	quirks    quirks
	delivery  delivery
	modal     *modal
}

var _ fakechat.Platform = (*Server)(nil)

// New starts a workspace that holds only the bot.
func New() *Server { return NewWorkspace(TeamID) }

// NewWorkspace is New with another team ID, for workspaces that share a database.
func NewWorkspace(team string) *Server {
	s := &Server{
		team:     team,
		client:   httpx.Client(),
		users:    map[string]*user{BotUser: {User: fakechat.User{Name: "Errand", Bot: true}, team: team}},
		channels: map[string]*channel{},
		files:    map[string]*file{},
		hooks:    map[string]*hook{},
		calls:    map[string]int{},
		limits:   limits{speedup: 1, recent: map[string][]time.Time{}},
		quirks:   quirks{pingEvery: 5 * time.Second},
		delivery: delivery{
			deadline: 3 * time.Second,
			retries:  []time.Duration{0, time.Minute, 5 * time.Minute},
			unacked:  map[string]*envelope{},
			last:     map[string]chan struct{}{},
		},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", s.serveAPI)
	mux.HandleFunc("GET /link", s.serveSocket)
	mux.HandleFunc("POST /hooks/{id}", s.serveHook)
	mux.HandleFunc("POST /upload/{id}", s.serveUpload)
	mux.HandleFunc("GET /files/{id}", s.faults.Files(s.serveDownload))
	s.http = httptest.NewUnstartedServer(mux)
	s.http.Start() // only now, since the handlers read s.http
	return s
}

// Close cuts every connection and stops the server.
func (s *Server) Close() {
	s.cancel()
	s.DropConnections()
	s.http.CloseClientConnections()
	s.http.Close()
	s.client.CloseIdleConnections()
}

// Name implements fakechat.Platform.
func (s *Server) Name() chat.Platform { return chat.Slack }

// BotID implements fakechat.Platform.
func (s *Server) BotID() chat.UserID { return BotUser }

// APIURL is the base of the Web API, ending in "/api/".
func (s *Server) APIURL() string { return s.http.URL + "/api/" }

// Env selects Socket Mode or, after SendEventsTo, the Events API.
func (s *Server) Env() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	env := []string{"SLACK_API_URL=" + s.APIURL(), "SLACK_BOT_TOKEN=" + BotToken}
	if s.delivery.target != "" {
		return append(env, "SLACK_SIGNING_SECRET="+SigningSecret, "SLACK_EVENTS_LISTEN="+s.delivery.target)
	}
	return append(env, "SLACK_APP_TOKEN="+AppToken)
}

// Board implements fakechat.Platform.
func (s *Server) Board() *fakechat.Board { return &s.board }

// Faults implements fakechat.Platform. Calls to a response URL have the method
// "response_url".
func (s *Server) Faults() *fakechat.Faults { return &s.faults }

// Calls counts the requests for a Web API method, refused ones included.
func (s *Server) Calls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[method]
}

// BotMessages returns the bot's messages everywhere, in no order.
func (s *Server) BotMessages() (found []fakechat.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, channel := range s.channels {
		for _, m := range channel.byStamp {
			if m.seen.FromBot {
				found = append(found, m.seen)
			}
		}
	}
	return found
}

func (s *Server) newID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%08d", prefix, s.serial)
}

// newStamp returns a message timestamp that is later than all before it.
func (s *Server) newStamp() string {
	s.lastStamp = max(s.lastStamp+1, time.Now().UnixMicro())
	return fmt.Sprintf("%d.%06d", s.lastStamp/1e6, s.lastStamp%1e6)
}

// object is a JSON object on its way out.
type object map[string]any
