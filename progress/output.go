package progress

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"
)

// A scope with work left gets a line within maxSilence+beatEvery, unless more
// than linesPerBeat scopes are due at once: then they take turns.
const (
	beatEvery    = time.Second
	maxSilence   = 4 * time.Second
	linesPerBeat = 20
)

// SetOutput sends the lines to w from now on. With nil there are none.
func (t *Tracker) SetOutput(w io.Writer) {
	t.report(func() []Line {
		t.output = w
		t.armHeartbeat()
		return nil
	})
}

// Close writes each scope's done line, or one with an empty scope if nothing
// was counted. No line follows, even if Close is called again. It returns the
// first error that the output ever gave.
func (t *Tracker) Close() error {
	t.report(func() (lines []Line) {
		wanted := t.reporting()
		t.closed = true
		if !wanted {
			return nil
		}
		if len(t.scopes) == 0 {
			return []Line{t.line(&scope{}, 0, time.Now())}
		}
		for _, name := range slices.Sorted(maps.Keys(t.scopes)) {
			lines = append(lines, t.line(t.scopes[name], 0, time.Now()))
		}
		return lines
	})
	t.writing.Lock()
	defer t.writing.Unlock()
	return t.writeErr
}

// updateAndReport is like update, and writes a line if change returns true.
func (t *Tracker) updateAndReport(hostName string, change func(*host) bool) {
	t.report(func() []Line {
		var due bool
		s := t.apply(hostName, func(h *host) { due = change(h) })
		if !due || !t.reporting() {
			return nil
		}
		return []Line{t.nextLine(s, time.Now())}
	})
}

// report runs step under t.mu, then writes the lines that it returns.
func (t *Tracker) report(step func() []Line) {
	t.writing.Lock()
	defer t.writing.Unlock()
	t.mu.Lock()
	lines := step()
	t.mu.Unlock()
	for i := range lines {
		if err := json.NewEncoder(t.output).Encode(&lines[i]); err != nil && t.writeErr == nil {
			t.writeErr = fmt.Errorf("progress: writing a line: %w", err)
		}
	}
}

// The methods below need t.mu.

func (t *Tracker) reporting() bool { return t.output != nil && !t.closed }

// armHeartbeat sets the timer for the next beat. A beat that finds no work left
// does not set it again, so that an idle Tracker leaves nothing running.
func (t *Tracker) armHeartbeat() {
	if !t.beating && t.reporting() && len(t.hosts) > 0 {
		t.beating = true
		time.AfterFunc(beatEvery, func() { t.report(t.beat) })
	}
}

// beat returns lines for the scopes that have been silent for too long. It finds
// them through their first hosts, because there may be many more finished scopes.
func (t *Tracker) beat() (lines []Line) {
	t.beating = false
	now := time.Now()
	var due []*scope
	for _, h := range t.hosts {
		if s := h.scope; t.reporting() && s.active() && h == s.work.hosts[0] {
			t.armHeartbeat()
			if now.Sub(s.work.silentSince) >= maxSilence {
				due = insertTop(due, s, func(a, b *scope) int { return a.work.silentSince.Compare(b.work.silentSince) })
			}
		}
	}
	for _, s := range due[:min(len(due), linesPerBeat)] {
		lines = append(lines, t.nextLine(s, now))
	}
	return lines
}

// nextLine returns a line that is about to be written for s.
func (t *Tracker) nextLine(s *scope, now time.Time) Line {
	s.work.silentSince = now
	return t.line(s, t.timeLeft(s, now), now)
}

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
	if s.uncapped {
		l.Cap = 0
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
