// Package unigram splits text into the tokens of a SentencePiece unigram model,
// numbered as XLM-RoBERTa numbers them.
package unigram

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"google.golang.org/protobuf/encoding/protowire"
)

// The tokens that stand for no piece of text.
const (
	Start   = 0
	End     = 2
	Unknown = 3
)

const (
	// wordStart is what a piece has in place of a space.
	wordStart = "▁"
	// unknownScore is below that of any piece.
	unknownScore = -100
)

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	// text holds the pieces end to end. A quarter of a million strings in a map
	// would take three times the memory, and slow each garbage collection.
	text []byte
	// pieces are sorted by their text.
	pieces []piece
}

type piece struct {
	from, to, token int32
	// score is the logarithm of the piece's probability.
	score float32
}

func (t *Tokenizer) textOf(p piece) []byte { return t.text[p.from:p.to] }

// Parse reads a SentencePiece model file, which is a protocol buffer.
func Parse(model []byte) (*Tokenizer, error) {
	const (
		pieceField                       = 1
		textField, scoreField, typeField = 1, 2, 3
	)
	t := &Tokenizer{}
	for token := int32(1); len(model) > 0; token++ { // XLM-RoBERTa's numbers are one higher than the file's
		entry, ok := cutField(&model, pieceField, protowire.BytesType, protowire.ConsumeBytes)
		if !ok {
			break // the trainer's settings follow
		}
		text, hasText := cutField(&entry, textField, protowire.BytesType, protowire.ConsumeBytes)
		score, _ := cutField(&entry, scoreField, protowire.Fixed32Type, protowire.ConsumeFixed32)
		kind, hasKind := cutField(&entry, typeField, protowire.VarintType, protowire.ConsumeVarint)
		if ordinary := !hasKind || kind == 1; hasText && ordinary {
			from := int32(len(t.text))
			t.text = append(t.text, text...)
			t.pieces = append(t.pieces, piece{from, int32(len(t.text)), token, math.Float32frombits(score)})
		}
	}
	if len(t.pieces) == 0 {
		return nil, errors.New("it is not a SentencePiece model")
	}
	slices.SortFunc(t.pieces, func(a, b piece) int { return bytes.Compare(t.textOf(a), t.textOf(b)) })
	return t, nil
}

// cutField takes a field off the front of a message, if it is the one named.
func cutField[T any](message *[]byte, field protowire.Number, kind protowire.Type, consume func([]byte) (T, int)) (value T, ok bool) {
	number, found, tagLength := protowire.ConsumeTag(*message)
	if tagLength < 0 || number != field || found != kind {
		return value, false
	}
	value, length := consume((*message)[tagLength:])
	if length < 0 {
		return value, false
	}
	*message = (*message)[tagLength+length:]
	return value, true
}

// Tokens returns a text's tokens, without Start and End.
func (t *Tokenizer) Tokens(text string) []int32 {
	var tokens []int32
	for word := range strings.FieldsSeq(norm.NFKC.String(strings.Map(visible, text))) {
		tokens = append(tokens, t.split([]byte(wordStart+word))...)
	}
	return tokens
}

// visible does what SentencePiece's normalisation adds to NFKC.
func visible(r rune) rune {
	switch {
	case unicode.IsSpace(r), r >= '\u200b' && r <= '\u200f', r == '\ufeff', r == utf8.RuneError, r == '▁':
		return ' '
	case unicode.IsControl(r):
		return -1
	}
	return r
}

// split finds the likeliest way to spell a word in pieces.
func (t *Tokenizer) split(word []byte) []int32 {
	// best[i] is the last step of the best way to spell word[:i].
	type step struct {
		from  int
		token int32
		score float64
	}
	best := make([]step, len(word)+1)
	offer := func(from, to int, token int32, score float32) {
		if total := best[from].score + float64(score); best[to].token == 0 || total > best[to].score {
			best[to] = step{from, token, total}
		}
	}
	for from := 0; from < len(word); from = afterRune(word, from) {
		offer(from, afterRune(word, from), Unknown, unknownScore)
		for to, rest := from, t.pieces; to < len(word); {
			to = afterRune(word, to)
			at, found := slices.BinarySearchFunc(rest, word[from:to], func(p piece, text []byte) int { return bytes.Compare(t.textOf(p), text) })
			if rest = rest[at:]; found {
				offer(from, to, rest[0].token, rest[0].score)
			} else if len(rest) == 0 || !bytes.HasPrefix(t.textOf(rest[0]), word[from:to]) {
				break
			}
		}
	}
	var tokens []int32
	for to := len(word); to > 0; to = best[to].from {
		tokens = append(tokens, best[to].token)
	}
	slices.Reverse(tokens)
	return slices.CompactFunc(tokens, func(a, b int32) bool { return a == Unknown && b == Unknown })
}

func afterRune(text []byte, at int) int {
	_, size := utf8.DecodeRune(text[at:])
	return at + size
}
