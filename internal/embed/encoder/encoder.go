// Package encoder runs a RoBERTa text encoder on the processor, without cgo.
//
// The weights stay in their file, as bfloat16, and the arithmetic is float32.
// Nearly all of it is one matrix product, which has versions in assembly.
package encoder

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
)

// firstPosition is the row of position embeddings that RoBERTa gives the first token.
const firstPosition = 2

// Shape gives a model's sizes. Hidden and Intermediate must be multiples of 32,
// and Hidden of 8 times Heads.
type Shape struct {
	Vocabulary, MaxTokens, Layers, Heads, Hidden, Intermediate int
}

// Encoder is safe for concurrent use.
type Encoder struct {
	shape   Shape
	weights *weights
	// wordsAt is where the words' embeddings start. They are most of the file, and
	// are read as needed: touching one in the mapping would bring in its neighbours.
	wordsAt          int
	positions, types bfloats
	inputNorm        norm
	layers           []layer
	decay, geluDip   *curve
}

type layer struct {
	query, key, value, merge, expand, shrink linear
	attentionNorm, outputNorm                norm
}

// Open maps a safetensors file, until the Encoder is garbage.
func Open(path string, shape Shape) (*Encoder, error) {
	w, err := openWeights(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	hidden := shape.Hidden
	e := &Encoder{
		shape: shape, weights: w, decay: newCurve(decay), geluDip: newCurve(geluDip),
		positions: w.tensor("embeddings.position_embeddings.weight", firstPosition+shape.MaxTokens, hidden),
		types:     w.tensor("embeddings.token_type_embeddings.weight", 2, hidden),
		inputNorm: w.norm("embeddings.LayerNorm", hidden),
	}
	e.wordsAt, _ = w.locate("embeddings.word_embeddings.weight", shape.Vocabulary, hidden)
	for i := range shape.Layers {
		name := fmt.Sprintf("encoder.layer.%d.", i)
		e.layers = append(e.layers, layer{
			query:         w.linear(name+"attention.self.query", hidden, hidden),
			key:           w.linear(name+"attention.self.key", hidden, hidden),
			value:         w.linear(name+"attention.self.value", hidden, hidden),
			merge:         w.linear(name+"attention.output.dense", hidden, hidden),
			attentionNorm: w.norm(name+"attention.output.LayerNorm", hidden),
			expand:        w.linear(name+"intermediate.dense", shape.Intermediate, hidden),
			shrink:        w.linear(name+"output.dense", hidden, shape.Intermediate),
			outputNorm:    w.norm(name+"output.LayerNorm", hidden),
		})
	}
	if w.err != nil {
		return nil, errors.Join(fmt.Errorf("cannot read %s: %w", path, w.err), w.close())
	}
	runtime.AddCleanup(e, func(w *weights) { _ = w.close() }, w)
	return e, nil
}

// ErrFileChanged says that the weights were cut short or lost while in use.
var ErrFileChanged = errors.New("the model's file can no longer be read")

// Encode returns the last layer's state of the first token, which stands for
// the whole text. It takes between one and MaxTokens tokens.
func (e *Encoder) Encode(ctx context.Context, tokens []int32) (state []float32, err error) {
	defer runtime.KeepAlive(e)
	// Reading a mapping past the end of its file would otherwise end the process.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrFileChanged, cause)
		}
	}()
	return e.encode(ctx, tokens)
}

func (e *Encoder) encode(ctx context.Context, tokens []int32) ([]float32, error) {
	count, hidden := (len(tokens)+width-1)/width, e.shape.Hidden
	x, queries, keys, values := newBlocks(count, hidden), newBlocks(count, hidden), newBlocks(count, hidden), newBlocks(count, hidden)
	wide, scratch := newBlocks(count, e.shape.Intermediate), make([]float32, rowsAtOnce*max(hidden, e.shape.Intermediate))
	change := keys // which are not needed once attention is done
	if err := e.lookUp(change, tokens); err != nil {
		return nil, err
	}
	e.inputNorm.addAndApply(x, change)
	for i, l := range e.layers {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		l.key.apply(keys, x, scratch)
		l.value.apply(values, x, scratch)
		if i == len(e.layers)-1 { // from here on only the first token matters
			x, queries, wide, change = x[:1], queries[:1], wide[:1], change[:1]
		}
		l.query.apply(queries, x, scratch)
		attend(queries, keys, values, len(tokens), e.shape.Heads, e.decay)
		l.merge.apply(change, queries, scratch)
		l.attentionNorm.addAndApply(x, change)

		l.expand.apply(wide, x, scratch)
		gelu(wide, e.geluDip)
		l.shrink.apply(change, wide, scratch)
		l.outputNorm.addAndApply(x, change)
	}
	state := make([]float32, hidden)
	for i := range state {
		state[i] = x[0][i][0]
	}
	return state, nil
}

// lookUp gives each token the sum of its word's, position's and type's embeddings.
func (e *Encoder) lookUp(into []block, tokens []int32) error {
	hidden := e.shape.Hidden
	row := make(bfloats, 2*hidden)
	word, position, kind := make([]float32, hidden), make([]float32, hidden), make([]float32, hidden)
	e.types.widen(kind)
	for t, token := range tokens {
		if _, err := e.weights.file.ReadAt(row, int64(e.wordsAt+int(token)*len(row))); err != nil {
			return fmt.Errorf("%w: %w", ErrFileChanged, err)
		}
		row.widen(word)
		e.positions[(firstPosition+t)*len(row):].widen(position)
		for i := range word {
			into[t/width][i][t%width] = word[i] + position[i] + kind[i]
		}
	}
	return nil
}
