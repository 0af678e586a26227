package main

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/errandbot/errand/internal/clock"
)

// paceGC sets how much garbage may pile up between collections. Go allows as
// much as is live. For a small heap under load that means collecting many times
// a second, and for thousands of waiting turns it doubles their cost. A memory
// limit would instead collect without pause once the live heap passed it.
func paceGC(ctx context.Context) {
	const (
		interval                  = 500 * time.Millisecond
		busyGarbage, mostGarbage  = 32 << 20, 64 << 20
		leastPercent, mostPercent = 20, 400
	)
	current := 100
	if chosen := debug.SetGCPercent(current); chosen != current { // through GOGC
		debug.SetGCPercent(chosen)
		return
	}
	debug.FreeOSMemory() // what starting up left behind
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	for metrics.Read(samples); clock.Sleep(ctx, interval) == nil; {
		before := samples[2].Value.Uint64()
		metrics.Read(samples)
		live, allocated := samples[0].Value.Uint64()+samples[1].Value.Uint64(), samples[2].Value.Uint64()-before
		garbage := max(min(live, mostGarbage), min(allocated, busyGarbage))
		if percent := min(max(int(100*garbage/max(live, 1)), leastPercent), mostPercent); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}
}
