package progress

import (
	"container/list"
	"io"
	"sync"
	"time"
)

// Tracker counts the URLs of a crawl and writes a [Line] as they end. It keeps
// no URLs: the caller sees to it that each is counted once. Methods take a
// lower-case host name and count under its [Scope].
//
// A Tracker is safe for concurrent use, and needs no Close to be collected
// once nothing is queued. Make one with [NewTracker].
type Tracker struct {
	limit  int
	pace   func(host string) Pace
	totals func() Totals

	// writing keeps lines in order. It is taken before mu and held during a
	// Write, so that a stalled reader does not block Queue or Stats.
	writing  sync.Mutex
	writeErr error

	walking sync.Mutex // lets one Stats at a time refresh the overview; taken before mu

	mu      sync.Mutex
	output  io.Writer
	closed  bool
	beating bool // a heartbeat is due

	scopes    map[string]*scope
	active    list.List // of *scope with work left, longest silent first
	hosts     map[string]*host
	peakHosts int
	idle      []*host // oldest first

	sum               counts
	total             int
	hasTotal          bool
	rate              meter
	ended, reopened   map[Outcome]reasonCounts
	dropped, observed reasonCounts
	changes           reasonCounts // nil until a page is compared
	bytesSaved        int64
	overview          overview
}

// NewTracker returns a Tracker with nothing counted.
func NewTracker(c Config) *Tracker {
	t := &Tracker{
		limit:    max(c.Cap, 0),
		pace:     c.Pace,
		totals:   c.Totals,
		output:   c.Output,
		scopes:   map[string]*scope{},
		hosts:    map[string]*host{},
		ended:    map[Outcome]reasonCounts{Read: {}, Failed: {}, Skipped: {}},
		reopened: map[Outcome]reasonCounts{Read: {}, Failed: {}, Skipped: {}},
		dropped:  reasonCounts{OutOfScope: 0},
		observed: reasonCounts{},
	}
	if t.pace == nil {
		t.pace = func(string) Pace { return Pace{} }
	}
	if t.totals == nil {
		t.totals = func() Totals { return Totals{} }
	}
	return t
}

// SetCap replaces Config.Cap.
func (t *Tracker) SetCap(pages int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.limit, t.total = max(pages, 0), 0
	for _, s := range t.scopes {
		t.total += s.total(t.limit)
	}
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
		if h.queued > 1 || h.skipSample || t.reporting() { // else no estimate needs it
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
			t.reopened[o][key]++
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
		t.dropped.add(reason, n)
	}
}

// BeginListing puts the host's scope in [PhaseListings] until the matching
// EndListing. Calls may nest; a line is written when the phase changes.
func (t *Tracker) BeginListing(hostName string) {
	t.updateAndReport(hostName, func(h *host) bool {
		w := h.scope.work
		w.listings++
		if w.listings > 1 {
			return false
		}
		w.lister = h
		return true
	})
}

// EndListing ends one BeginListing.
func (t *Tracker) EndListing(hostName string) {
	t.updateAndReport(hostName, func(h *host) bool {
		w := h.scope.work
		if w.listings == 0 {
			return false
		}
		h.skipSample = true // sitemaps took the pages' turns
		w.listings--
		if w.listings > 0 {
			return false
		}
		t.markIdle(w.lister)
		return true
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
	t.observed.add(reason, 1)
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
	before := h.scope.total(t.limit)
	change(h)
	t.total += h.scope.total(t.limit) - before
	t.updateBusy(h)
	return h.scope
}

// addEnded needs t.mu.
func (t *Tracker) addEnded(s *scope, o Outcome, reason string, n int) {
	inScope, o := s.of(o)
	inCrawl, _ := t.sum.of(o)
	*inScope += n
	*inCrawl += n
	t.ended[o].add(reason, n)
}
