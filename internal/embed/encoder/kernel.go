package encoder

const (
	// width is how many tokens are worked on at once: one for each SIMD lane.
	width = 16
	// tileRows is how many rows of a matrix one call of multiply takes.
	tileRows = 8
)

// lanes holds one feature of width tokens.
type lanes [width]float32

// multiply sets out to the product of a matrix, stored row by row, and in. The
// matrix has len(out) rows, which must be a multiple of tileRows.
func multiply(out []lanes, matrix []float32, in []lanes) {
	for row := 0; row < len(out); row += tileRows {
		multiplyTile((*[tileRows]lanes)(out[row:]), matrix[row*len(in):(row+tileRows)*len(in)], in)
	}
}

func multiplyPortably(out *[tileRows]lanes, matrix []float32, in []lanes) {
	for row := range out {
		weights := matrix[row*len(in):][:len(in)]
		for lane := 0; lane < width; lane += 4 {
			var a, b, c, d float32
			for i, weight := range weights {
				x := in[i][lane : lane+4]
				a, b, c, d = a+weight*x[0], b+weight*x[1], c+weight*x[2], d+weight*x[3]
			}
			copy(out[row][lane:], []float32{a, b, c, d})
		}
	}
}
