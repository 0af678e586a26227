// Package stack gives a new goroutine the stack that it is going to need.
package stack

// frame is more than half of 32 KB, so that no smaller stack holds it.
type frame [20 << 10]byte

// Grow makes the stack 32 KB at once. Call it first, while there are hardly any frames to move.
// Go starts a goroutine with a small stack, and moves every frame each time that it has to double it.
// For the short-lived goroutines of a turn, that was 7% of the processor time.
//
//go:noinline
func Grow() {
	var f frame
	keep(&f)
}

// keep uses the frame, or the compiler would leave it out.
//
//go:noinline
func keep(*frame) {}
