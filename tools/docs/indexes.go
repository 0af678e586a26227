package docs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/docs/internal/index"
	"github.com/errandbot/errand/tools/docs/internal/passage"
)

// indexes gives each shard's index: from memory, from the database or, if that one is
// out of date, built anew. So whoever changes a shard need not live to index it.
type indexes struct {
	db *store.Store
	// model names the vectors to use. It is empty if there is no model.
	model string

	loads singleflight.Group
	mu    sync.Mutex
	kept  map[store.Shard]*index.Index
}

func (x *indexes) builtWith() string { return index.Format + " " + x.model }

// list returns the collections and their shards, and forgets the indexes that are no longer current.
func (x *indexes) list(ctx context.Context) ([]store.Collection, []store.Shard, error) {
	collections, shards, err := x.db.Shards(ctx, x.builtWith())
	if err != nil {
		return nil, nil, err
	}
	current := map[store.Shard]bool{}
	for _, shard := range shards {
		current[shard] = true
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	maps.DeleteFunc(x.kept, func(shard store.Shard, _ *index.Index) bool { return !current[shard] })
	return collections, shards, nil
}

// shardsAtOnce is how many indexes are loaded or built together. Each takes a connection.
func shardsAtOnce() int { return min(runtime.GOMAXPROCS(0), 4) }

// open returns the indexes of shards, and keeps them in memory.
func (x *indexes) open(ctx context.Context, shards []store.Shard) (index.Set, error) {
	opened := make([]*index.Index, len(shards))
	x.mu.Lock()
	for i, shard := range shards {
		opened[i] = x.kept[shard]
	}
	x.mu.Unlock()

	var group errgroup.Group
	group.SetLimit(shardsAtOnce())
	for i, shard := range shards {
		if opened[i] == nil {
			group.Go(func() (err error) {
				opened[i], err = x.share(ctx, shard)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return index.Set{}, err
	}
	return index.NewSet(opened), nil
}

// share loads an index once for all the searches that want it. The work goes on if one of them gives up.
func (x *indexes) share(ctx context.Context, shard store.Shard) (*index.Index, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case result := <-x.loads.DoChan(fmt.Sprint(shard), func() (any, error) { return x.load(context.WithoutCancel(ctx), shard) }):
		return result.Val.(*index.Index), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (x *indexes) load(ctx context.Context, shard store.Shard) (loaded *index.Index, err error) {
	var data []byte
	if shard.Indexed {
		data, err = x.db.ShardIndex(ctx, shard.ID, x.builtWith())
	}
	if !shard.Indexed || errors.Is(err, store.ErrNotFound) {
		return x.build(ctx, shard)
	}
	if err == nil {
		loaded, err = index.Decode(data)
	}
	if err != nil {
		return nil, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.kept == nil {
		x.kept = map[store.Shard]*index.Index{}
	}
	x.kept[shard] = loaded
	return loaded, nil
}

// build indexes a shard, and stores the index.
func (x *indexes) build(ctx context.Context, shard store.Shard) (*index.Index, error) {
	stored, err := x.db.ShardPassages(ctx, shard.ID, x.model)
	if err != nil {
		return nil, err
	}
	passages := make([]index.Passage, len(stored))
	for i, p := range stored {
		title, text := passage.Searchable(p.Name, p.Passage)
		passages[i] = index.Passage{Document: p.Document, Position: p.Position, Title: title, Text: text, InTable: passage.InTable(p.Name, text), Vector: p.Vector}
	}
	built, err := index.Build(ctx, x.db, passages)
	if err != nil {
		return nil, err
	}
	data, err := built.Encode()
	if err != nil {
		return nil, err
	}
	shard.Embedded = len(built.Sketches.Passages)
	return built, x.db.Do(ctx, store.SaveShardIndex(shard, x.builtWith(), data))
}

// update builds the indexes that are out of date, so that no search has to.
func (x *indexes) update(ctx context.Context) error {
	_, shards, err := x.list(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(shardsAtOnce())
	for _, shard := range shards {
		if !shard.Indexed {
			group.Go(func() error {
				_, err := x.build(ctx, shard)
				return err
			})
		}
	}
	return group.Wait()
}
