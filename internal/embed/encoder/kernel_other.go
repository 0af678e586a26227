//go:build !amd64 && !arm64

package encoder

import (
	"encoding/binary"
	"math"
)

func multiplyTile(out *[tileRows]lanes, matrix []float32, in []lanes) {
	multiplyPortably(out, matrix, in)
}

func widen(into []float32, from []byte) {
	for i := range into {
		into[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(from[2*i:])) << 16)
	}
}
