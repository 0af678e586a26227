package encoder

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
)

// bfloats are little-endian bfloat16 numbers: the upper halves of float32s.
type bfloats []byte

// widen fills a slice, whose length is a multiple of eight, from the start of b.
func (b bfloats) widen(into []float32) { widen(into, b[:2*len(into)]) }

// weights is a safetensors file, mapped into memory. A tensor that is asked
// for and does not fit sets err, so that a model can be read with one check.
type weights struct {
	file    *os.File
	mapped  []byte
	start   int // of the tensors, after the header
	tensors map[string]tensor
	err     error
}

type tensor struct {
	Type    string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

func openWeights(path string) (*weights, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	w := &weights{file: file}
	if err := w.readHeader(); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *weights) readHeader() error {
	info, err := w.file.Stat()
	if err != nil {
		return err
	}
	const lengthBytes = 8
	errFormat := errors.New("it is not a safetensors file")
	if info.Size() < lengthBytes {
		return errFormat
	}
	if w.mapped, err = syscall.Mmap(int(w.file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED); err != nil {
		return err
	}
	length, rest := binary.LittleEndian.Uint64(w.mapped), w.mapped[lengthBytes:]
	if length > uint64(len(rest)) || json.Unmarshal(rest[:length], &w.tensors) != nil {
		return errFormat
	}
	w.start = lengthBytes + int(length)
	return nil
}

func (w *weights) close() error {
	if w.mapped != nil {
		_ = syscall.Munmap(w.mapped) // fails only for what is not a mapping
	}
	return w.file.Close()
}

// locate returns where in the file a tensor starts and ends.
func (w *weights) locate(name string, shape ...int) (from, to int) {
	size := 2
	for _, length := range shape {
		size *= length
	}
	t := w.tensors[name]
	from, to = w.start+t.Offsets[0], w.start+t.Offsets[1]
	if t.Type != "BF16" || !slices.Equal(t.Shape, shape) || from < w.start || to != from+size || to > len(w.mapped) {
		w.err = fmt.Errorf("it has no whole bfloat16 tensor %s of shape %v", name, shape)
		return 0, 0
	}
	return from, to
}

func (w *weights) tensor(name string, shape ...int) bfloats {
	if from, to := w.locate(name, shape...); to > from {
		return w.mapped[from:to]
	}
	return nil
}

func (w *weights) vector(name string, length int) []float32 {
	vector := make([]float32, length)
	if data := w.tensor(name, length); data != nil {
		data.widen(vector)
	}
	return vector
}

func (w *weights) linear(name string, outputs, inputs int) linear {
	return linear{w.tensor(name+".weight", outputs, inputs), w.vector(name+".bias", outputs)}
}

func (w *weights) norm(name string, length int) norm {
	return norm{w.vector(name+".weight", length), w.vector(name+".bias", length)}
}
