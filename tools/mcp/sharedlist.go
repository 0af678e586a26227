package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
)

// A server may show each person other tools, so one is dropped only when nobody has been shown it for this many days.
const keepUnseenDays = 7

// sharedList keeps a protected server's tools in Postgres, for every replica and every restart.
// If each person has an account there, it has only the bare tools.
type sharedList struct {
	server Server
	db     *store.Store
	send   caller

	catalog atomic.Pointer[catalog]
	// mu is held while loading, and guards listedAt.
	mu       sync.Mutex
	listedAt time.Time
}

// storedList is the JSON of a row.
type storedList struct {
	listing
	// Server is a digest of the URL, since a name may be given to another server.
	Server string `json:"server"`
	// Seen has the day on which each tool was last listed.
	Seen map[string]time.Time `json:"seen,omitempty"`
}

func (s Server) digest() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s.URL))) }

func (l *sharedList) current() catalog {
	if c := l.catalog.Load(); c != nil {
		return *c
	}
	return catalog{}
}

func (l *sharedList) load(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	row, err := l.db.ToolList(ctx, l.server.Name, l.listedAt)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if stored, ok := l.decode(row); ok {
		l.catalog.Store(new(l.server.catalogOf(stored.listing, l.send)))
	}
	l.listedAt = row.ListedAt
	return nil
}

func (l *sharedList) decode(row store.ToolList) (stored storedList, ok bool) {
	if json.Unmarshal(row.Listing, &stored) != nil || stored.Server != l.server.digest() {
		return storedList{}, false
	}
	return stored, true
}

// save merges a listing with the stored one, and writes only if that changes it.
func (l *sharedList) save(ctx context.Context, listed listing, secrets redact.Redactor) error {
	row, err := l.db.ToolList(ctx, l.server.Name, time.Time{})
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	today := time.Now().UTC().Truncate(24 * time.Hour)
	next := storedList{listing: listed, Server: l.server.digest(), Seen: map[string]time.Time{}}
	for _, tool := range listed.Tools {
		next.Seen[tool.Name] = today
	}
	if old, ok := l.decode(row); ok && l.server.Auth == Person {
		for _, tool := range old.Tools {
			if seen := old.Seen[tool.Name]; next.Seen[tool.Name].IsZero() && seen.AddDate(0, 0, keepUnseenDays).After(today) {
				next.Tools, next.Seen[tool.Name] = append(next.Tools, tool), seen
			}
		}
	}
	slices.SortFunc(next.Tools, func(a, b *sdk.Tool) int { return strings.Compare(a.Name, b.Name) })
	if encoded := redact.JSON(secrets, next); !slices.Equal(encoded, row.Listing) {
		if err := l.db.Do(ctx, store.SaveToolList(l.server.Name, encoded)); err != nil {
			return err
		}
	}
	return l.load(ctx)
}
