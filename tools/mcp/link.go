package mcp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/tools"
)

const (
	// Long, because npx and uvx may first download the server.
	connectTimeout = time.Minute
	// Listing again finds changes that were not announced, and servers that died quietly.
	relistInterval = time.Minute
	minRetryDelay  = 100 * time.Millisecond
	maxRetryDelay  = 30 * time.Second
	maxListedTools = 1000
)

// link is the lasting tie to one server, through any number of sessions.
type link struct {
	server Server
	logger *slog.Logger
	// life ends when the client is closed, and running is what Close waits for.
	life    context.Context
	running *sync.WaitGroup
	state   atomic.Pointer[state]
}

// state never changes once published. With a session the server is up, with an
// error it is down, and with neither it is being connected to.
type state struct {
	session *session
	err     error
	catalog
	// replaced is closed when there is a newer state.
	replaced chan struct{}
}

type session struct {
	*sdk.ClientSession
	// alive ends with the session, and drop ends it.
	alive context.Context
	drop  context.CancelCauseFunc
}

func newLink(life context.Context, server Server, logger *slog.Logger, running *sync.WaitGroup) *link {
	l := &link{server: server, logger: logger, life: life, running: running}
	l.state.Store(&state{replaced: make(chan struct{})})
	return l
}

func (l *link) publish(next state) {
	next.replaced = make(chan struct{})
	close(l.state.Swap(&next).replaced)
}

// settled waits until the server is down, or up with a session other than
// stale. If ctx ends first, it returns a state that is neither.
func (l *link) settled(ctx context.Context, stale *session) *state {
	for {
		current := l.state.Load()
		if current.err != nil || current.session != nil && current.session != stale {
			return current
		}
		select {
		case <-current.replaced:
		case <-ctx.Done():
			return &state{}
		}
	}
}

// keep connects again and again until the client is closed.
func (l *link) keep() {
	defer l.publish(state{err: errors.New("the connection was closed")})
	if err := l.server.Validate(); err != nil {
		l.down(err)
		<-l.life.Done()
		return
	}
	for delay := minRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		started := time.Now()
		err := l.serve()
		if l.life.Err() != nil {
			return
		}
		if last := l.state.Load(); last.session == nil {
			l.down(err)
		} else {
			// The tools stay on offer until connecting fails: most sessions end for no lasting reason.
			l.publish(state{catalog: last.catalog})
			l.logger.Info("MCP session ended; connecting again", "error", err)
			if time.Since(started) > maxRetryDelay {
				delay = minRetryDelay
			}
		}
		if clock.Sleep(l.life, delay) != nil {
			return
		}
	}
}

func (l *link) down(err error) {
	if l.state.Load().err == nil {
		l.logger.Warn("MCP server is down; its tools are not offered", "error", err)
	}
	l.publish(state{err: err})
}

// serve runs one session, and returns why it ended or could not begin.
func (l *link) serve() error {
	changed := make(chan struct{}, 1)
	session, err := l.connect(func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return err
	}
	defer session.drop(nil)
	for {
		listed, err := session.list()
		if err != nil {
			return fmt.Errorf("listing its tools: %w", plain(err))
		}
		catalog := l.catalogOf(listed)
		if last := l.state.Load(); last.session == nil || !slices.Equal(last.problems, catalog.problems) {
			l.logger.Info("MCP server is up", "tools", len(catalog.tools), "problems", catalog.problems)
		}
		l.publish(state{session: session, catalog: catalog})
		select {
		case <-changed:
		case <-time.After(relistInterval):
		case <-session.alive.Done():
			return context.Cause(session.alive)
		}
	}
}

func (l *link) connect(onChange func()) (*session, error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "errand", Version: "1"}, &sdk.ClientOptions{
		// A server gets no roots, no model and no way to question the user.
		Capabilities:           &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { onChange() },
	})
	ctx, cancel := context.WithTimeout(l.life, connectTimeout)
	defer cancel()
	stderr := &tail{}
	connected, err := client.Connect(ctx, l.server.transport(stderr), nil)
	if err != nil {
		if words := stderr.String(); words != "" {
			return nil, fmt.Errorf("%w; it printed: %s", plain(err), words)
		}
		return nil, plain(err)
	}
	s := &session{ClientSession: connected}
	s.alive, s.drop = context.WithCancelCause(l.life)
	l.running.Go(func() { s.drop(plain(s.Wait())) })
	l.running.Go(func() {
		<-s.alive.Done()
		_ = s.Close() // waits for the calls in flight; Wait has told of any failure
	})
	return s, nil
}

func (s *session) list() ([]*sdk.Tool, error) {
	ctx, cancel := context.WithTimeout(s.alive, tools.DefaultTimeout)
	defer cancel()
	var listed []*sdk.Tool
	for tool, err := range s.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		if listed = append(listed, tool); len(listed) > maxListedTools {
			return nil, fmt.Errorf("it has more than %d", maxListedTools)
		}
	}
	return listed, nil
}
