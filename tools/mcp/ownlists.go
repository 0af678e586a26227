package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

// ownLists keeps what a server has listed to each person. Its descriptions, schemas and instructions may be about them.
type ownLists struct {
	server Server
	db     *store.Store
	send   caller

	byAccount atomic.Pointer[map[store.Account]lazyTools]
	// mu is held while loading, and guards byDigest.
	mu       sync.Mutex
	byDigest map[string]lazyTools
}

// lazyTools compiles a listing's schemas only once its person asks something.
type lazyTools func() []*tools.Tool

func (l *ownLists) of(account store.Account) []*tools.Tool {
	if all := l.byAccount.Load(); all != nil && (*all)[account] != nil {
		return (*all)[account]()
	}
	return nil
}

func (l *ownLists) load(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	rows, err := l.db.OwnToolLists(ctx, l.server.Name, slices.Collect(maps.Keys(l.byDigest)))
	if err != nil {
		return err
	}
	byDigest, byAccount := map[string]lazyTools{}, map[store.Account]lazyTools{}
	for _, row := range rows {
		if known := l.byDigest[row.Digest]; known != nil {
			byDigest[row.Digest] = known
		} else if row.Listing != nil {
			byDigest[row.Digest] = sync.OnceValue(func() []*tools.Tool { return l.decode(row.Listing) })
		}
	}
	for _, row := range rows {
		byAccount[row.Account] = byDigest[row.Digest]
	}
	l.byDigest = byDigest
	l.byAccount.Store(&byAccount)
	return nil
}

func (l *ownLists) decode(encoded []byte) []*tools.Tool {
	var stored storedList
	if json.Unmarshal(encoded, &stored) != nil || stored.Server != l.server.digest() {
		return nil
	}
	return l.server.catalogOf(stored.listing, l.send).tools
}

func (l *ownLists) save(ctx context.Context, account store.Account, listed listing, secrets redact.Redactor) error {
	listed.Tools = slices.SortedFunc(slices.Values(listed.Tools), func(a, b *sdk.Tool) int { return strings.Compare(a.Name, b.Name) })
	encoded := redact.JSON(secrets, storedList{listing: listed, Server: l.server.digest()})
	if err := l.db.Do(ctx, store.SaveOwnToolList(account, encoded)); err != nil {
		return err
	}
	return l.load(ctx)
}

// bare keeps of a listing what the policy and the audit log need: each tool's name, and whether it only reads.
func (l listing) bare() (names listing) {
	for _, tool := range l.Tools {
		names.Tools = append(names.Tools, &sdk.Tool{
			Name: tool.Name, Description: "Described only to those who have connected their account.", InputSchema: map[string]string{"type": "object"},
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: tool.Annotations != nil && tool.Annotations.ReadOnlyHint},
		})
	}
	return names
}
