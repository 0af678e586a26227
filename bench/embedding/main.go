// Command embedding measures the built-in embedding model's speed and memory.
// compare.py, beside it, measures how well it and other models search.
//
//	go run ./bench/embedding [-cache FOLDER] [TEXT_FILE]
//
// It downloads the model if the folder lacks it. With no file, it does only that.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tmc/langchaingo/textsplitter"

	"github.com/errandbot/errand/internal/embed"
)

func main() {
	cache := flag.String("cache", os.TempDir(), "the folder to keep the model in")
	words := flag.Int("words", 250_000, "how many words to embed; the file is repeated as needed")
	flag.Parse()
	if err := run(context.Background(), embed.Options{Cache: *cache, Hub: os.Getenv("HF_ENDPOINT")}, flag.Arg(0), *words); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, options embed.Options, file string, words int) error {
	model := embed.NewLocal(options)
	if err := measure("load", func() error { return model.Prepare(ctx, nil) }); err != nil || file == "" {
		return err
	}
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	fmt.Printf("heap: %.1f MB\n", float64(memory.HeapAlloc)/1e6)

	for _, query := range []string{"How many holidays do I get?", "Can I carry over the days that I did not use last year if I changed teams in the meantime?"} {
		times, before := make([]time.Duration, 101), processorTime()
		for i := range times {
			start := time.Now()
			if _, err := model.EmbedQuery(ctx, query); err != nil {
				return err
			}
			times[i] = time.Since(start)
		}
		slices.Sort(times)
		fmt.Printf("query of %d words: median %v, p95 %v, %v of CPU\n", len(strings.Fields(query)), times[50], times[95], (processorTime()-before)/101)
	}

	passages, err := handbook(file, words)
	if err != nil {
		return err
	}
	return measure(fmt.Sprintf("%d words in %d passages", words, len(passages)), func() error {
		_, err := model.EmbedDocuments(ctx, passages)
		return err
	})
}

func handbook(file string, length int) ([]string, error) {
	text, err := os.ReadFile(file)
	words := strings.Fields(string(text))
	if len(words) == 0 {
		return nil, fmt.Errorf("no words in %s (%w)", file, err)
	}
	words = slices.Repeat(words, length/len(words)+1)[:length]
	return textsplitter.NewRecursiveCharacter(textsplitter.WithChunkSize(1200), textsplitter.WithChunkOverlap(150)).SplitText(strings.Join(words, " "))
}

func measure(name string, work func() error) error {
	start, before := time.Now(), processorTime()
	if err := work(); err != nil {
		return err
	}
	fmt.Printf("%s: %.2f s, %.2f s of CPU\n", name, time.Since(start).Seconds(), (processorTime() - before).Seconds())
	return nil
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for wrong arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
