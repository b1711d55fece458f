package progress

import (
	"math"
	"time"
)

// A scope with more than sweepAlways hosts has them all looked at only once in
// sweepEvery, so that a line's cost does not grow with their number.
const (
	sweepAlways = 32
	sweepEvery  = time.Second
)

// unknown is the time left while there is nothing to judge it by. It is below every
// estimate, so max gives the time for hosts that run side by side. Estimates are
// in seconds because a product of pages and intervals can overflow a Duration.
const unknown = -1.0

func duration(seconds float64) time.Duration {
	if nanos := math.Round(seconds * float64(time.Second)); nanos < math.MaxInt64 {
		return time.Duration(nanos)
	}
	return math.MaxInt64
}

// The methods below need t.mu.

// timeLeft estimates when s ends, which is when its slowest host does.
func (t *Tracker) timeLeft(s *scope, now time.Time) float64 {
	w, finished := s.work, s.total(t.limit) <= s.pages()
	switch {
	case finished && !s.listing():
		return 0
	case finished || w == nil:
		return unknown
	case s.queued == 0:
		return t.hostTimeLeft(w.latest, now)
	case len(w.hosts) <= sweepAlways || now.Sub(w.sweptAt) >= sweepEvery:
		return t.sweep(s, now, func(*host) {})
	}
	// Between sweeps the last one counts down, and only the latest host can raise it.
	age := now.Sub(w.sweptAt).Seconds()
	if latest := t.hostTimeLeft(w.latest, now); latest >= 0 {
		w.swept = max(w.swept, latest+age)
	}
	return w.swept - age
}

// sweep returns the time left of the slowest busy host in s. It passes each busy
// host to visit, which may let go of t.mu for a moment.
func (t *Tracker) sweep(s *scope, now time.Time, visit func(*host)) float64 {
	w, left := s.work, unknown
	for _, h := range w.hosts {
		if h.busy() {
			left = max(left, t.hostTimeLeft(h, now))
			visit(h)
		}
	}
	w.sweptAt, w.swept = now, left
	return left
}

// hostTimeLeft estimates h's part of its scope. The pages left differ from
// those queued when a cap cuts them or a sitemap lists more, so they are
// shared out in proportion to the hosts' queues.
func (t *Tracker) hostTimeLeft(h *host, now time.Time) float64 {
	h.setPace(t.pace(h.name))
	s := h.scope
	pages := float64(s.total(t.limit) - s.pages())
	if s.queued > 0 {
		pages = math.Ceil(pages * float64(h.queued) / float64(s.queued))
	}
	hold, perPage := max(h.pace.HoldUntil.Sub(now), 0), max(h.pace.Interval, h.mean)
	switch {
	case pages <= 0 && h.queued > 0: // the cap is reached
		return 0
	case pages <= 0, hold == 0 && perPage == 0 && h.samples == 0:
		return unknown
	}
	return hold.Seconds() + pages*perPage.Seconds()
}

// timingSamples is about how many recent pages go into a host's mean time for a page.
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
	// When the pace rises, a mean near the old interval measured only that interval
	// and is dropped. One of twice as much or more measured a slow site, and stays.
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

const meterWindow = 5 * time.Second

// meter measures pages a second over the last full window and the current one.
// A window ends with the first page after meterWindow, so a slow crawl has longer ones.
type meter struct {
	start, middle, last time.Time
	older, newer        int // pages in (start, middle] and (middle, last]
}

func (m *meter) mark(now time.Time) {
	if m.last.IsZero() {
		m.start, m.middle, m.last = now, now, now
		return
	}
	m.last = now
	m.newer++
	if now.Sub(m.middle) >= meterWindow {
		m.start, m.middle = m.middle, now
		m.older, m.newer = m.newer, 0
	}
}

// perSecond holds steady between pages, and falls once the next is overdue.
func (m *meter) perSecond(now time.Time) float64 {
	pages, span := float64(m.older+m.newer), m.last.Sub(m.start).Seconds()
	if span <= 0 {
		return 0
	}
	silence := now.Sub(m.last).Seconds()
	if silence > max(meterWindow.Seconds(), 2*span) {
		return 0
	}
	return pages / (span + max(0, silence-span/pages))
}
