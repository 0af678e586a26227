// Package admin is the web console: pages rendered on the server, with no
// scripts and nothing loaded from elsewhere.
package admin

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
)

const (
	pageSize = 50
	// maxInput bounds a URL, and a form.
	maxInput = 8 << 10
)

//go:embed static templates
var files embed.FS

// Connection is the state of a link to a chat platform, as this process sees it.
type Connection struct {
	Name string
	Up   bool
	// Detail says what is wrong, if anything.
	Detail string
}

// Options configure a Console.
type Options struct {
	// Token signs an admin in, and keys every link and session: replicas must
	// share it, and changing it signs everyone out. Without one nobody gets in.
	Token string
	// PublicURL is the origin at which admins reach the console.
	PublicURL string
	// Location is the zone in which times are shown. The default is UTC.
	Location *time.Location
	// Policy names the admins, and Services say who those people are now.
	Policy   *policy.Policy
	Services []chat.Service
	// Health may be nil.
	Health func() []Connection
}

// Console serves everything under /admin/.
type Console struct {
	store   *store.Store
	log     *audit.Log
	options Options
	logger  *slog.Logger
	views   func() views
	routes  http.Handler
}

// New makes a console. It does no work until the first request.
func New(st *store.Store, log *audit.Log, options Options, logger *slog.Logger) *Console {
	options.Location = cmp.Or(options.Location, time.UTC)
	options.Policy = cmp.Or(options.Policy, &policy.Policy{})
	options.PublicURL = strings.TrimSuffix(options.PublicURL, "/")
	c := &Console{store: st, log: log, options: options, logger: logger, views: lazyViews(options.Location)}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /admin/static/{name}", serveStatic)
	mux.Handle("GET /admin/sign-in", c.open(c.signInPage))
	mux.Handle("POST /admin/sign-in", c.open(c.signIn))
	mux.Handle("POST /admin/sign-out", c.private(c.signOut))
	mux.Handle("POST /admin/direct", c.private(c.switchDirect))
	mux.Handle("GET /admin/{$}", c.private(c.overview))
	mux.Handle("GET /admin/calls", c.private(c.calls))
	mux.Handle("POST /admin/export", c.private(c.export))
	mux.Handle("GET /admin/turns", c.private(c.turns))
	mux.Handle("GET /admin/turns/{id}", c.private(c.trace))
	mux.Handle("GET /admin/events", c.private(c.events))
	mux.Handle("/admin/", c.private(func(*visit) error { return errNoPage }))

	protection := http.NewCrossOriginProtection()
	if public, err := url.Parse(options.PublicURL); err == nil && public.Host != "" {
		// Behind a proxy that rewrites Host, the console's own forms would look foreign.
		if err := protection.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
			logger.Warn("the console's public URL is not an origin", "error", err)
		}
	}
	c.routes = http.MaxBytesHandler(protection.Handler(mux), maxInput)
	return c
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if len(r.URL.RawQuery) > maxInput {
		http.Error(w, "The address is too long.", http.StatusRequestURITooLong)
		return
	}
	c.routes.ServeHTTP(w, r)
}

// Pages link to these with a hash of their content, so they can be cached for good.
func serveStatic(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	http.ServeFileFS(w, r, files, "static/"+r.PathValue("name"))
}

// open serves anyone, and turns a handler's error into a page.
func (c *Console) open(handle func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, w: w}
		var err error = refusal{http.StatusBadRequest, "The request is malformed or too large."}
		if r.ParseForm() == nil {
			err = handle(v)
		}
		if err == nil || r.Context().Err() != nil {
			return
		}
		refused, ok := errors.AsType[refusal](err)
		if !ok {
			c.logger.Error("the console failed", "route", r.Pattern, "error", err)
			refused = refusal{http.StatusInternalServerError, "The page could not be made. The cause is in the bot's log."}
		}
		if err := c.render(v, refused.status, "error", http.StatusText(refused.status), refused.message); err != nil {
			c.logger.Error("the console failed", "route", r.Pattern, "error", err)
		}
	})
}

// record adds an event in the name of the visit's admin.
func (c *Console) record(v *visit, event store.Event) error {
	event.Actor = v.actor()
	return c.log.Record(v.Context(), event)
}

// commit makes a change together with its event, or neither.
func (c *Console) commit(ctx context.Context, event store.Event, change func(tx *store.Store) error) error {
	return c.store.InTx(ctx, func(tx *store.Store) error {
		if err := change(tx); err != nil {
			return err
		}
		return c.log.In(tx).Record(ctx, event)
	})
}

func (c *Console) now() time.Time { return time.Now().In(c.options.Location) }
