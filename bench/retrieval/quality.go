package main

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/errandbot/errand/internal/embed"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/docs"
)

// outcome is how one way of searching did on a set.
type outcome struct {
	nDCG float64
	// near and stray are the shares of its own questions, and of those on another subject, that found something near.
	near, stray float64
}

func (b *bench) quality(ctx context.Context) error {
	model := remembering{b.model, filepath.Join(*cache, "vectors")}
	if err := os.MkdirAll(model.folder, 0o700); err != nil {
		return err
	}
	fmt.Println("| Set | Questions | BM25 | Words | Hybrid | Gain | Near: words | Near: hybrid |\n|---|---|---|---|---|---|---|---|")
	for _, s := range b.sets {
		baseline, err := b.baseline(ctx, s)
		if err != nil {
			return err
		}
		files := map[string]string{}
		for i, text := range s.texts {
			files[fileName(i)] = text
		}
		folder, err := b.writeFolder(files)
		if err != nil {
			return err
		}
		library := docs.New(b.db, docs.Options{Model: model})
		if _, err := library.Add(ctx, docs.AddOptions{Paths: []string{folder}}); err != nil {
			return err
		}
		words, err := b.ask(ctx, library, s)
		if err != nil {
			return err
		}
		if err := library.Embed(ctx, docs.EmbedProgress{}); err != nil {
			return err
		}
		hybrid, err := b.ask(ctx, library, s)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %d | %.3f | %.3f | %.3f | %+.1f%% | %s | %s |\n",
			s.name, len(s.questions), baseline, words.nDCG, hybrid.nDCG, 100*(hybrid.nDCG/baseline-1), words.nearness(), hybrid.nearness())
		if _, err := library.Remove(ctx, docs.DefaultCollection, nil); err != nil {
			return err
		}
	}
	fmt.Println("\nNear: of the set's own questions / of another set's, on an unrelated subject.")
	return nil
}

func (o outcome) nearness() string {
	if math.IsNaN(o.stray) {
		return fmt.Sprintf("%.0f%%", 100*o.near)
	}
	return fmt.Sprintf("%.0f%% / %.0f%%", 100*o.near, 100*o.stray)
}

func fileName(i int) string { return fmt.Sprintf("p%d.text", i) }

// gain is nDCG@5 where one text is right, given its place from 0, or -1.
func gain(place int) float64 {
	if place < 0 || place >= 5 {
		return 0
	}
	return 1 / math.Log2(float64(place+2))
}

func (b *bench) baseline(ctx context.Context, s set) (nDCG float64, err error) {
	terms, err := termsOf(ctx, b.db, s.language, slices.Concat(s.texts, s.questions))
	if err != nil {
		return 0, err
	}
	index := newBM25(terms[:len(s.texts)])
	for i, question := range terms[len(s.texts):] {
		nDCG += gain(slices.Index(index.rank(question), i)) / float64(len(s.texts))
	}
	return nDCG, nil
}

// ask counts the places of the passages that a model would be shown, so a second one from a wrong text takes a place.
func (b *bench) ask(ctx context.Context, library *docs.Library, s set) (o outcome, err error) {
	strays := b.unrelatedTo(s)
	for i, question := range slices.Concat(s.questions, strays) {
		found, err := library.Search(ctx, admin, question)
		if err != nil {
			return o, err
		}
		switch isOwn := i < len(s.questions); {
		case found.Near && isOwn:
			o.near++
		case found.Near:
			o.stray++
		}
		o.nDCG += gain(slices.IndexFunc(found.Matches, func(m store.Match) bool { return filepath.Base(m.Document) == fileName(i) }))
	}
	count := float64(len(s.questions))
	return outcome{o.nDCG / count, o.near / count, o.stray / float64(len(strays))}, nil
}

// unrelatedTo pairs XQuAD, which is from Wikipedia, with a set in the same language from elsewhere.
func (b *bench) unrelatedTo(s set) []string {
	for _, other := range b.sets {
		if other.language == s.language && (other.source == "xquad") != (s.source == "xquad") {
			return other.questions
		}
	}
	return nil
}

// remembering keeps vectors on disk, so that a second run takes seconds.
type remembering struct {
	embed.Model
	folder string
}

func (r remembering) EmbedQuery(ctx context.Context, text string) ([]float32, error) {
	return r.recall("query "+text, func() ([]float32, error) { return r.Model.EmbedQuery(ctx, text) })
}

func (r remembering) EmbedDocuments(ctx context.Context, texts []string) (vectors [][]float32, err error) {
	vectors = make([][]float32, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		vectors[i], err = r.recall("document "+texts[i], func() ([]float32, error) {
			one, err := r.Model.EmbedDocuments(ctx, texts[i:i+1])
			return slices.Concat(one...), err
		})
	}
	return vectors, err
}

func (r remembering) recall(key string, compute func() ([]float32, error)) ([]float32, error) {
	path := filepath.Join(r.folder, fmt.Sprintf("%x", sha256.Sum256([]byte(r.Name()+" "+key))))
	if data, err := os.ReadFile(path); err == nil {
		vector := make([]float32, len(data)/4)
		_, err := binary.Decode(data, binary.LittleEndian, vector)
		return vector, err
	}
	vector, err := compute()
	if err != nil {
		return nil, err
	}
	data, err := binary.Append(nil, binary.LittleEndian, vector)
	if err != nil {
		return nil, err
	}
	return vector, os.WriteFile(path, data, 0o600)
}
