package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/errandbot/errand/internal/embed"
	"github.com/errandbot/errand/tools/docs"
)

// english joins the English sets.
func (b *bench) english() (all set, err error) {
	for _, s := range b.sets {
		if s.language == "en" {
			all.questions, all.texts = append(all.questions, s.questions...), append(all.texts, s.texts...)
		}
	}
	if all.texts == nil {
		err = fmt.Errorf("this run needs a set named NAME.en.json")
	}
	return all, err
}

// speed makes its passages of the sets' sentences, at random, and asks the sets' questions.
func (b *bench) speed(ctx context.Context) error {
	s, err := b.english()
	if err != nil {
		return err
	}
	random, sentences := rand.New(rand.NewPCG(1, 2)), strings.SplitAfter(strings.Join(s.texts, " "), ". ")
	files := map[string]string{}
	for i := range *passages {
		text := fmt.Sprintf("Reference r%d.", random.Uint32()) // real libraries have many words that occur once
		for len(text) < 800 {
			text += " " + strings.Join(strings.Fields(sentences[random.IntN(len(sentences))]), " ")
		}
		files[fmt.Sprint(i/50, ".md")] += fmt.Sprintf("# Part %d\n\n%.1100s\n\n", i, text)
	}
	if err := b.add(ctx, fmt.Sprint(*passages, " passages, with random vectors"), randomVectors{b.model, random}, files); err != nil {
		return err
	}

	before := heap()
	library := docs.New(b.db, docs.Options{Model: b.model})
	search := func(question string) error {
		found, err := library.Search(ctx, admin, question)
		if err == nil && !found.ByMeaning {
			err = fmt.Errorf("%q was not searched by meaning", question)
		}
		return err
	}
	if err := timeEach("First search of a process", s.questions[:1], search); err != nil {
		return err
	}
	fmt.Printf("The indexes take %.0f MB of memory.\n", heap()-before)
	questions := s.questions[:min(len(s.questions), 300)]
	if err := timeEach("Search, with embedding the question", questions, search); err != nil {
		return err
	}
	return timeEach("Embedding the question alone", questions, func(question string) error {
		_, err := b.model.EmbedQuery(ctx, question)
		return err
	})
}

// randomVectors spares the hour that the real model would take. A search does the same work whatever the vectors are.
type randomVectors struct {
	embed.Model
	random *rand.Rand
}

func (r randomVectors) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	sample, err := r.EmbedQuery(ctx, "size")
	vectors := make([][]float32, len(texts))
	for i := range vectors {
		for range sample {
			vectors[i] = append(vectors[i], float32(r.random.NormFloat64()))
		}
	}
	return vectors, err
}

// handbook adds 500 pages of 500 words, taken in turn from the sets' texts.
func (b *bench) handbook(ctx context.Context) error {
	const pages, pageWords = 500, 500
	s, err := b.english()
	if err != nil {
		return err
	}
	var book strings.Builder
	for i, words, page := 0, 0, 0; words < pages*pageWords; i++ {
		if words >= page*pageWords {
			page++
			fmt.Fprintf(&book, "# Page %d\n\n", page)
		}
		text := strings.Fields(s.texts[i%len(s.texts)])
		words += len(text)
		book.WriteString(strings.Join(text, " ") + "\n\n")
	}
	return b.add(ctx, fmt.Sprintf("%d pages of %d words", pages, pageWords), b.model, map[string]string{"handbook.md": book.String()})
}

func (b *bench) add(ctx context.Context, what string, model embed.Model, files map[string]string) error {
	folder, err := b.writeFolder(files)
	if err != nil {
		return err
	}
	library := docs.New(b.db, docs.Options{Model: model})
	start, used := time.Now(), processorTime()
	if _, err := library.Add(ctx, docs.AddOptions{Paths: []string{folder}}); err != nil {
		return err
	}
	byWords := time.Since(start)
	err = library.Embed(ctx, docs.EmbedProgress{})
	fmt.Printf("%s: searchable by words after %.1f s, by meaning after %.1f s (%.1f s of CPU, besides Postgres)\n",
		what, byWords.Seconds(), time.Since(start).Seconds(), (processorTime() - used).Seconds())
	return err
}

func timeEach(what string, questions []string, work func(string) error) error {
	var times []time.Duration
	used := processorTime()
	for _, question := range questions {
		start := time.Now()
		if err := work(question); err != nil {
			return err
		}
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	fmt.Printf("%s: median %.1f ms, p95 %.1f ms (%.1f ms of CPU each, besides Postgres)\n", what,
		1000*times[len(times)/2].Seconds(), 1000*times[len(times)*95/100].Seconds(), 1000*(processorTime()-used).Seconds()/float64(len(times)))
	return nil
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for wrong arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// heap is in megabytes.
func heap() float64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc) / 1e6
}
