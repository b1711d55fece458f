package content

import (
	"context"
	"fmt"
	"time"
)

// Limits on one page.
const (
	// MaxBytes is the largest body.
	MaxBytes = 16 << 20
	// MaxDepth is the deepest nesting of elements, counting html and body.
	MaxDepth = 256
	// MaxNodes is the most elements, comments and pieces of text.
	MaxNodes = 1_000_000
	// MaxCells is the most cells in all Markdown tables, with those that fill short rows.
	MaxCells = 1_000_000
	// MaxTime ends a conversion that the other limits let through. It is the only
	// limit that depends on the machine, and it never gives a partial result.
	MaxTime = 20 * time.Second
)

// Limits on the ways in which a small page can cost much. No real page is near them.
const (
	maxAttributes = 512       // of one tag
	maxReopened   = 2_000_000 // elements and attributes that the parser may copy
	maxIndents    = 8_000_000 // lines, times the lists and quotes around each
	maxLinkBytes  = 64 << 20  // all links, once absolute
)

var errTooSlow = fmt.Errorf("%w: stopped after %v", ErrTooComplex, MaxTime)

// stopIfDone unwinds to convertHTML once ctx has ended. The libraries cannot be
// cancelled, so it is called from their hooks, which cannot return an error.
func stopIfDone(ctx context.Context) {
	if err := ctx.Err(); err != nil {
		panic(err)
	}
}
