//go:build !amd64 && !arm64

package encoder

func multiplyTile(out *[tileRows]lanes, matrix []float32, in []lanes) {
	multiplyPortably(out, matrix, in)
}
