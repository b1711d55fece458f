package bar

import "golang.org/x/term"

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
