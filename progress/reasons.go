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

func (c reasonCounts) add(reason string, n int) {
	c[c.key(strings.Clone(reason))] += n
}

// snapshot returns a copy without the reasons that stand at zero.
func (c reasonCounts) snapshot() map[string]int {
	out := maps.Clone(c)
	maps.DeleteFunc(out, func(_ string, n int) bool { return n == 0 })
	return out
}
