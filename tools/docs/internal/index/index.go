// Package index finds the passages that may answer a query, among all of them: by BM25 over
// their words, and by sketches of their vectors. An index is built once, and never changed.
package index

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"maps"
	"slices"

	"github.com/errandbot/errand/tools/docs/internal/words"
)

// Format must change whenever the same passages would give another index. Stored ones are then built again.
const Format = "2"

const (
	// A word counts this many times in a heading or in a document's name.
	titleWeight = 2
	// A section with more passages counts as several, or an answer would be lost in a long text without headings.
	sectionPassages = 4
)

// Passage is what an index is built from. Those of one document follow each other.
type Passage struct {
	Document    int64
	Position    int32
	Title, Text string
	// InTable says that the text has rows of a table.
	InTable bool
	// Vector is from Pack, or nil.
	Vector []byte
}

// Index covers a few thousand passages, which it knows by number. Its fields are exported for gob.
type Index struct {
	// These have an item for each passage. Lengths count tokens.
	Documents []int64
	Positions []int32
	Lengths   []uint32
	// Continues says that it is of the same section as the one before.
	Continues []bool
	InTable   []bool

	Languages []string
	// Terms are sorted. The postings of the i-th lie between Starts[i] and Starts[i+1]. Each is
	// two varints: how far its passage's number is from the one before, and how often it has the term.
	Terms    []words.Term
	Starts   []uint32
	Postings []byte

	Sketches Sketches
}

// Build indexes passages.
func Build(ctx context.Context, stemmer words.Stemmer, passages []Passage) (x *Index, err error) {
	x = &Index{Sketches: sketch(passages)}
	var texts [][]string
	section := 0
	for i, p := range passages {
		if i == 0 || p.Document != passages[i-1].Document {
			texts = append(texts, nil)
		}
		texts[len(texts)-1] = append(texts[len(texts)-1], p.Title, p.Text)
		x.Documents, x.Positions = append(x.Documents, p.Document), append(x.Positions, p.Position)
		if i-section == sectionPassages || p.Document != passages[section].Document || p.Title != passages[section].Title {
			section = i
		}
		x.Continues, x.InTable = append(x.Continues, i > section), append(x.InTable, p.InTable)
	}

	x.Lengths = make([]uint32, len(passages))
	lists, taken := postingLists{}, 0
	x.Languages, err = words.Analyse(ctx, stemmer, texts, func(tokens []words.Token) {
		// Titles and texts come by turns.
		number, weight := taken/2, [2]uint32{titleWeight, 1}[taken%2]
		for i, token := range tokens {
			lists.add(number, token.Exact, weight)
			lists.add(number, token.Loose, weight)
			if i > 0 && x.InTable[number] {
				lists.add(number, pairOf(tokens[i-1].Exact, token.Exact), weight)
			}
		}
		x.Lengths[number] += uint32(len(tokens))
		taken++
	})
	if err != nil {
		return nil, err
	}
	x.Terms, x.Starts = slices.Sorted(maps.Keys(lists)), []uint32{0}
	for _, term := range x.Terms {
		var previous uint32
		for _, p := range lists[term] {
			x.Postings = binary.AppendUvarint(binary.AppendUvarint(x.Postings, uint64(p.number-previous)), uint64(p.count))
			previous = p.number
		}
		x.Starts = append(x.Starts, uint32(len(x.Postings)))
	}
	return x, nil
}

// posting says how often a passage or a section has a term.
type posting struct{ number, count uint32 }

type postingLists map[words.Term][]posting

func (l postingLists) add(passage int, term words.Term, weight uint32) {
	if list := l[term]; len(list) > 0 && list[len(list)-1].number == uint32(passage) {
		list[len(list)-1].count += weight
	} else if term != 0 {
		l[term] = append(list, posting{uint32(passage), weight})
	}
}

// appendPostings adds those of a term, with the passages numbered from first.
func (x *Index) appendPostings(postings []posting, term words.Term, first int) []posting {
	i, found := slices.BinarySearch(x.Terms, term)
	if !found {
		return postings
	}
	passage := uint32(first)
	for data := x.Postings[x.Starts[i]:x.Starts[i+1]]; len(data) > 0; {
		gap, n := binary.Uvarint(data)
		count, m := binary.Uvarint(data[n:])
		passage, data = passage+uint32(gap), data[n+m:]
		postings = append(postings, posting{passage, uint32(count)})
	}
	return postings
}

// Encode returns the index as it is stored.
func (x *Index) Encode() ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(x)
	return data.Bytes(), err
}

// Decode undoes Encode.
func Decode(data []byte) (*Index, error) {
	x := new(Index)
	return x, gob.NewDecoder(bytes.NewReader(data)).Decode(x)
}
