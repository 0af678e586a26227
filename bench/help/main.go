// Command help posts labelled messages in the help channels of the real program, and counts which reach the model.
//
//	go run ./bench/help internal/helpdesk/testdata/handbook internal/helpdesk/testdata/blind.json
//
// It searches with the built-in embedding model, which it downloads once, or with -words by words alone.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeslack"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/testkit/rig"
)

// perChannel keeps each channel under its limit.
const perChannel = 20

var (
	wordsOnly = flag.Bool("words", false, "search without an embedding model")
	verbose   = flag.Bool("v", false, "list the messages that went the wrong way")
)

type labelled struct{ Text, Label string }

func main() {
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: help [flags] DOCUMENTS MESSAGES.json")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, flag.Arg(0), flag.Arg(1))
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, documents, file string) error {
	var messages []labelled
	data, readErr := os.ReadFile(file)
	documents, absErr := filepath.Abs(documents)
	dir, dirErr := os.MkdirTemp("", "errand-help-")
	defer os.RemoveAll(dir)
	if err := errors.Join(readErr, absErr, dirErr, json.Unmarshal(data, &messages)); err != nil {
		return err
	}
	postgres, err := pgtest.NewCluster(ctx, pgtest.NoFsync)
	if err != nil {
		return err
	}
	defer postgres.Close()
	slack := fakeslack.New()
	defer slack.Close()
	slack.EnforceLimits(0)
	model := fakemodel.New(func(fakemodel.Request) fakemodel.Response { return fakemodel.Response{Text: "NO_ANSWER"} })
	defer model.Close()

	var posts []fakechat.Post
	settings := []byte("channels:\n")
	for some := range slices.Chunk(messages, perChannel) {
		channel := slack.AddChannel(fmt.Sprint("help-", len(posts)))
		settings = fmt.Appendf(settings, "  slack:%s: {answer: questions}\n", channel.Channel)
		for _, m := range some {
			posts = append(posts, fakechat.Post{Place: channel, User: slack.AddUser(fakechat.User{Name: fmt.Sprint("Person ", len(posts))}), Text: m.Text})
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "bot.yaml"), settings, 0o600); err != nil {
		return err
	}
	bot, err := serve(ctx, dir, documents, slices.Concat([]string{"DATABASE_URL=" + postgres.URL()}, slack.Env(), model.Env(), embeddingEnv()))
	if err != nil {
		return err
	}
	defer bot.Kill()
	db, err := pgx.Connect(ctx, postgres.URL())
	if err != nil {
		return err
	}
	defer db.Close(ctx)
	results := make([]result, len(posts))
	for i, post := range posts {
		if results[i], err = await(ctx, db, slack.Say(post)); err != nil {
			return err
		}
	}
	report(messages, results)
	return nil
}

// embeddingEnv passes on where the model is, or can be fetched.
func embeddingEnv() []string {
	if *wordsOnly {
		return nil
	}
	cache, _ := os.UserCacheDir() // without one, it is downloaded each time
	env := []string{"BOT_EMBEDDING_MODEL=", "XDG_CACHE_HOME=" + cache}
	for _, name := range []string{"BOT_EMBEDDING_DIR", "HF_ENDPOINT", "HTTPS_PROXY", "SSL_CERT_FILE"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	return env
}

func serve(ctx context.Context, dir, documents string, env []string) (*rig.Process, error) {
	binary, err := rig.Build(ctx, dir)
	if err != nil {
		return nil, err
	}
	output, err := rig.Command(ctx, dir, env, binary, "docs", "add", documents).CombinedOutput()
	if log.Printf("%s", output); err != nil {
		return nil, err
	}
	bot, err := rig.Start(rig.Command(ctx, dir, env, binary, "serve"))
	if err == nil {
		_, err = bot.WaitReady(ctx)
	}
	return bot, err
}

type result struct {
	reachedModel bool
	reason       string
}

func await(ctx context.Context, db *pgx.Conn, m fakechat.Message) (r result, err error) {
	for err = pgx.ErrNoRows; errors.Is(err, pgx.ErrNoRows) && clock.Sleep(ctx, 10*time.Millisecond) == nil; {
		err = db.QueryRow(ctx, `SELECT counts, reason FROM help_questions JOIN turns ON id = turn_id WHERE message_id = $1 AND state = 'done'`, m.ID).Scan(&r.reachedModel, &r.reason)
	}
	return r, err
}

func report(messages []labelled, results []result) {
	fmt.Println("| Label | Messages | Reach the model |\n|---|---|---|")
	for _, label := range []string{"answerable", "unanswerable", "silence"} {
		var all, reached int
		for i, m := range messages {
			if m.Label != label {
				continue
			}
			if all++; results[i].reachedModel {
				reached++
			}
			if *verbose && results[i].reachedModel != (label == "answerable") {
				log.Printf("%s: %q: %s", label, m.Text, results[i].reason)
			}
		}
		fmt.Printf("| %s | %d | %d |\n", label, all, reached)
	}
}
