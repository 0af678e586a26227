//go:build unix

package runcode

import (
	"context"
	"fmt"
	"syscall"

	"github.com/tetratelabs/wazero/experimental"
)

// reserveMemory maps a sandbox's memory outside Go's heap. Only the pages that
// it touches are real, growing copies nothing, and release gives all back at
// once; on the heap, one greedy script would cost several times the limit.
func reserveMemory(ctx context.Context) (_ context.Context, release func(), _ error) {
	pages, err := syscall.Mmap(-1, 0, maxMemoryBytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return nil, nil, fmt.Errorf("reserving memory for the code: %w", err)
	}
	allocate := func(_, _ uint64) experimental.LinearMemory { return mapping(pages) }
	release = func() { _ = syscall.Munmap(pages) } // fails only for a range that is not mapped
	return experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(allocate)), release, nil
}

type mapping []byte

func (m mapping) Reallocate(size uint64) []byte { return m[:size] }

func (mapping) Free() {}
