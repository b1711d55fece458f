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
		for _, name := range slices.Sorted(maps.Keys(t.scopes)) {
			t.updateActive(t.scopes[name])
		}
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
		now := time.Now()
		if len(t.scopes) == 0 {
			return []Line{t.line(&scope{}, estimate{}, now)}
		}
		for _, name := range slices.Sorted(maps.Keys(t.scopes)) {
			lines = append(lines, t.line(t.scopes[name], estimate{}, now))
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
	lines, w := func() ([]Line, io.Writer) {
		t.mu.Lock()
		defer t.mu.Unlock()
		lines := step()
		return lines, t.output
	}()
	for i := range lines {
		if err := json.NewEncoder(w).Encode(&lines[i]); err != nil && t.writeErr == nil {
			t.writeErr = fmt.Errorf("progress: writing a line: %w", err)
		}
	}
}

// The methods below need t.mu.

func (t *Tracker) reporting() bool { return t.output != nil && !t.closed }

// updateActive keeps s among the scopes that get heartbeats for as long as it has work left.
func (t *Tracker) updateActive(s *scope) {
	switch w := s.work; {
	case w == nil:
	case s.active() && w.element == nil && t.reporting():
		w.element, w.silentSince = t.active.PushBack(s), time.Now()
		t.armHeartbeat()
	case !s.active() && w.element != nil:
		t.active.Remove(w.element)
		w.element = nil
	}
}

// armHeartbeat sets a timer only while there is work, so that an idle Tracker
// leaves nothing running.
func (t *Tracker) armHeartbeat() {
	if !t.beating && t.reporting() && t.active.Len() > 0 {
		t.beating = true
		time.AfterFunc(beatEvery, func() { t.report(t.beat) })
	}
}

// beat returns lines for the scopes that have been silent for too long.
func (t *Tracker) beat() (lines []Line) {
	t.beating = false
	now := time.Now()
	for t.reporting() && t.active.Len() > 0 && len(lines) < linesPerBeat {
		s := t.active.Front().Value.(*scope)
		if now.Sub(s.work.silentSince) < maxSilence {
			break
		}
		lines = append(lines, t.nextLine(s, now))
	}
	t.armHeartbeat()
	return lines
}

// nextLine returns a line that is about to be written for s.
func (t *Tracker) nextLine(s *scope, now time.Time) Line {
	if w := s.work; w != nil && w.element != nil {
		w.silentSince = now
		t.active.MoveToBack(w.element)
	}
	return t.line(s, t.timeLeft(s, now), now)
}

func (t *Tracker) line(s *scope, left estimate, now time.Time) Line {
	l := Line{
		Event: eventName, V: Version, Scope: s.name, Phase: PhasePages, Cap: t.limit,
		Read: s.read, Failed: s.failed, Queued: s.queued, Skipped: s.skipped, Throttled: s.throttled,
	}
	switch {
	case t.closed:
		l.Phase, left = PhaseDone, estimate{known: true}
	case s.listing():
		l.Phase = PhaseListings
	}
	if s.hasTotal {
		l.Total = new(s.total(t.limit))
	}
	if s.work != nil {
		l.Rate = thousandths(s.work.rate.perSecond(now))
	}
	if left.known {
		l.ETASeconds = new(thousandths(left.seconds))
	}
	return l
}

func thousandths(x float64) float64 { return math.Round(x*1000) / 1000 }
