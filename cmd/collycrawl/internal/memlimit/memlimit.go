// Package memlimit keeps the command's memory close to what it needs. Left alone,
// Go lets a heap grow to twice its live size and is slow to give pages back.
package memlimit

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	floor = 160 << 20
	// headroom is for the runtime's own tables.
	headroom = 16 << 20
	period   = 250 * time.Millisecond
)

// Follow sets the process's soft memory limit until ctx ends. The limit rises with
// the live heap and the stacks, so that a crawl that needs more is not slowed by
// constant collection. GOMEMLIMIT or GOGC in the environment switches it off.
func Follow(ctx context.Context) {
	if os.Getenv("GOMEMLIMIT") != "" || os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(floor))
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}, {Name: "/cpu/classes/gc/total:cpu-seconds"}}
	collecting := 0.0
	for limit, tick := int64(floor), time.Tick(period); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		metrics.Read(live)
		// A busy crawl makes so much garbage that a small heap is collected all the time. Let it grow, within the limit.
		before := collecting
		if collecting = live[2].Value.Float64(); collecting-before > period.Seconds()/10 {
			debug.SetGCPercent(800)
		}
		if wanted := limitFor(int64(live[0].Value.Uint64() + live[1].Value.Uint64())); wanted != limit {
			limit = wanted
			debug.SetMemoryLimit(limit)
		}
	}
}

func limitFor(live int64) int64 { return max(floor, live*4/3+headroom) }
