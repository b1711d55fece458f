// Package progress counts what a crawl has done and reports it, as JSON lines
// for a parent process and as a [Stats] snapshot.
//
// A [Tracker] writes the lines and a [Reader] reads them. Package bar draws
// Stats on a terminal, and package metrics serves them over HTTP.
package progress

import (
	"io"
	"sync"
	"time"
)

// Config sets up a [Tracker]. Every field is optional.
type Config struct {
	// Output gets the JSON lines, one Write each. With nil there are none. Writes
	// never overlap, but some come from a timer until Close.
	Output io.Writer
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

// Totals are the counts that are kept where requests are sent, over all hosts.
type Totals struct {
	Deferrals int           // requests that had to wait for their host's turn or a hold
	Halvings  int           // times that a host's rate was halved
	Waited    time.Duration // the sum of all requests' waits
	Traffic   Traffic
}

// Tracker counts the URLs of a crawl and writes a [Line] as they end. It keeps
// no URLs: the caller sees to it that each is counted once. Methods take a
// lower-case host name and count under its [Scope].
//
// A Tracker is safe for concurrent use, and needs no Close to be collected
// once nothing is queued. Make one with [NewTracker].
type Tracker struct {
	pace   func(host string) Pace
	totals func() Totals

	// writing keeps lines in order. It is taken before mu and held during a
	// Write, so that a stalled reader does not block Queue or Stats.
	writing  sync.Mutex
	writeErr error

	walking sync.Mutex // lets one Stats at a time refresh the overview; taken before mu

	mu      sync.Mutex
	output  io.Writer // set under writing and mu, so either is enough to read it
	limit   int       // the cap on a scope's pages, or 0
	closed  bool
	beating bool // the heartbeat's timer is set

	scopes map[string]*scope
	hosts  map[string]*host
	idled  int // updates that left a host idle, since hosts were last forgotten

	sum                        counts
	total                      int
	hasTotal                   bool
	rate                       meter
	ended, reopened            map[Outcome]reasonCounts
	dropped, observed, changes reasonCounts
	bytesSaved                 int64
	overview                   Stats // the fields that take a walk over every scope
	overviewAt                 time.Time
}

// NewTracker returns a Tracker with nothing counted.
func NewTracker(c Config) *Tracker {
	if c.Pace == nil {
		c.Pace = func(string) Pace { return Pace{} }
	}
	if c.Totals == nil {
		c.Totals = func() Totals { return Totals{} }
	}
	return &Tracker{
		pace: c.Pace, totals: c.Totals, output: c.Output,
		scopes: map[string]*scope{}, hosts: map[string]*host{},
		ended: map[Outcome]reasonCounts{}, reopened: map[Outcome]reasonCounts{},
		dropped: reasonCounts{OutOfScope: 0}, // so that it never counts as "other"
	}
}

// SetCap sets the most pages that are requested in a scope, or 0 for no cap.
// The Tracker reports it and does not enforce it.
func (t *Tracker) SetCap(pages int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.limit, t.total = max(pages, 0), 0
	for _, s := range t.scopes {
		t.total += s.total(t.limit)
	}
}

// LiftCap says that the host's scope goes on past the cap, as a long list of named URLs may.
func (t *Tracker) LiftCap(hostName string) {
	t.update(hostName, func(h *host) { h.scope.uncapped = true })
}

// Queue counts one more URL that waits or is in flight.
func (t *Tracker) Queue(hostName string) {
	t.update(hostName, func(h *host) { t.addQueued(h, 1) })
}

// Unqueue takes away n queued URLs that will not be requested after all.
func (t *Tracker) Unqueue(hostName string, n int) {
	if n > 0 {
		t.update(hostName, func(h *host) { t.addQueued(h, -n) })
	}
}

// Finish counts the end of a queued URL and writes a line. A reason is a short
// fixed word, and may be empty for [Read].
func (t *Tracker) Finish(hostName string, o Outcome, reason string) {
	t.updateAndReport(hostName, func(h *host) bool {
		now := time.Now()
		if h.queued > 1 || h.skipSample || t.reporting() { // otherwise no estimate is made from the pace
			h.setPace(t.pace(h.name))
		}
		if o != Skipped { // most skips cost no request
			h.pageEnded(now)
			h.scope.work.rate.mark(now)
			t.rate.mark(now)
		}
		h.since = now
		t.addQueued(h, -1)
		t.addEnded(h.scope, o, reason, 1)
		return true
	})
}

// Reopen takes back a Finish with the same arguments, and queues the URL again.
func (t *Tracker) Reopen(hostName string, o Outcome, reason string) {
	t.update(hostName, func(h *host) {
		inScope, o := h.scope.of(o)
		if key := t.ended[o].key(reason); *inScope > 0 && t.ended[o][key] > 0 {
			t.addEnded(h.scope, o, key, -1)
			t.reopened[o] = t.reopened[o].plus(key, 1)
		}
		t.addQueued(h, 1)
	})
}

// Restore counts a URL that ended in an earlier run.
func (t *Tracker) Restore(hostName string, o Outcome, reason string) {
	t.update(hostName, func(h *host) { t.addEnded(h.scope, o, reason, 1) })
}

// Drop counts n URLs that were never queued, for a reason such as [OutOfScope].
func (t *Tracker) Drop(reason string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n > 0 {
		t.dropped = t.dropped.plus(reason, n)
	}
}

// BeginListing puts the host's scope in [PhaseListings] until the matching
// EndListing. Calls may nest; a line is written when the phase changes.
func (t *Tracker) BeginListing(hostName string) {
	t.updateAndReport(hostName, func(h *host) bool {
		w := h.scope.work
		w.listings++
		if w.listings == 1 {
			w.lister = h
		}
		return w.listings == 1
	})
}

// EndListing ends one BeginListing.
func (t *Tracker) EndListing(hostName string) {
	t.updateAndReport(hostName, func(h *host) bool {
		w := h.scope.work
		if w.listings == 0 {
			return false
		}
		h.skipSample = true // the wait for the next page included the requests for sitemaps
		w.listings--
		return w.listings == 0
	})
}

// Expect adds n listed URLs, which may be 0, to the total of the host's scope
// and writes a line. From then on the scope's lines have a total.
func (t *Tracker) Expect(hostName string, n int) {
	t.updateAndReport(hostName, func(h *host) bool {
		h.scope.listed += max(n, 0)
		h.scope.hasTotal, t.hasTotal = true, true
		return true
	})
}

// Unexpect takes a listed URL that was skipped out of the total. Call it
// before Finish, so that the line shows it.
func (t *Tracker) Unexpect(hostName string) {
	t.update(hostName, func(h *host) { h.scope.listed-- })
}

// Throttle counts one response that asked for less, such as a 429 or 503.
func (t *Tracker) Throttle(hostName string) {
	t.update(hostName, func(h *host) {
		h.scope.throttled++
		t.sum.throttled++
		h.skipSample = true
	})
}

// Observe counts a page that was read, but that would have been skipped for
// this reason if the rules were enforced.
func (t *Tracker) Observe(reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.observed = t.observed.plus(reason, 1)
}

// CountChange counts a URL that was compared with an earlier copy, by what came of it:
// "new", "changed", "unchanged" or "gone". bytesSaved is the size of a page that was not downloaded.
func (t *Tracker) CountChange(change string, bytesSaved int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.changes = t.changes.plus(change, 1)
	t.bytesSaved += int64(max(bytesSaved, 0))
}

// update applies change to the named host and keeps the crawl's total in step.
func (t *Tracker) update(hostName string, change func(*host)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.apply(hostName, change)
}

// apply is update for a caller that holds t.mu.
func (t *Tracker) apply(hostName string, change func(*host)) *scope {
	h := t.host(hostName)
	s := h.scope
	totalBefore, wasActive := s.total(t.limit), s.active()
	change(h)
	t.total += s.total(t.limit) - totalBefore
	s.work.latest = h
	if s.active() && !wasActive {
		s.work.silentSince = time.Now()
		t.armHeartbeat()
	}
	if !h.busy() {
		t.idled++
	}
	return s
}

// addEnded needs t.mu.
func (t *Tracker) addEnded(s *scope, o Outcome, reason string, n int) {
	inScope, o := s.of(o)
	inCrawl, _ := t.sum.of(o)
	*inScope += n
	*inCrawl += n
	t.ended[o] = t.ended[o].plus(reason, n)
}
