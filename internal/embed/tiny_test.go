package embed

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/errandbot/errand/internal/embed/encoder"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tiny is a model with random weights, whose tokens are the letters a to z.
type tiny struct {
	release release
	files   map[string][]byte
	tensors map[string][]float64
}

func newTiny() tiny {
	shape := encoder.Shape{Vocabulary: 31, MaxTokens: 40, Layers: 2, Heads: 4, Hidden: 32, Intermediate: 64}
	m := tiny{tensors: map[string][]float64{}}
	m.files = map[string][]byte{"pieces": tinyVocabulary(), "weights": m.randomWeights(shape)}
	describe := func(name string) modelFile {
		return modelFile{name, int64(len(m.files[name])), fmt.Sprintf("%x", sha256.Sum256(m.files[name]))}
	}
	m.release = release{repository: "maker/tiny", revision: "0123456789", vocabulary: describe("pieces"), weights: describe("weights"), shape: shape}
	return m
}

func tinyVocabulary() (model []byte) {
	for _, text := range slices.Concat([]string{"<unk>", "<s>", "</s>"}, strings.Split("▁abcdefghijklmnopqrstuvwxyz", "")) {
		piece := protowire.AppendString(protowire.AppendTag(nil, 1, protowire.BytesType), text)
		piece = protowire.AppendFixed32(protowire.AppendTag(piece, 2, protowire.Fixed32Type), math.Float32bits(-1))
		model = protowire.AppendBytes(protowire.AppendTag(model, 1, protowire.BytesType), piece)
	}
	return model
}

func (m tiny) randomWeights(s encoder.Shape) []byte {
	type entry struct {
		Type    string `json:"dtype"`
		Shape   []int  `json:"shape"`
		Offsets [2]int `json:"data_offsets"`
	}
	random, header := rand.New(rand.NewPCG(1, 2)), map[string]entry{}
	var data []byte
	add := func(name string, shape ...int) {
		from, count := len(data), shape[0]
		if len(shape) == 2 {
			count *= shape[1]
		}
		for range count {
			bits := math.Float32bits(float32(random.NormFloat64()/2)) >> 16
			data = binary.LittleEndian.AppendUint16(data, uint16(bits))
			m.tensors[name] = append(m.tensors[name], float64(math.Float32frombits(bits<<16)))
		}
		header[name] = entry{"BF16", shape, [2]int{from, len(data)}}
	}
	addWithBias := func(name string, shape ...int) {
		add(name+".weight", shape...)
		add(name+".bias", shape[0])
	}
	add("embeddings.word_embeddings.weight", s.Vocabulary, s.Hidden)
	add("embeddings.position_embeddings.weight", s.MaxTokens+2, s.Hidden)
	add("embeddings.token_type_embeddings.weight", 2, s.Hidden)
	addWithBias("embeddings.LayerNorm", s.Hidden)
	for i := range s.Layers {
		layer := fmt.Sprintf("encoder.layer.%d.", i)
		for _, name := range []string{"self.query", "self.key", "self.value", "output.dense"} {
			addWithBias(layer+"attention."+name, s.Hidden, s.Hidden)
		}
		addWithBias(layer+"attention.output.LayerNorm", s.Hidden)
		addWithBias(layer+"intermediate.dense", s.Intermediate, s.Hidden)
		addWithBias(layer+"output.dense", s.Hidden, s.Intermediate)
		addWithBias(layer+"output.LayerNorm", s.Hidden)
	}
	text := must(json.Marshal(header))
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text, data)
}

// plainly is the encoder as the papers have it, in float64. It returns the first token's state.
func (m tiny) plainly(tokens []int32) []float64 {
	s := m.release.shape
	var x [][]float64
	for t, token := range tokens {
		row := func(table string, i int) []float64 {
			return m.tensors["embeddings."+table+"_embeddings.weight"][i*s.Hidden:][:s.Hidden]
		}
		x = append(x, m.norm("embeddings.LayerNorm", sum(sum(row("word", int(token)), row("position", t+2)), row("token_type", 0))))
	}
	for i := range s.Layers {
		layer := fmt.Sprintf("encoder.layer.%d.", i)
		var next [][]float64
		for _, state := range x {
			attended := m.linear(layer+"attention.output.dense", m.attend(layer+"attention.self.", state, x))
			state = m.norm(layer+"attention.output.LayerNorm", sum(state, attended))
			wide := m.linear(layer+"intermediate.dense", state)
			for j, w := range wide {
				wide[j] = w * (1 + math.Erf(w/math.Sqrt2)) / 2
			}
			next = append(next, m.norm(layer+"output.LayerNorm", sum(state, m.linear(layer+"output.dense", wide))))
		}
		x = next
	}
	return x[0]
}

func (m tiny) attend(name string, state []float64, all [][]float64) []float64 {
	size := len(state) / m.release.shape.Heads
	query, mixed, totals := m.linear(name+"query", state), make([]float64, len(state)), make([]float64, len(state))
	for _, other := range all {
		key := m.linear(name+"key", other)
		for i, value := range m.linear(name+"value", other) {
			head := i / size * size
			weight := math.Exp(dot(query[head:head+size], key[head:]) / math.Sqrt(float64(size)))
			mixed[i] += weight * value
			totals[i] += weight
		}
	}
	for i := range mixed {
		mixed[i] /= totals[i]
	}
	return mixed
}

func (m tiny) linear(name string, in []float64) (out []float64) {
	for row, bias := range m.tensors[name+".bias"] {
		out = append(out, bias+dot(in, m.tensors[name+".weight"][row*len(in):]))
	}
	return out
}

func (m tiny) norm(name string, in []float64) (out []float64) {
	var mean float64
	for _, x := range in {
		mean += x / float64(len(in))
	}
	deviation := math.Sqrt(dot(in, in)/float64(len(in)) - mean*mean)
	for i, x := range in {
		out = append(out, (x-mean)/deviation*m.tensors[name+".weight"][i]+m.tensors[name+".bias"][i])
	}
	return out
}

func dot(a, b []float64) (total float64) {
	for i := range a {
		total += a[i] * b[i]
	}
	return total
}

func sum(a, b []float64) (total []float64) {
	for i := range a {
		total = append(total, a[i]+b[i])
	}
	return total
}
