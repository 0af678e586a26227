package tinyllama

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// The model is one block whose attention and feed-forward weights are zero and
// whose embeddings are one-hot, so the output matrix alone picks each token's
// successor. The pieces of its replies are tokens of their own.
const (
	width  = 288
	hidden = 32
	heads  = 9

	endToken     = 2
	firstByte    = 4
	newlineToken = firstByte + '\n'
)

const template = `{%- if tools %}<|im_start|>system
Tools:
{%- for t in tools %}
{{ t | tojson }}
{%- endfor %}<|im_end|>
{% endif %}
{%- for m in messages %}
{%- if m.role == "tool" %}<|im_start|>user
<tool_response>{{ m.content }}</tool_response><|im_end|>
{% else %}<|im_start|>{{ m.role }}
{{ m.content or "" }}
{%- for c in m.tool_calls or [] %}<tool_call>
{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}
</tool_call>
{%- endfor %}<|im_end|>
{% endif %}
{%- endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}`

// A prompt ends in one of these tokens after tool results, native or in prompt mode, and otherwise in a newline.
const (
	afterResults     = "</tool_response><|im_end|>\n<|im_start|>assistant\n"
	afterTextResults = "in your own words.<|im_end|>\n<|im_start|>assistant\n"
)

var (
	callPieces = []string{
		"Let me", " check.",
		"<tool_call>\n{\"name\": \"get_weather\", ", `"arguments": {"location": "Pa`, "ris\"}}\n</tool_call>",
		"<tool_call>\n{\"name\": \"get_weather\",", ` "arguments": {"location": "Os`, "lo\"}}\n</tool_call>",
	}
	answerPieces = []string{"It is", " sunny", " in both."}
)

// GGUF's numbers for the types of tokens and of values.
const (
	unknownToken, controlToken, userToken, byteToken int32 = 2, 3, 4, 6

	typeUint32, typeInt32, typeFloat32, typeBool, typeString, typeArray uint32 = 4, 5, 6, 7, 8, 9
)

type vocabulary struct {
	pieces    []string
	kinds     []int32
	successor []int
}

func (v *vocabulary) add(piece string, kind int32) int {
	v.pieces, v.kinds, v.successor = append(v.pieces, piece), append(v.kinds, kind), append(v.successor, endToken)
	return len(v.pieces) - 1
}

func (v *vocabulary) script(token int, pieces []string) {
	for _, piece := range pieces {
		next := v.add(piece, userToken)
		v.successor[token], token = next, next
	}
}

func newVocabulary() *vocabulary {
	v := &vocabulary{}
	v.add("<unk>", unknownToken)
	for _, piece := range []string{"<s>", "<|im_end|>", "<|im_start|>"} {
		v.add(piece, controlToken)
	}
	for b := range 256 {
		v.add(fmt.Sprintf("<0x%02X>", b), byteToken)
	}
	v.script(newlineToken, callPieces)
	native, text := v.add(afterResults, userToken), v.add(afterTextResults, userToken)
	v.script(native, answerPieces)
	v.successor[text] = v.successor[native]
	return v
}

// section is a part of the file, with the number of entries in it.
type section struct {
	bytes.Buffer
	entries uint64
}

func (s *section) write(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			s.write(uint64(len(text)), []byte(text))
		} else if err := binary.Write(s, binary.LittleEndian, value); err != nil {
			panic(err) // a type with no fixed size
		}
	}
}

func (s *section) entry(name string, values ...any) {
	s.entries++
	s.write(name)
	s.write(values...)
}

func (s *section) align() { s.Write(make([]byte, -s.Len()&31)) }

func metadata(v *vocabulary) *section {
	size := len(v.pieces)
	s := &section{}
	s.entry("general.architecture", typeString, "llama")
	s.entry("llama.context_length", typeUint32, uint32(contextTokens))
	s.entry("llama.embedding_length", typeUint32, uint32(width))
	s.entry("llama.block_count", typeUint32, uint32(1))
	s.entry("llama.feed_forward_length", typeUint32, uint32(hidden))
	s.entry("llama.attention.head_count", typeUint32, uint32(heads))
	s.entry("llama.attention.layer_norm_rms_epsilon", typeFloat32, float32(1e-5))
	s.entry("tokenizer.chat_template", typeString, template)
	s.entry("tokenizer.ggml.model", typeString, "llama")
	s.entry("tokenizer.ggml.bos_token_id", typeUint32, uint32(1))
	s.entry("tokenizer.ggml.eos_token_id", typeUint32, uint32(endToken))
	s.entry("tokenizer.ggml.add_space_prefix", typeBool, false)
	s.entry("tokenizer.ggml.scores", typeArray, typeFloat32, uint64(size), make([]float32, size))
	s.entry("tokenizer.ggml.token_type", typeArray, typeInt32, uint64(size), v.kinds)
	s.entry("tokenizer.ggml.tokens", typeArray, typeString, uint64(size))
	for _, piece := range v.pieces {
		s.write(piece)
	}
	return s
}

func tensors(v *vocabulary) (index, data *section) {
	index, data = &section{}, &section{}
	add := func(name string, values []float32, shape ...uint64) {
		const float32Tensor = uint32(0)
		index.entry(name+".weight", uint32(len(shape)), shape, float32Tensor, uint64(data.Len()))
		data.write(values)
		data.align()
	}
	size := len(v.pieces)
	embedding, output := make([]float32, size*width), make([]float32, size*width)
	for token, next := range v.successor {
		embedding[token*width+token] = 1
		output[next*width+token] = 5
	}
	add("token_embd", embedding, width, uint64(size))
	add("output", output, width, uint64(size))
	ones := make([]float32, width)
	for i := range ones {
		ones[i] = 1
	}
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		add(name, ones, width)
	}
	for _, name := range []string{"q", "k", "v", "output"} {
		add("blk.0.attn_"+name, make([]float32, width*width), width, width)
	}
	add("blk.0.ffn_gate", make([]float32, width*hidden), width, hidden)
	add("blk.0.ffn_up", make([]float32, width*hidden), width, hidden)
	add("blk.0.ffn_down", make([]float32, width*hidden), hidden, width)
	return index, data
}

// modelFile returns the model in GGUF version 3.
func modelFile() []byte {
	v := newVocabulary()
	meta := metadata(v)
	index, data := tensors(v)
	file := &section{}
	file.write([]byte("GGUF"), uint32(3), index.entries, meta.entries, meta.Bytes(), index.Bytes())
	file.align()
	return append(file.Bytes(), data.Bytes()...)
}
