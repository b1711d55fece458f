package collyhook

import (
	"math"
	"time"
)

// A client's Timeout would run while a request waits for its turn, so it is parked
// far below zero. There net/http ignores it, and we can still read it and tell it
// from a zero or negative one that the user sets.
const parking = math.MinInt64

func parked(timeout time.Duration) time.Duration { return parking + min(timeout, math.MaxInt64/2) }

func unparked(stored time.Duration) time.Duration {
	if stored < parking/2 {
		return stored - parking
	}
	return max(stored, 0)
}
