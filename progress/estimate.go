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

// estimate is a time left. It is in seconds because a product of pages and
// intervals can overflow a Duration.
type estimate struct {
	seconds float64
	known   bool
}

// beside returns the time for e and other running side by side.
func (e estimate) beside(other estimate) estimate {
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
	w.swept = w.swept.beside(latest)
	return estimate{w.swept.seconds - age, w.swept.known}
}

// sweep looks at the pace of each busy host in s, and passes it to visit.
func (t *Tracker) sweep(s *scope, now time.Time, visit func(*host)) estimate {
	var left estimate
	for _, h := range s.work.hosts {
		if h.busy() {
			left = left.beside(t.hostTimeLeft(h, now))
			visit(h)
		}
	}
	s.work.sweptAt, s.work.swept = now, left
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
