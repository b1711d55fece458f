// Package filelimit sizes connections to the process's limit on open files.
package filelimit

import (
	"strings"
	"syscall"
)

const (
	// spareFiles are left for the program's own files.
	spareFiles = 64
	most       = 1 << 20
)

// Sockets returns how many connections may be in use, and how many more may be idle.
func Sockets() int { return max(1, (openFiles()-spareFiles)/2) }

// Exhausted reports whether err comes from that limit, which is no fault of any site.
func Exhausted(err error) bool {
	// A failed name lookup keeps only the text of its cause.
	return err != nil && strings.Contains(err.Error(), syscall.EMFILE.Error())
}
