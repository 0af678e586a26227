//go:build !unix

package runcode

import "context"

// reserveMemory leaves a sandbox's memory on Go's heap.
func reserveMemory(ctx context.Context) (_ context.Context, release func(), _ error) {
	return ctx, func() {}, nil
}
