package encoder

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// GODEBUG=cpu.avx512f=off selects the version for AVX2.
func TestTheProcessorsProductIsThePortableOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, columns := range []int{1, 2, 7, 32, 385} {
		matrix, in := make([]float32, tileRows*columns), make([]lanes, columns)
		// Small whole numbers add up exactly in any order.
		for i := range matrix {
			matrix[i] = float32(random.IntN(19) - 9)
		}
		for i := range columns * width {
			in[i/width][i%width] = float32(random.IntN(19) - 9)
		}
		var got, want [tileRows]lanes
		got[3][5] = 1 // what was there is replaced
		multiplyTile(&got, matrix, in)
		multiplyPortably(&want, matrix, in)
		if got != want {
			t.Errorf("%d columns: got %v, want %v", columns, got, want)
		}
	}
}

func TestCurvesFollowTheirFunctions(t *testing.T) {
	for _, f := range []func(float64) float64{decay, geluDip} {
		table := newCurve(f)
		for x := 1e-6; x < 1e9; x *= 1.01 {
			if got := float64(table.at(float32(x))); !(math.Abs(got-f(x)) < 3e-6) {
				t.Fatalf("at %g: got %g, want %g", x, got, f(x))
			}
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	header := func(text string) string {
		return string(binary.LittleEndian.AppendUint64(nil, uint64(len(text)))) + text
	}
	for _, content := range []string{
		"", "version https://git-lfs", header("{"), header("{}"),
		header(`{"embeddings.LayerNorm.bias":{"dtype":"BF16","shape":[32],"data_offsets":[0,64]}}`),
	} {
		path := filepath.Join(t.TempDir(), "model")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(path, Shape{Vocabulary: 4, MaxTokens: 4, Layers: 1, Heads: 1, Hidden: 32, Intermediate: 32}); err == nil {
			t.Errorf("%q was accepted", content)
		}
	}
}
