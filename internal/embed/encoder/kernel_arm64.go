package encoder

func multiplyTile(out *[tileRows]lanes, matrix []float32, in []lanes) {
	multiply4NEON(&out[0], &matrix[0], &in[0], len(in))
	multiply4NEON(&out[4], &matrix[4*len(in)], &in[0], len(in))
}

//go:noescape
func multiply4NEON(out *lanes, matrix *float32, in *lanes, columns int)

// widen takes twice as many bytes as numbers, and eight numbers or a multiple.
//
//go:noescape
func widen(into []float32, from []byte)
