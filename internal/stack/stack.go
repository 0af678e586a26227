// Package stack gives a new goroutine the stack that it is going to need.
package stack

// Go starts a goroutine with a small stack, and moves every frame each time that it has to double it.
// For the short-lived goroutines of a turn, that was 7% of the processor time.

// Grow doubles the stack to 32 KB at once. Call it first, while there are hardly any frames to move.
//
//go:noinline
func Grow() {
	var frame [20 << 10]byte
	keep(&frame)
}

//go:noinline
func keep(*[20 << 10]byte) {}
