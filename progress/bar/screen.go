package bar

import (
	"io"
	"strings"

	"golang.org/x/term"
)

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
