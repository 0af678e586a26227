package embed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/internal/embed/encoder"
	"github.com/errandbot/errand/internal/embed/unigram"
)

// release is one revision of a model on the hub.
type release struct {
	repository, revision string
	vocabulary, weights  modelFile
	shape                encoder.Shape
}

func (r release) files() []modelFile { return []modelFile{r.vocabulary, r.weights} }

func granite() release {
	return release{
		repository: "ibm-granite/granite-embedding-107m-multilingual",
		revision:   "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
		vocabulary: modelFile{"sentencepiece.bpe.model", 5069051, "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865"},
		weights:    modelFile{"model.safetensors", 214000232, "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283"},
		shape:      encoder.Shape{Vocabulary: 250002, MaxTokens: 512, Layers: 6, Heads: 12, Hidden: 384, Intermediate: 1536},
	}
}

const (
	// method is part of the name. Raise it with any change to how a text becomes a vector.
	method = 1
	// Text past these limits is ignored, which bounds the time that one text takes.
	maxDocumentBytes = 8 << 10
	maxQueryBytes    = 1 << 10
)

// Options say where the local model is, and how much of the machine it may use.
type Options struct {
	// Folder holds the model's files, put there by an admin. If it is set, nothing is downloaded.
	Folder string
	// Cache is the folder to download into. Processes may share it.
	Cache string
	// Hub is HF_ENDPOINT. Empty means https://huggingface.co.
	Hub string
	// Workers is how many texts EmbedDocuments works on at once. Zero means one for each processor.
	Workers int
}

// Local is the built-in model. It reads nothing until it is first used.
type Local struct {
	options Options
	release release

	mu      sync.Mutex
	loading *loading
}

var _ Model = (*Local)(nil)

// loading is one attempt to read the model. The rest is set once done is closed.
type loading struct {
	done      chan struct{}
	tokenizer *unigram.Tokenizer
	encoder   *encoder.Encoder
	err       error
}

// NewLocal touches neither the disk nor the network.
func NewLocal(options Options) *Local { return &Local{options: options, release: granite()} }

// Name is the same whether the model came from the hub or from a folder.
func (l *Local) Name() string { return fmt.Sprintf("%s.%d", l.revisionName(), method) }

func (l *Local) revisionName() string {
	return path.Base(l.release.repository) + "@" + l.release.revision[:7]
}

func (l *Local) folder() string {
	return cmp.Or(l.options.Folder, filepath.Join(l.options.Cache, l.revisionName()))
}

// Check says, without loading the model, why this machine could not use it now:
// ErrNotFetched, or what the admin's folder lacks.
func (l *Local) Check() error {
	for _, file := range l.release.files() {
		if err := file.checkSize(l.folder()); err != nil {
			return l.explain(err)
		}
	}
	return nil
}

func (l *Local) explain(err error) error {
	if l.options.Folder == "" {
		return ErrNotFetched
	}
	r := l.release
	return fmt.Errorf("the embedding model's folder cannot be used: %w; it needs %s and %s from https://huggingface.co/%s/tree/%s",
		err, r.weights.name, r.vocabulary.name, r.repository, r.revision)
}

// Prepare downloads the model, if this machine lacks it, and loads it. Every
// process that searches should call it in the background once there are
// documents. Progress, which may be nil, is told of a download's bytes.
func (l *Local) Prepare(ctx context.Context, progress func(done, total int64)) error {
	_, err := l.load(ctx)
	if errors.Is(err, ErrNotFetched) {
		if err = download(ctx, l.options.Hub, l.release, l.folder(), progress); err == nil {
			_, err = l.load(ctx)
		}
	}
	return err
}

// load waits for the model. Reading goes on if ctx ends first, so that callers
// with short deadlines get it in the end. A failure is not kept.
func (l *Local) load(ctx context.Context) (*loading, error) {
	l.mu.Lock()
	if l.loading == nil {
		l.loading = &loading{done: make(chan struct{})}
		go func(attempt *loading) {
			defer close(attempt.done)
			if attempt.err = l.read(attempt); attempt.err != nil {
				l.forget(attempt)
			}
		}(l.loading)
	}
	attempt := l.loading
	l.mu.Unlock()
	select {
	case <-attempt.done:
		return attempt, attempt.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *Local) forget(attempt *loading) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.loading == attempt {
		l.loading = nil
	}
}

func (l *Local) read(into *loading) error {
	if err := l.Check(); err != nil {
		return err
	}
	if l.options.Folder != "" { // a download was checked as it arrived
		for _, file := range l.release.files() {
			if err := file.checkSum(filepath.Join(l.folder(), file.name)); err != nil {
				return l.explain(err)
			}
		}
	}
	path := filepath.Join(l.folder(), l.release.vocabulary.name)
	vocabulary, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if into.tokenizer, err = unigram.Parse(vocabulary); err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	into.encoder, err = encoder.Open(filepath.Join(l.folder(), l.release.weights.name), l.release.shape)
	return err
}

// EmbedQuery never downloads the model, because someone is waiting.
func (l *Local) EmbedQuery(ctx context.Context, text string) ([]float32, error) {
	model, err := l.load(ctx)
	if err != nil {
		return nil, err
	}
	tokens := model.tokenizer.Tokens(text[:min(len(text), maxQueryBytes)])
	// A word in an unknown script is two tokens: a space, and Unknown.
	unknown := len(slices.DeleteFunc(slices.Clone(tokens), func(token int32) bool { return token != unigram.Unknown }))
	if 5*unknown >= 2*len(tokens) {
		return nil, ErrNotUnderstood
	}
	return l.embed(ctx, model, tokens)
}

// EmbedDocuments downloads the model if need be. A passage takes some 70 ms of
// one processor, so give it a few dozen at a time to show progress.
func (l *Local) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	if err := l.Prepare(ctx, nil); err != nil {
		return nil, err
	}
	model, err := l.load(ctx)
	if err != nil {
		return nil, err
	}
	vectors := make([][]float32, len(texts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(l.options.Workers, runtime.GOMAXPROCS(0)))
	for i, text := range texts {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				vectors[i], err = l.embed(ctx, model, model.tokenizer.Tokens(text[:min(len(text), maxDocumentBytes)]))
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return vectors, nil
}

// embed takes a text that is too long for the model in equal parts, and gives
// their mean. A passage of Chinese has twice the tokens of one in English.
func (l *Local) embed(ctx context.Context, model *loading, tokens []int32) ([]float32, error) {
	room := l.release.shape.MaxTokens - 2
	parts := max(1, (len(tokens)+room-1)/room)
	vector := make([]float32, l.release.shape.Hidden)
	for i := range parts {
		part := tokens[i*len(tokens)/parts : (i+1)*len(tokens)/parts]
		state, err := model.encoder.Encode(ctx, slices.Concat([]int32{unigram.Start}, part, []int32{unigram.End}))
		if errors.Is(err, encoder.ErrFileChanged) {
			l.forget(model)
		}
		if err != nil {
			return nil, err
		}
		for j, x := range state {
			vector[j] += x
		}
	}
	if !Normalize(vector) {
		return nil, fmt.Errorf("the embedding model in %s is damaged; delete it", l.folder())
	}
	return vector, nil
}
