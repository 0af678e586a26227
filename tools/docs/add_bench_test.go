package docs_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/tools/docs"
)

// BenchmarkAdd adds 300 documents of 20 sections, with few common words and many rare ones.
func BenchmarkAdd(b *testing.B) {
	root, random := b.TempDir(), rand.New(rand.NewPCG(1, 1))
	for i := range 300 {
		var text []byte
		for word := range 20 * 60 {
			if word%60 == 0 {
				text = append(text, "\n\n## Section\n\n"...)
			}
			text = fmt.Appendf(text, "word%s ", strconv.FormatInt(int64(math.Pow(8000, random.Float64())), 36))
		}
		if err := os.WriteFile(filepath.Join(root, fmt.Sprint(i, ".md")), text, 0o600); err != nil {
			b.Fatal(err)
		}
	}
	library := reopen(pgtest.Store(b), docs.Options{})
	for run := 0; b.Loop(); run++ {
		summary, err := library.Add(b.Context(), docs.AddOptions{Collection: fmt.Sprint("run-", run), Paths: []string{root}})
		if err != nil || summary.Files[docs.Added] != 300 {
			b.Fatal(summary.Files, err)
		}
	}
}
