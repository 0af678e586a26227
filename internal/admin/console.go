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

	"golang.org/x/sync/singleflight"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/accounts"
	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/health"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/docs"
)

const (
	pageSize = 50
	// maxQuery bounds a URL, and maxForm a form without files.
	maxQuery, maxForm = 8 << 10, 256 << 10
)

//go:embed static templates
var files embed.FS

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
	// OIDC is nil unless admins can sign in through an identity provider.
	OIDC *OIDC
	// Model is the default one, or empty if none is connected.
	Model string
	// CheckModel says why a channel cannot be given a model, if so.
	CheckModel func(name string) error
	Library    *docs.Library
	Redactor   redact.Redactor
	// Life ends the work that outlasts its request.
	Life     context.Context
	Health   *health.Monitor
	Accounts *accounts.Keeper
}

// Console serves everything under /admin/.
type Console struct {
	store   *store.Store
	log     *audit.Log
	options Options
	logger  *slog.Logger
	views   func() views
	routes  http.Handler
	// syncing has the sources that are being read on request.
	syncing singleflight.Group
}

// New makes a console. It does no work until the first request.
func New(st *store.Store, log *audit.Log, options Options, logger *slog.Logger) *Console {
	options.Location = cmp.Or(options.Location, time.UTC)
	options.PublicURL = strings.TrimSuffix(options.PublicURL, "/")
	c := &Console{store: st, log: log, options: options, logger: logger, views: lazyViews(options.Location)}

	protection := http.NewCrossOriginProtection()
	if public, err := url.Parse(options.PublicURL); err == nil && public.Host != "" {
		// Behind a proxy that rewrites Host, the console's own forms would look foreign.
		if err := protection.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
			logger.Warn("the console's public URL is not an origin", "error", err)
		}
	}
	c.routes = protection.Handler(c.mux())
	return c
}

// mux has a POST for all that changes or exports something, since only those are refused to other sites.
func (c *Console) mux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /admin/static/{name}", serveStatic)
	mux.Handle("GET /admin/sign-in", c.open(c.signInPage))
	mux.Handle("POST /admin/sign-in", c.open(c.signIn))
	if c.options.OIDC != nil {
		mux.Handle("GET "+oidcStartPath, c.open(c.startOIDC))
		mux.Handle("GET "+oidcCallbackPath, c.open(c.finishOIDC))
	}
	for pattern, handle := range map[string]func(*visit) error{
		"POST /admin/sign-out": c.signOut,
		"POST /admin/direct":   c.switchDirect,
		"GET /admin/{$}":       c.overview,

		"GET /admin/turns":             c.turns,
		"GET /admin/turns/{id}":        c.trace,
		"GET /admin/turns/{id}/thread": c.thread,
		"GET /admin/feedback":          c.feedback,
		"POST /admin/feedback/{id}":    c.markComplaint,
		"GET /admin/help":              c.help,
		"GET /admin/calls":             c.calls,
		"POST /admin/export":           c.exportCalls,
		"GET /admin/events":            c.events,

		"GET /admin/spend":         c.spend,
		"POST /admin/spend/export": c.exportSpending,
		"GET /admin/health":        c.health,
		"POST /admin/health":       c.checkHealth,

		"GET /admin/documents":                    c.documents,
		"POST /admin/documents":                   c.upload,
		"GET /admin/documents/{id}":               c.document,
		"POST /admin/documents/{id}":              c.removeDocument,
		"GET /admin/documents/search":             c.trial,
		"GET /admin/documents/collection":         c.collection,
		"POST /admin/documents/collection":        c.saveCollection,
		"POST /admin/documents/collection/remove": c.removeCollection,
		"POST /admin/sources/{name}":              c.syncSource,

		"GET /admin/channels":          c.channels,
		"GET /admin/channels/{place}":  c.channel,
		"POST /admin/channels/{place}": c.saveChannel,
		"GET /admin/schedules":         c.schedules,
		"POST /admin/schedules/{id}":   c.changeSchedule,
		"GET /admin/notes":             c.notes,
		"POST /admin/notes/{id}":       c.deleteNote,
		"GET /admin/accounts":          c.accounts,
		"POST /admin/accounts":         c.revokeAccount,
		"GET /admin/sessions":          c.sessions,
		"POST /admin/sessions":         c.revokeSession,

		"/admin/": func(*visit) error { return errNoPage },
	} {
		mux.Handle(pattern, c.private(handle))
	}
	return mux
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if len(r.URL.RawQuery) > maxQuery {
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

type errorView struct{ Message, Back string }

// open serves anyone, and turns a handler's error into a page.
func (c *Console) open(handle func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, w: w}
		err := v.readForm()
		if err == nil {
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
		title := http.StatusText(refused.status)
		if !ok && store.Transient(err) {
			v.session, title, refused = nil, "The database is out of reach", errNoDatabase
		}
		if err := c.render(v, refused.status, "error", title, errorView{refused.message, v.next()}); err != nil {
			c.logger.Error("the console failed", "route", r.Pattern, "error", err)
		}
	})
}

// Anyone may see this, so it names no host.
var errNoDatabase = refusal{http.StatusServiceUnavailable, "The bot can answer nothing until it is back, and then catches up by itself. " +
	"Check that Postgres is running, has free disk, and can be reached at DATABASE_URL. The bot's log has the cause."}

func (c *Console) now() time.Time { return time.Now().In(c.options.Location) }
