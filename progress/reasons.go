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

// tally counts by reason. A key is never removed, so that a reason keeps the
// key that it was first given.
type tally map[string]int

// key returns the key that reason is counted under.
func (c tally) key(reason string) string {
	if _, known := c[reason]; known || reason != "" && len(c) < maxReasons {
		return reason
	}
	return otherReason
}

func (c tally) add(reason string, n int) {
	c[c.key(strings.Clone(reason))] += n
}

// snapshot returns a copy without the reasons that stand at zero.
func (c tally) snapshot() map[string]int {
	out := make(map[string]int, len(c))
	maps.Copy(out, c)
	maps.DeleteFunc(out, func(_ string, n int) bool { return n == 0 })
	return out
}
