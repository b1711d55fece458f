package progress

import (
	"io"
	"time"
)

// Config sets up a [Tracker]. Every field is optional.
type Config struct {
	// Output gets the JSON lines, one Write each. With nil there are none. Writes
	// never overlap, but some come from a timer until Close.
	Output io.Writer
	// Cap is the most pages that are requested in a scope, or 0 for no cap.
	// The Tracker reports it and does not enforce it.
	Cap int
	// Pace gives a host's pace now. It runs under the Tracker's lock, so it
	// must not call the Tracker or wait for code that does.
	Pace func(host string) Pace
	// Totals gives the rate limiter's counts.
	Totals func() Totals
}

// Pace is how fast one host may be asked.
type Pace struct {
	// Interval is the time between requests that is in force now.
	Interval time.Duration
	// HoldUntil is when the host's hold ends; zero or past if there is none.
	HoldUntil time.Time
	// Reason says why the host is held or slow: "retry-after", "back-off",
	// "quota", "down", "blocked", "challenge", "crawl-delay", or "" at its usual pace.
	Reason string
	// Asked is the length of the hold that was asked for.
	Asked time.Duration
}

// Totals are a rate limiter's counts over all hosts.
type Totals struct {
	Deferrals int           // requests that had to wait for their host's turn or a hold
	Halvings  int           // times that a host's rate was halved
	Waited    time.Duration // the sum of all requests' waits
}
