package progress_test

import (
	"fmt"
	"io"
	"runtime"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/progress"
)

// queuedTracker returns a Tracker with one URL queued on each of n hosts.
func queuedTracker(format string, n int) *progress.Tracker {
	tr := progress.NewTracker(progress.Config{Pace: func(string) progress.Pace { return progress.Pace{Interval: time.Second} }})
	for i := range n {
		tr.Queue(fmt.Sprintf(format, i))
	}
	return tr
}

func BenchmarkQueue(b *testing.B) {
	tr := progress.NewTracker(progress.Config{})
	for b.Loop() {
		tr.Queue(site)
	}
}

func BenchmarkLine(b *testing.B) {
	for _, hosts := range []int{1, 10_000} {
		b.Run(fmt.Sprint("hosts=", hosts), func(b *testing.B) {
			tr := queuedTracker("h%d."+site, hosts)
			tr.SetOutput(io.Discard)
			defer tr.Close()
			for b.Loop() {
				tr.Queue("h0." + site)
				tr.Finish("h0."+site, progress.Read, "")
			}
		})
	}
}

func BenchmarkStatsOf100000Scopes(b *testing.B) {
	const format, scopes = "site-%d.com", 100_000
	b.Run("afresh", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			tr := queuedTracker(format, scopes)
			b.StartTimer()
			tr.Stats()
		}
	})
	b.Run("repeated", func(b *testing.B) {
		tr := queuedTracker(format, scopes)
		for b.Loop() {
			tr.Stats()
		}
	})
}

func BenchmarkScopeMemory(b *testing.B) {
	const format, scopes = "site-%d.com", 100_000
	perScope := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc) / scopes
	}
	for b.Loop() {
		before := perScope()
		tr := queuedTracker(format, scopes)
		b.ReportMetric(perScope()-before, "B/busy")
		for i := range scopes {
			tr.Finish(fmt.Sprintf(format, i), progress.Read, "")
		}
		b.ReportMetric(perScope()-before, "B/finished")
		runtime.KeepAlive(tr)
	}
}
