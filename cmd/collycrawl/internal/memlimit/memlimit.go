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
	// manyStacks is what some hundreds of busy hosts take. Every collection has to scan them.
	manyStacks = 8 << 20
)

// Follow sets the process's soft memory limit until ctx ends. The limit rises with
// the live heap and the stacks, so that a crawl that needs more is not slowed by
// constant collection. GOMEMLIMIT or GOGC in the environment switches it off.
func Follow(ctx context.Context) {
	if userHasChosen() {
		return
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(floor))
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for limit, tick := int64(floor), time.Tick(250*time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		metrics.Read(live)
		if live[1].Value.Uint64() > manyStacks {
			CollectLess()
		}
		if wanted := limitFor(int64(live[0].Value.Uint64() + live[1].Value.Uint64())); wanted != limit {
			limit = wanted
			debug.SetMemoryLimit(limit)
		}
	}
}

// CollectLess lets the heap grow to nine times its live size, within Follow's limit. Converting
// a page makes megabytes of garbage, and a small heap would be collected for each one.
func CollectLess() {
	if !userHasChosen() {
		debug.SetGCPercent(800)
	}
}

func userHasChosen() bool { return os.Getenv("GOMEMLIMIT") != "" || os.Getenv("GOGC") != "" }

func limitFor(live int64) int64 { return max(floor, live*4/3+headroom) }
