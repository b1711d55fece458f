package progress

import (
	"math"
	"slices"
	"time"
)

// A scope with more than sweepAlways hosts has them all looked at only once in
// sweepEvery, so that a line's cost does not grow with their number.
const (
	sweepAlways = 32
	sweepEvery  = time.Second
)

// estimate is a time left. It is in seconds because a product of pages and
// intervals can overflow a Duration.
type estimate struct {
	seconds float64
	known   bool
}

// concurrentWith returns the time for e and other running side by side.
func (e estimate) concurrentWith(other estimate) estimate {
	return estimate{max(e.seconds, other.seconds), e.known || other.known}
}

func duration(seconds float64) time.Duration {
	if nanos := math.Round(seconds * float64(time.Second)); nanos < math.MaxInt64 {
		return time.Duration(nanos)
	}
	return math.MaxInt64
}

// The methods below need t.mu.

// timeLeft estimates when s ends, which is when its slowest host does.
func (t *Tracker) timeLeft(s *scope, now time.Time) estimate {
	w := s.work
	switch {
	case s.total(t.limit) <= s.pages():
		return estimate{known: !s.listing()}
	case w == nil:
		return estimate{}
	case s.queued == 0:
		return t.hostTimeLeft(w.latest, now)
	case len(w.hosts) <= sweepAlways || now.Sub(w.sweptAt) >= sweepEvery:
		return t.sweep(s, now, func(*host) {})
	}
	age := now.Sub(w.sweptAt).Seconds()
	latest := t.hostTimeLeft(w.latest, now)
	latest.seconds += age
	w.swept = w.swept.concurrentWith(latest)
	return estimate{w.swept.seconds - age, w.swept.known}
}

// sweep looks at the pace of each busy host in s, and passes it to visit,
// which may let go of t.mu for a moment.
func (t *Tracker) sweep(s *scope, now time.Time, visit func(*host)) estimate {
	var left estimate
	w := s.work
	for _, h := range slices.Clone(w.hosts) {
		if h.busy() {
			left = left.concurrentWith(t.hostTimeLeft(h, now))
			visit(h)
		}
	}
	w.sweptAt, w.swept = now, left
	return left
}

// hostTimeLeft estimates h's part of its scope. The pages left differ from
// those queued when a cap cuts them or a sitemap lists more, so they are
// shared out in proportion to the hosts' queues.
func (t *Tracker) hostTimeLeft(h *host, now time.Time) estimate {
	h.setPace(t.pace(h.name))
	s := h.scope
	pages := float64(s.total(t.limit) - s.pages())
	if s.queued > 0 {
		pages = math.Ceil(pages * float64(h.queued) / float64(s.queued))
	}
	if pages <= 0 {
		return estimate{known: h.queued > 0}
	}
	return h.timeFor(pages, now)
}

// timingSamples is about how many recent pages the time a page is a mean of.
const timingSamples = 24

// timing measures how long a host takes for a page. It leaves out holds and
// paces that no longer apply, which say nothing about the pages to come.
type timing struct {
	pace       Pace      // as last seen
	heldUntil  time.Time // the end of the latest hold ever seen
	since      time.Time // when the wait for the next page began
	skipSample bool      // that wait says nothing about the pages to come
	lastPage   time.Time
	mean       time.Duration
	samples    int
}

func (m *timing) setPace(p Pace) {
	// A mean well above the old interval measured the site, and still holds.
	if p.Interval < m.pace.Interval && m.mean/2 < m.pace.Interval {
		m.mean, m.samples, m.skipSample = 0, 0, true
	}
	if p.HoldUntil.After(m.heldUntil) {
		m.heldUntil = p.HoldUntil
	}
	m.pace = p
}

func (m *timing) pageEnded(now time.Time) {
	if !m.skipSample && !m.heldUntil.After(m.since) {
		m.samples = min(m.samples+1, timingSamples)
		m.mean += (now.Sub(m.since) - m.mean) / time.Duration(m.samples)
	}
	m.skipSample, m.lastPage = false, now
}

// timeFor estimates how long the host needs for so many pages.
func (m *timing) timeFor(pages float64, now time.Time) estimate {
	hold, perPage := max(m.pace.HoldUntil.Sub(now), 0), max(m.pace.Interval, m.mean)
	return estimate{
		seconds: hold.Seconds() + pages*perPage.Seconds(),
		known:   hold > 0 || perPage > 0 || m.samples > 0,
	}
}
