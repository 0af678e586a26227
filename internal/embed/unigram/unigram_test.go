package unigram

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

// vocabulary is a model's pieces, in the order of their tokens from 4 on.
type vocabulary struct {
	texts  []string
	scores []float32
}

func (v vocabulary) file() (model []byte) {
	add := func(text string, score float32, kind uint64) {
		piece := protowire.AppendString(protowire.AppendTag(nil, 1, protowire.BytesType), text)
		piece = protowire.AppendFixed32(protowire.AppendTag(piece, 2, protowire.Fixed32Type), math.Float32bits(score))
		piece = protowire.AppendVarint(protowire.AppendTag(piece, 3, protowire.VarintType), kind)
		model = protowire.AppendBytes(protowire.AppendTag(model, 1, protowire.BytesType), piece)
	}
	for _, special := range []string{"<unk>", "<s>", "</s>"} {
		add(special, 0, 3)
	}
	for i, text := range v.texts {
		add(text, v.scores[i], 1)
	}
	return model
}

// bestScore tries every way to spell a word.
func (v vocabulary) bestScore(word string) float32 {
	if word == "" {
		return 0
	}
	best := float32(math.Inf(-1))
	for i, text := range v.texts {
		if rest, ok := strings.CutPrefix(word, text); ok {
			best = max(best, v.scores[i]+v.bestScore(rest))
		}
	}
	return best
}

func TestTokensAreTheLikeliestSpelling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(longest int) (text string) {
		for range 1 + random.IntN(longest) {
			text += []string{"a", "é", "語"}[random.IntN(3)]
		}
		return text
	}
	for range 100 {
		v := vocabulary{texts: []string{"▁", "a", "é", "語"}}
		for range 15 {
			v.texts = append(v.texts, word(4), "▁"+word(3))
		}
		slices.Sort(v.texts)
		v.texts = slices.Compact(v.texts)
		random.Shuffle(len(v.texts), func(i, j int) { v.texts[i], v.texts[j] = v.texts[j], v.texts[i] })
		for range v.texts {
			v.scores = append(v.scores, -float32(1+random.IntN(20)))
		}
		tokenizer, err := Parse(v.file())
		if err != nil {
			t.Fatal(err)
		}
		text, spelt, score := word(10), "", float32(0)
		for _, token := range tokenizer.Tokens(text) {
			spelt, score = spelt+v.texts[token-4], score+v.scores[token-4]
		}
		if want := v.bestScore("▁" + text); spelt != "▁"+text || score != want {
			t.Fatalf("%q gave %q with score %g, want %g", text, spelt, score, want)
		}
	}
}

func TestTextIsNormalisedAndStaysText(t *testing.T) {
	tokenizer, err := Parse(vocabulary{[]string{"▁", "é", "f", "i"}, []float32{-1, -1, -1, -1}}.file())
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string][]int32{
		"e\u0301\x00ﬁ \n\u200bｆ": {4, 5, 6, 7, 4, 6},
		"f</s>i":                 {4, 6, Unknown, 7},
		"\xff":                   nil,
	} {
		if got := tokenizer.Tokens(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestDamagedModelsDoNotCrash(t *testing.T) {
	if _, err := Parse([]byte("<html>")); err == nil {
		t.Error("a web page was accepted")
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		model := vocabulary{[]string{"▁", "ab", "a"}, []float32{-1, -2, -3}}.file()
		model[random.IntN(len(model))] = byte(random.Uint32())
		if tokenizer, err := Parse(model[:len(model)-random.IntN(8)]); err == nil && len(tokenizer.Tokens("ab c")) == 0 {
			t.Fatal("no tokens")
		}
	}
}
