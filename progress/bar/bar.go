// Package bar draws a crawl's [progress.Stats] at the foot of a terminal: a bar
// or a counter, the rate, the time left, and the hosts that it is waiting for.
package bar

import (
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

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

const (
	eraseLine  = "\x1b[K"
	eraseBelow = "\x1b[J"
	cursorUp   = "\x1b[A"
	wrapOff    = "\x1b[?7l"
	wrapOn     = "\x1b[?7h"
	// The first row is erased apart from the rest, because some terminals take
	// eraseBelow in the top corner for a clear and copy the bar to their history.
	eraseFrame = "\r" + eraseLine + " " + eraseBelow + "\r"
)

// screen keeps a frame of a few lines below all other output.
//
// Between writes the cursor rests at the frame's start, so erasing needs no count
// of rows, which would be wrong after a resize. Every mode is set back within
// the write that set it, so a killed process leaves the terminal as it was.
type screen struct {
	out     io.Writer
	frame   string
	shown   bool
	midLine bool // other output has left a line unfinished
}

// set replaces the frame. With no lines there is none.
func (s *screen) set(lines []string) {
	if len(lines) == 0 {
		s.hide()
		s.frame = ""
		return
	}
	// Wrapping is off in case the window has shrunk since it was measured.
	s.frame = wrapOff + eraseFrame + strings.Join(lines, "\r\n") + "\r" + strings.Repeat(cursorUp, len(lines)-1) + wrapOn
	s.show()
}

func (s *screen) writeAbove(w io.Writer, p []byte) (int, error) {
	s.hide()
	n, err := w.Write(p)
	if n > 0 {
		s.midLine = p[n-1] != '\n'
	}
	s.show()
	return n, err
}

// show and hide drop write errors: a lost bar is no reason to end a crawl.
func (s *screen) show() {
	if s.frame != "" && !s.midLine {
		_, _ = io.WriteString(s.out, s.frame)
		s.shown = true
	}
}

func (s *screen) hide() {
	if s.shown {
		_, _ = io.WriteString(s.out, eraseFrame)
		s.shown = false
	}
}

// descriptor is the part of *os.File that leads to its terminal.
type descriptor interface{ Fd() uintptr }

func isTerminal(file descriptor) bool { return term.IsTerminal(int(file.Fd())) }

func windowSize(file descriptor) (columns, rows int) {
	columns, rows, err := term.GetSize(int(file.Fd()))
	if err != nil || columns <= 0 || rows <= 0 {
		return 80, 24 // serial lines and some containers report no size
	}
	return columns, rows
}
