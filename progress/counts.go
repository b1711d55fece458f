package progress

import (
	"maps"
	"strings"
)

// Outcome is how a URL ended.
type Outcome string

// The outcomes of a URL.
const (
	Read    Outcome = "read"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// OutOfScope is the reason for dropping a URL that lies outside the crawl.
const OutOfScope = "out-of-scope"

// counts are kept for each scope, and as a sum for the whole crawl.
type counts struct {
	read, failed, skipped, queued, throttled int
}

// of returns the counter for o. An unknown outcome counts as a failure, so
// that no URL vanishes.
func (c *counts) of(o Outcome) (*int, Outcome) {
	switch o {
	case Read:
		return &c.read, o
	case Skipped:
		return &c.skipped, o
	default:
		return &c.failed, Failed
	}
}

const (
	maxReasons  = 64
	otherReason = "other"
)

// reasonCounts holds a count for each reason. A key is never removed, so that a
// reason keeps the key that it was first given.
type reasonCounts map[string]int

// key returns the key that reason is counted under.
func (c reasonCounts) key(reason string) string {
	if _, known := c[reason]; known || reason != "" && len(c) < maxReasons {
		return reason
	}
	return otherReason
}

// plus adds n to a reason's count. Like append, it returns c, which may be nil at first.
func (c reasonCounts) plus(reason string, n int) reasonCounts {
	if c == nil {
		c = reasonCounts{}
	}
	c[c.key(strings.Clone(reason))] += n
	return c
}

// snapshot returns a copy without the reasons that stand at zero.
func (c reasonCounts) snapshot() map[string]int {
	out := map[string]int{}
	maps.Copy(out, c)
	maps.DeleteFunc(out, func(_ string, n int) bool { return n == 0 })
	return out
}
