package docs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/docs/internal/index"
	"github.com/errandbot/errand/tools/docs/internal/passage"
)

const (
	// embedBatch passages are embedded and committed together.
	embedBatch = 32
	// While a shard is being embedded, its index takes in the new vectors this often.
	indexEvery = 20 * time.Second
	// retryEvery spares a provider or a hub that fails.
	retryEvery = 5 * time.Minute
	// embedProblem is the setting that says why embedding last stopped.
	embedProblem = "documents: embedding problem"
)

// EmbedProgress has functions, either of which may be nil, to be told of the model's bytes and of passages.
type EmbedProgress struct {
	Download func(done, total int64)
	Passages func(done, total int)
}

// Embed gives a vector to each passage that lacks one of the present model's.
// It commits as it goes, so the next call continues after an interruption.
func (l *Library) Embed(ctx context.Context, progress EmbedProgress) error {
	l.embedding.Lock()
	defer l.embedding.Unlock()
	return l.embed(ctx, progress)
}

// CatchUp does what may be left to do after an upgrade, a crash, a change of model or an
// addition: it decides audiences, builds indexes and embeds. With nothing to do, it is cheap.
func (l *Library) CatchUp(ctx context.Context) error {
	collections, err := l.db.Collections(ctx)
	if err != nil || len(collections) == 0 {
		return err
	}
	if slices.ContainsFunc(collections, isUndecided) {
		err = l.decideAudiences(ctx)
	}
	if err = errors.Join(err, l.indexes.update(ctx)); !l.embedding.TryLock() {
		return err
	}
	defer l.embedding.Unlock()
	if time.Since(l.failedAt) < retryEvery {
		return err
	}
	return errors.Join(err, l.embed(ctx, EmbedProgress{}))
}

func (l *Library) embed(ctx context.Context, progress EmbedProgress) error {
	if err := l.indexes.update(ctx); err != nil || l.options.Model == nil {
		return err
	}
	_, shards, err := l.indexes.list(ctx)
	shards = slices.DeleteFunc(shards, func(s store.Shard) bool { return s.Embedded == s.Passages })
	if err != nil || len(shards) == 0 {
		return err
	}
	done, total := 0, 0
	for _, shard := range shards {
		total += shard.Passages - shard.Embedded
	}
	advance := func(passages int) {
		if done = min(done+passages, total); progress.Passages != nil {
			progress.Passages(done, total)
		}
	}
	err = l.prepare(ctx, progress.Download)
	for i := 0; i < len(shards) && err == nil; i++ {
		err = l.embedShard(ctx, shards[i], advance)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	problem := ""
	if err != nil {
		problem, l.failedAt = l.options.Redactor.String(err.Error()), time.Now()
	}
	return errors.Join(err, l.db.Do(ctx, store.SaveSetting(embedProblem, problem)))
}

func (l *Library) embedShard(ctx context.Context, shard store.Shard, advance func(passages int)) error {
	passages, err := l.db.ShardPassages(ctx, shard.ID, l.indexes.model)
	if err != nil {
		return err
	}
	passages = slices.DeleteFunc(passages, func(p store.ShardPassage) bool { return p.Vector != nil })
	advance(max(shard.Passages-shard.Embedded-len(passages), 0)) // embedded before an interruption, but not yet indexed
	indexed := time.Now()
	for batch := range slices.Chunk(passages, embedBatch) {
		if err := l.embedPassages(ctx, shard.Collection, batch); err != nil {
			return err
		}
		if advance(len(batch)); time.Since(indexed) > indexEvery {
			if _, err := l.indexes.build(ctx, shard); err != nil {
				return err
			}
			indexed = time.Now()
		}
	}
	_, err = l.indexes.build(ctx, shard)
	return err
}

func (l *Library) embedPassages(ctx context.Context, collection int32, passages []store.ShardPassage) error {
	ids, texts := make([]store.PassageID, len(passages)), make([]string, len(passages))
	for i, p := range passages {
		title, text := passage.Searchable(p.Name, p.Passage)
		ids[i], texts[i] = p.PassageID, title+"\n"+text
	}
	vectors, err := l.options.Model.EmbedDocuments(ctx, texts)
	if err != nil {
		return err
	}
	if len(vectors) != len(texts) {
		return fmt.Errorf("%s gave %d vectors for %d texts", l.indexes.model, len(vectors), len(texts))
	}
	packed := make([][]byte, len(vectors))
	for i, vector := range vectors {
		packed[i] = index.Pack(vector)
	}
	return l.db.Do(ctx, store.SaveVectors(collection, l.indexes.model, ids, packed)...)
}

// localModel is a model that each machine must fetch and load for itself.
type localModel interface {
	Check() error
	Prepare(ctx context.Context, progress func(done, total int64)) error
}

// prepare downloads and loads the model, if it is one that runs here.
func (l *Library) prepare(ctx context.Context, progress func(done, total int64)) error {
	if local, ok := l.options.Model.(localModel); ok {
		return local.Prepare(ctx, progress)
	}
	return nil
}

// KeepReady is for each process that serves, until ctx ends. It loads what the first search
// would wait for, and fetches the model when another machine has embedded documents with it.
func (l *Library) KeepReady(ctx context.Context) {
	for {
		if err := l.load(ctx); err != nil && ctx.Err() == nil {
			l.options.Logger.Warn("documents may be searched only by their words", "error", err)
			_ = clock.Sleep(ctx, retryEvery) // an ended context is seen below
		}
		select {
		case <-l.lacksModel:
		case <-ctx.Done():
			return
		}
	}
}

func (l *Library) load(ctx context.Context) error {
	collections, shards, err := l.indexes.list(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(collections, isUndecided) {
		_ = l.decideAudiences(ctx) // CatchUp tries again, and reports a failure
	}
	set, err := l.indexes.open(ctx, shards)
	if err != nil || !set.HasVectors() {
		return err
	}
	return l.prepare(ctx, nil)
}

// WordsOnly says why some or all of these collections can be searched only by their words, or returns "".
func (l *Library) WordsOnly(ctx context.Context, collections []Collection) (string, error) {
	passages := 0
	for _, c := range collections {
		passages += c.Passages
	}
	if passages == 0 {
		return "", nil
	}
	if l.options.Model == nil {
		return "search by meaning is turned off", nil
	}
	_, shards, err := l.indexes.list(ctx)
	if err != nil {
		return "", err
	}
	var unfinished []int64
	for _, shard := range shards {
		if (!shard.Indexed || shard.Embedded < shard.Passages) && slices.ContainsFunc(collections, func(c Collection) bool { return c.ID == shard.Collection }) {
			unfinished = append(unfinished, shard.ID)
		}
	}
	// An index knows nothing of the vectors that came after it, as they do before a crash.
	missing, err := l.db.Unembedded(ctx, unfinished, l.indexes.model)
	switch local, isLocal := l.options.Model.(localModel); {
	case err != nil:
		return "", err
	case missing > 0:
		why := fmt.Sprintf("%d of %d passages are not yet embedded with %s", missing, passages, l.indexes.model)
		problem, err := l.db.Setting(ctx, embedProblem)
		if problem != "" {
			why += ": " + problem
		}
		return why, err
	case slices.ContainsFunc(collections, func(c Collection) bool { return c.Embedded < c.Passages }):
		return "the newest vectors are not yet in the search index", nil
	case isLocal && local.Check() != nil:
		return local.Check().Error(), nil
	}
	return "", nil
}
