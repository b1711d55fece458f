// Package bar draws a crawl's [progress.Stats] at the foot of a terminal: a bar
// or a counter, the rate, the time left, and the hosts that it is waiting for.
package bar

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/progress"
)

const redrawEvery = 200 * time.Millisecond

// Bar is a live display. It is safe for concurrent use.
type Bar struct {
	stats func() progress.Stats
	size  func() (columns, rows int)
	color bool

	mu      sync.Mutex
	screen  screen
	timer   *time.Timer
	running bool
}

// Start draws on out until Stop is called or the Stats say Done. If out is not
// a terminal, or TERM is "dumb", the Bar does nothing and never calls stats.
// With NO_COLOR set it uses no colour.
func Start(out io.Writer, stats func() progress.Stats) *Bar {
	file, ok := out.(descriptor)
	if !ok || !isTerminal(file) || os.Getenv("TERM") == "dumb" || !enableEscapes(file) {
		return &Bar{}
	}
	return start(out, stats, func() (int, int) { return windowSize(file) })
}

func start(out io.Writer, stats func() progress.Stats, size func() (int, int)) *Bar {
	b := &Bar{stats: stats, size: size, color: os.Getenv("NO_COLOR") == "", screen: screen{out: out}, running: true}
	b.redraw()
	return b
}

func (b *Bar) redraw() {
	stats := b.stats() // outside the lock: it may wait for code that is logging
	if stats.Done {
		b.Stop()
		return
	}
	columns, rows := b.size()
	// Some terminals wrap as soon as the last column is filled.
	lines := view{width: columns - 1, height: rows - 1, color: b.color, now: time.Now()}.lines(stats)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running {
		b.screen.set(lines)
		b.timer = time.AfterFunc(redrawEvery, b.redraw)
	}
}

// Stop erases the bar for good. Writers go on working. It may be called twice.
func (b *Bar) Stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer != nil {
		b.timer.Stop()
	}
	b.running = false
	b.screen.set(nil)
}

// Writer wraps w, another way to the bar's terminal, so that what is written
// appears above the bar. Each Write goes to w at once and unchanged. If there
// is no bar, or w is a file or pipe that is not a terminal, it returns w itself.
func (b *Bar) Writer(w io.Writer) io.Writer {
	file, isFile := w.(descriptor)
	inner, isWrapped := w.(*writer)
	if b.stats == nil || isFile && !isTerminal(file) || isWrapped && inner.bar == b {
		return w
	}
	return &writer{b, w}
}

type writer struct {
	bar *Bar
	to  io.Writer
}

func (w *writer) Write(p []byte) (int, error) {
	w.bar.mu.Lock()
	defer w.bar.mu.Unlock()
	return w.bar.screen.writeAbove(w.to, p)
}
