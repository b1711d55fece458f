package testsite

import (
	"runtime"
	"runtime/metrics"
	"time"
)

// IdleTime is longer than anything is kept only because it was used lately.
const IdleTime = 200 * time.Second

// LiveHeap returns the largest live heap in MB while work runs, and the live heap after IdleTime.
func LiveHeap(work func()) (busy, idle float64) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for running := true; running; busy = max(busy, marked()) {
		select {
		case <-done:
			running = false
		case <-time.After(2 * time.Second):
		}
	}
	time.Sleep(IdleTime)
	defer runtime.KeepAlive(work)
	return busy, marked()
}

// marked gives what a collection marked. HeapAlloc would add the garbage made since.
func marked() float64 {
	runtime.GC()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return float64(live[0].Value.Uint64()) / 1e6
}
