package embed

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"
)

func TestRealModelMatchesItsReference(t *testing.T) {
	folder := os.Getenv("ERRAND_EMBEDDING_DIR")
	if folder == "" {
		t.Skip("ERRAND_EMBEDDING_DIR does not name a folder with the model")
	}
	var cases []struct {
		Text      string
		Tokens    []int32
		Every24th []float64
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/reference.json")), &cases); err != nil || len(cases) == 0 {
		t.Fatal("no cases:", err)
	}
	local := NewLocal(Options{Folder: folder})
	tokenizer := must(local.load(t.Context())).tokenizer
	for _, c := range cases {
		if got := tokenizer.Tokens(c.Text); !slices.Equal(got, c.Tokens) {
			t.Errorf("%q:\n got %v\nwant %v", c.Text, got, c.Tokens)
		}
		vector := must(local.EmbedQuery(t.Context(), c.Text))
		for i, want := range c.Every24th {
			if got := float64(vector[24*i]); math.Abs(got-want) > 2e-5 {
				t.Errorf("%q: number %d is %f, want %f", c.Text, 24*i, got, want)
			}
		}
	}
}
