package docs_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/tools/docs"
)

// word returns the word of a rank, where 0 is the most common. None is a stop word.
func word(rank int) string { return fmt.Sprintf("w%dx", rank) }

// library adds passages of words that follow Zipf's law, and returns the ranks in each.
func library(t testing.TB, db *store.Store, passages, wordsEach int) [][]int {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 20, 200_000)
	ranks := make([][]int, passages)
	files := map[string]string{}
	for i := range ranks {
		words := make([]string, wordsEach)
		for j := range words {
			ranks[i] = append(ranks[i], int(zipf.Uint64()))
			words[j] = word(ranks[i][j])
		}
		files[fmt.Sprint(i/50, ".md")] += fmt.Sprintf("# p%d\n\n%s\n\n", i, strings.Join(words, " of "))
	}
	add(t, db, docs.AddOptions{Paths: []string{folder(t, files)}})
	return ranks
}

// question picks words of a passage whose ranks are below a limit, and adds
// stray common words that the passage need not have.
func question(random *rand.Rand, passage []int, below, own, stray int) string {
	ranks := slices.Compact(slices.Sorted(slices.Values(passage)))
	ranks = slices.DeleteFunc(ranks, func(rank int) bool { return rank >= below })
	random.Shuffle(len(ranks), func(i, j int) { ranks[i], ranks[j] = ranks[j], ranks[i] })
	var words []string
	for _, rank := range ranks[:min(own, len(ranks))] {
		words = append(words, word(rank))
	}
	for range stray {
		words = append(words, word(random.IntN(min(below, 200))))
	}
	return "what is the " + strings.Join(words, " ")
}

func TestCommonWordsFindThePassageThatHasThemTogether(t *testing.T) {
	db := pgtest.Store(t)
	// Each word is in over a thousand passages, too many to rank them all.
	var text strings.Builder
	words := []string{"red", "green", "blue", "black", "white"}
	for i := range 6000 {
		fmt.Fprintf(&text, "# p%d\n\n%s\n\n", i, words[i%len(words)])
	}
	text.WriteString("# wanted\n\nred green blue black")
	add(t, db, docs.AddOptions{Paths: []string{folder(t, map[string]string{"paint.md": text.String()})}})
	for _, query := range []string{"red green", "red green blue black", "red green blue black white", "red green blue unicorn"} {
		if got := sources(t, db, ana, query); len(got) == 0 || got[0] != "team/paint.md, wanted" {
			t.Errorf("%q found %q", query, got)
		}
	}
	if got := sources(t, db, ana, "white"); len(got) != 5 {
		t.Errorf("one common word found %q", got)
	}
}

// BenchmarkSearch also reports how often the passage that a question was drawn
// from is among the results. For a few very common words, many fit as well.
func BenchmarkSearch(b *testing.B) {
	db := pgtest.Store(b)
	started := time.Now()
	passages := library(b, db, 100_000, 100)
	b.Logf("added %d passages in %v", len(passages), time.Since(started).Round(time.Second))
	for _, kind := range []struct {
		name              string
		below, own, stray int
	}{
		{"4 words and 2 stray", 1 << 30, 4, 2},
		{"5 of the top 1000 and 2 stray", 1000, 5, 2},
		{"3 of the top 20", 20, 3, 0},
		{"6 of the top 100", 100, 6, 0},
		{"8 of the top 30", 30, 8, 0},
		{"20 of the top 200 and 4 stray", 200, 20, 4},
	} {
		b.Run(kind.name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(3, 4))
			var times []time.Duration
			found := 0
			for b.Loop() {
				wanted := random.IntN(len(passages))
				query := question(random, passages[wanted], kind.below, kind.own, kind.stray)
				started := time.Now()
				titles := sources(b, db, ana, query)
				times = append(times, time.Since(started))
				if slices.Contains(titles, fmt.Sprintf("team/%d.md, p%d", wanted/50, wanted)) {
					found++
				}
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(times[len(times)*95/100].Seconds()*1000, "p95-ms")
			b.ReportMetric(100*float64(found)/float64(len(times)), "%found")
		})
	}
}
