package progress

import (
	"math"
	"time"
)

const (
	// version is that of the Line and Stats formats. Within a version, fields are only ever added.
	version   = 1
	eventName = "progress"
)

// Phase is the stage that a scope's crawl is in.
type Phase string

// The phases of a scope.
const (
	PhaseListings Phase = "listings" // sitemaps are being read
	PhasePages    Phase = "pages"    // pages are being read
	PhaseDone     Phase = "done"     // the scope's last line
)

// Line is one JSON line: the state of one scope at one moment.
type Line struct {
	Event  string `json:"event"` // always "progress"
	V      int    `json:"v"`     // the format's version, 1
	Scope  string `json:"scope"`
	Phase  Phase  `json:"phase"`
	Read   int    `json:"read"`
	Failed int    `json:"failed"`
	Queued int    `json:"queued"` // waiting or in flight
	// Total is nil until a sitemap is read. It leaves out skipped URLs, and is
	// never below Read+Failed+Queued except that Cap bounds it.
	Total     *int    `json:"total,omitempty"`
	Cap       int     `json:"cap,omitempty"` // 0 without a cap
	Skipped   int     `json:"skipped"`
	Throttled int     `json:"throttled"` // responses that asked for less, such as 429 and 503
	Rate      float64 `json:"rate"`      // recent pages a second
	// ETASeconds is the time left, or nil while there is nothing to judge it by.
	ETASeconds *float64 `json:"eta_s,omitempty"`
}

// line returns the state of s, which has so many seconds left. It needs t.mu.
func (t *Tracker) line(s *scope, left float64, now time.Time) Line {
	l := Line{
		Event: eventName, V: version, Scope: s.name, Phase: PhasePages, Cap: t.limit,
		Read: s.read, Failed: s.failed, Queued: s.queued, Skipped: s.skipped, Throttled: s.throttled,
	}
	switch {
	case t.closed:
		l.Phase, left = PhaseDone, 0
	case s.listing():
		l.Phase = PhaseListings
	}
	if s.hasTotal {
		l.Total = new(s.total(t.limit))
	}
	if s.work != nil {
		l.Rate = thousandths(s.work.rate.perSecond(now))
	}
	if left >= 0 {
		l.ETASeconds = new(thousandths(left))
	}
	return l
}

func thousandths(x float64) float64 { return math.Round(x*1000) / 1000 }
