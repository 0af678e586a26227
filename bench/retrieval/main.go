// Command retrieval measures the search of documents, with the built-in model, beside plain stemmed BM25.
//
//	go run ./bench/retrieval quality FOLDER   nDCG@5 on each set in the folder
//	go run ./bench/retrieval speed FOLDER     the time of a search among 100,000 passages
//	go run ./bench/retrieval handbook FOLDER  the time until 500 pages can be searched by meaning
//
// A set is a file in SQuAD's format, named NAME.LANGUAGE.json, as XQuAD's are. Each paragraph's
// first question must find that paragraph. faqs.py makes such files of public FAQs.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/config"
	"github.com/errandbot/errand/internal/embed"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/migrations"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/testkit/pgtest"
)

var (
	cache    = flag.String("cache", filepath.Join(os.TempDir(), "errand-retrieval"), "the folder to keep the model in, and the vectors of the quality run")
	only     = flag.String("sets", "*", "a pattern for the names of the sets to use")
	passages = flag.Int("passages", 100_000, "how many passages the speed run searches")
)

// admin may search every collection that has the default audience.
var admin = chat.Question{}

// bench is what each run works with.
type bench struct {
	db    *store.Store
	model embed.Model
	sets  []set
	// scratch is a folder that is deleted afterwards.
	scratch string
}

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, flag.Arg(0), flag.Args()[min(1, flag.NArg()):])
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, name string, folders []string) (err error) {
	measure := map[string]func(*bench, context.Context) error{"quality": (*bench).quality, "speed": (*bench).speed, "handbook": (*bench).handbook}[name]
	if measure == nil {
		return errors.New("usage: retrieval [flags] quality|speed|handbook FOLDER [FOLDER]")
	}
	b := &bench{}
	if b.sets, err = readSets(folders, *only); err != nil {
		return err
	}
	if b.model, err = openModel(ctx); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "errand-retrieval"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	server, err := pgtest.NewCluster(ctx, pgtest.Fsync)
	if err != nil {
		return err
	}
	defer server.Close()
	if b.db, err = store.Open(ctx, server.URL(), migrations.SpareOlder); err != nil {
		return err
	}
	defer b.db.Close()
	return measure(b, ctx)
}

// openModel returns the built-in model, unless BOT_EMBEDDING_MODEL names a provider's.
func openModel(ctx context.Context) (embed.Model, error) {
	cfg, err := config.Load(os.Environ(), *cache)
	if err != nil {
		return nil, err
	}
	if name := cfg.Knowledge.EmbeddingModel; name != "" {
		return models.NewEmbedder(name, cfg.Models)
	}
	cfg.Knowledge.Local.Cache = *cache
	model := embed.NewLocal(cfg.Knowledge.Local)
	return model, model.Prepare(ctx, nil)
}

// writeFolder writes files into a new folder.
func (b *bench) writeFolder(files map[string]string) (string, error) {
	folder := filepath.Join(b.scratch, "docs")
	if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o700)); err != nil {
		return "", err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	return folder, nil
}
