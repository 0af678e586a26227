package export

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// encoding is a way to store text in units of some bytes. Unlike a decoder, it can add to a file and leave the rest as it is.
type encoding struct {
	width     int
	bigEndian bool
}

// encodings are UTF-32, UTF-16, and all those that agree with ASCII.
var encodings = []encoding{{4, false}, {4, true}, {2, false}, {2, true}, {1, false}}

// fits goes by the byte order mark, or by an ASCII character at either end.
func (e encoding) fits(data []byte) bool {
	if e.width == 1 || e.isMarked(data) {
		return true
	}
	isASCII := func(unit []byte) bool { return e.value(unit) > 0 && e.value(unit) < utf8.RuneSelf }
	return len(data) > 0 && len(data)%e.width == 0 && (isASCII(data[:e.width]) || isASCII(data[len(data)-e.width:]))
}

func (e encoding) isMarked(data []byte) bool {
	return len(data) >= e.width && string(e.value(data[:e.width])) == byteOrderMark
}

func (e encoding) value(unit []byte) (char rune) {
	for i, b := range unit {
		if e.bigEndian {
			i = len(unit) - 1 - i
		}
		char |= rune(b) << (8 * i)
	}
	return char
}

func (e encoding) apostrophe() []byte {
	padding := make([]byte, e.width-1)
	if e.bigEndian {
		return append(padding, '\'')
	}
	return append([]byte{'\''}, padding...)
}

// appendUnit leaves out NUL, as a spreadsheet may.
func (e encoding) appendUnit(text, unit []byte) []byte {
	switch char := e.value(unit); {
	case char == 0:
		return text
	case e.width == 1:
		return append(text, unit...)
	default:
		return utf8.AppendRune(text, char)
	}
}

func (e encoding) text(data []byte) string {
	text := make([]byte, 0, len(data)/e.width)
	for unit := range slices.Chunk(data, e.width) {
		text = e.appendUnit(text, unit)
	}
	return string(text)
}

// insert puts a mark into data at each of these offsets of its text, which are in order.
func (e encoding) insert(data []byte, offsets []int, mark []byte) []byte {
	marked := bytes.NewBuffer(make([]byte, 0, len(data)+len(offsets)*len(mark)))
	var char []byte
	at := 0
	for unit := range slices.Chunk(data, e.width) {
		if len(offsets) > 0 && at == offsets[0] {
			marked.Write(mark)
			offsets = offsets[1:]
		}
		marked.Write(unit)
		char = e.appendUnit(char[:0], unit)
		at += len(char)
	}
	return marked.Bytes()
}
