package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/errandbot/errand/internal/clock"
)

// paceGC bounds how far garbage may pile up. Go lets the heap double between
// collections, which is right for a small one but doubles the cost of thousands
// of waiting turns. A memory limit would instead collect without pause once the
// live heap passed it. GOGC, if set, overrides this.
func paceGC(ctx context.Context) {
	const (
		headroom     = 64 << 20
		leastPercent = 20
	)
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.FreeOSMemory() // what starting up left behind
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	for current := 100; clock.Sleep(ctx, 500*time.Millisecond) == nil; {
		metrics.Read(samples)
		live := samples[0].Value.Uint64() + samples[1].Value.Uint64()
		if percent := max(int(100*headroom/max(live, headroom)), leastPercent); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}
}
