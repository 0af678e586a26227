package docs_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/errandbot/errand/internal/embed"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/testkit/tooltest"
	"github.com/errandbot/errand/tools/docs"
)

// wordModel sums a random direction for each word. It knows that holidays are vacation.
type wordModel struct {
	name string
	// embedded counts the passages that it was given. It fails once that would pass limit, if there is one.
	embedded, limit int
	down            bool
}

func (m *wordModel) Name() string { return m.name }

func (m *wordModel) EmbedQuery(_ context.Context, text string) ([]float32, error) {
	if m.down {
		return nil, errors.New("the model is down")
	}
	vector := make([]float32, 256)
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, "holidays", "vacation")) {
		random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(m.name+word))), 0))
		for i := range vector {
			vector[i] += float32(random.NormFloat64())
		}
	}
	embed.Normalize(vector)
	return vector, nil
}

func (m *wordModel) EmbedDocuments(ctx context.Context, texts []string) (vectors [][]float32, err error) {
	if m.limit > 0 && m.embedded+len(texts) > m.limit {
		return nil, errors.New("the quota is spent")
	}
	m.embedded += len(texts)
	for _, text := range texts {
		vector, _ := m.EmbedQuery(ctx, text)
		vectors = append(vectors, vector)
	}
	return vectors, nil
}

// handbook has more sections than a search takes candidates, and one about vacation.
func handbook(days int) map[string]string {
	var text strings.Builder
	for i := range 299 {
		fmt.Fprintf(&text, "# Rule%d\n\ntopic%[1]d detail%[1]d\n\n", i)
	}
	return map[string]string{"book.md": fmt.Sprintf("%s# Away\n\nvacation vacation vacation %d", &text, days)}
}

func wordsOnly(t *testing.T, library *docs.Library) string {
	t.Helper()
	collections, err := library.List(t.Context())
	check(t, err)
	why, err := library.WordsOnly(t.Context(), collections)
	check(t, err)
	return why
}

func wantFirst(t *testing.T, library *docs.Library, query, label string) {
	t.Helper()
	if got := sources(t, library, ana, query); len(got) == 0 || got[0] != "team/book.md, "+label {
		t.Errorf("%q found %q, want %s first", query, got, label)
	}
}

func TestEmbeddingResumesAndOnlyChangesAreEmbeddedAgain(t *testing.T) {
	db, model := pgtest.Store(t), &wordModel{name: "one", limit: 100}
	library, root := reopen(db, docs.Options{Model: model}), folder(t, handbook(25))
	add(t, library, docs.AddOptions{Paths: []string{root}})
	if err := library.Embed(t.Context(), docs.EmbedProgress{}); err == nil {
		t.Fatal("the model's failure was not reported")
	}
	tooltest.Contains(t, wordsOnly(t, library), "204 of 300 passages are not yet embedded", "the quota is spent")
	wantFirst(t, library, "vacation", "Away")

	model.limit = 0
	library = reopen(db, docs.Options{Model: model})
	check(t, library.CatchUp(t.Context()))
	wantFirst(t, library, "holidays", "Away")
	if why := wordsOnly(t, library); why != "" || model.embedded != 300 {
		t.Errorf("embedded %d of 300 passages: %s", model.embedded, why)
	}

	write(t, root, handbook(30))
	add(t, library, docs.AddOptions{Paths: []string{root}})
	wantFirst(t, library, "vacation", "Away") // it alone has no vector now
	check(t, library.CatchUp(t.Context()))
	if tooltest.Contains(t, shown(t, library, "holidays"), "vacation 30"); model.embedded != 301 {
		t.Errorf("one change had %d passages embedded", model.embedded-300)
	}
}

func TestWordsAnswerWhileTheModelIsNewOrDown(t *testing.T) {
	db := pgtest.Store(t)
	library := reopen(db, docs.Options{Model: &wordModel{name: "one"}})
	add(t, library, docs.AddOptions{Paths: []string{folder(t, handbook(25))}})
	check(t, library.CatchUp(t.Context()))

	model := &wordModel{name: "two"}
	library = reopen(db, docs.Options{Model: model})
	if got := sources(t, library, ana, "holidays"); len(got) > 0 {
		t.Errorf("the old model's vectors found %q", got)
	}
	tooltest.Contains(t, wordsOnly(t, library), "300 of 300", "two")
	check(t, library.CatchUp(t.Context()))
	wantFirst(t, library, "holidays", "Away")

	model.down = true
	wantFirst(t, library, "topic7", "Rule7")
}

func TestOnlyAQuestionOnTheSubjectIsNear(t *testing.T) {
	library := open(t, docs.Options{Model: &wordModel{name: "one"}})
	add(t, library, docs.AddOptions{Paths: []string{folder(t, handbook(25))}})
	want := func(questions map[string]bool) {
		for question, near := range questions {
			if found, err := library.Search(t.Context(), ana.Question, question); err != nil || found.Near != near {
				t.Errorf("%q: %+v, %v", question, found, err)
			}
		}
	}
	want(map[string]bool{"Is topic7 in detail7?": true, "Who won the chess match on Friday, topic7?": false, "holidays": false})
	check(t, library.CatchUp(t.Context()))
	want(map[string]bool{"topic7 detail7": true, "Who won the chess match on Friday, topic7?": false, "holidays": true})
}
