// Package embed turns text into vectors whose cosine is high when the texts are
// about the same thing.
//
// Local is IBM's granite-embedding-107m-multilingual (Apache 2.0), run inside
// this process. It gives 384 numbers. Its vocabulary is XLM-RoBERTa's, which
// covers a hundred languages, so a caller need not tell them apart.
//
// Its cosines lie close together, and no threshold separates them well:
//
//	                                        5%    median  95%
//	a question and its answer               0.64  0.76    0.87
//	another answer of the same FAQ          0.46  0.57    0.71
//	a paragraph on some other subject       0.46  0.55    0.65
//
// Ranking by 0.7 of the cosine and 0.3 of BM25, each scaled from 0 to 1 for the
// question, beat BM25 on every set of bench/embedding.
package embed

import (
	"errors"
	"math"

	"github.com/tmc/langchaingo/embeddings"
)

// Model is a Local or a provider's model. Its vectors have length 1, so their
// dot product is their cosine. It is safe for concurrent use.
type Model interface {
	embeddings.Embedder
	// Name changes whenever the vectors would. Those of different names cannot be compared.
	Name() string
}

var (
	// ErrNotFetched is EmbedQuery's answer until this machine has the model.
	ErrNotFetched = errors.New("the embedding model has not been downloaded yet")
	// ErrNotUnderstood is EmbedQuery's answer to a text that is empty, or mostly
	// in a script that the model lacks. Only its words can be searched for.
	ErrNotUnderstood = errors.New("the embedding model does not know this script")
)

// Normalize scales a vector to length 1. It reports false for one that has no
// direction: it is empty, all zeros, or not made of finite numbers.
func Normalize(vector []float32) bool {
	var squares float64
	for _, x := range vector {
		squares += float64(x) * float64(x)
	}
	length := math.Sqrt(squares)
	for i, x := range vector {
		vector[i] = float32(float64(x) / length)
	}
	return length > 0 && !math.IsInf(length, 0)
}
