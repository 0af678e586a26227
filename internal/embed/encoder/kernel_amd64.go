package encoder

import "golang.org/x/sys/cpu"

func multiplyTile(out *[tileRows]lanes, matrix []float32, in []lanes) {
	switch {
	case cpu.X86.HasAVX512F:
		multiply8AVX512(&out[0], &matrix[0], &in[0], len(in))
	case cpu.X86.HasAVX2 && cpu.X86.HasFMA:
		multiply4AVX2(&out[0], &matrix[0], &in[0], len(in))
		multiply4AVX2(&out[4], &matrix[4*len(in)], &in[0], len(in))
	default:
		multiplyPortably(out, matrix, in)
	}
}

//go:noescape
func multiply8AVX512(out *lanes, matrix *float32, in *lanes, columns int)

//go:noescape
func multiply4AVX2(out *lanes, matrix *float32, in *lanes, columns int)

// widen takes twice as many bytes as numbers, and eight numbers or a multiple.
//
//go:noescape
func widen(into []float32, from []byte)
