package progress

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"time"
)

const (
	maxListed = 100 // scopes, and waits, in one Stats
	// With more hosts or scopes than maxFreshOverview, an overview is reused for
	// overviewLifetime, so that a bar's frequent Stats do not slow the crawl.
	maxFreshOverview = 1000
	overviewLifetime = 2 * time.Second
	stepsPerLock     = 1000 // scopes and hosts that a walk looks at before it lets go of the lock
)

// rankedScope copies what a scope is ranked by, which may change during a walk.
type rankedScope struct {
	scope *scope
	left  float64 // -Inf if it has no work left, which ranks it last
	pages int
}

// refreshOverview needs t.walking and t.mu. It lets go of t.mu as it walks, so
// that no request waits for the whole walk; a map may change while it is ranged over.
func (t *Tracker) refreshOverview() {
	now := time.Now()
	isLarge := max(len(t.scopes), len(t.hosts)) > maxFreshOverview
	if isLarge && now.Sub(t.overviewAt) < overviewLifetime && t.overview.Done == t.closed {
		return
	}
	steps := 0
	step := func() {
		steps++
		if steps%stepsPerLock == 0 {
			t.mu.Unlock()
			runtime.Gosched()
			t.mu.Lock()
		}
	}
	o, left := Stats{Done: t.closed, Scopes: []Line{}, Waits: []Wait{}}, unknown
	var scopes []rankedScope
	for _, s := range t.scopes {
		ranked := rankedScope{s, math.Inf(-1), s.pages()}
		if s.active() && !t.closed {
			ranked.left = t.sweep(s, now, func(h *host) {
				if w, waiting := h.wait(now); waiting {
					o.Waits = insertTop(o.Waits, w, compareWaits)
					o.WaitCount++
				}
				step()
			})
		}
		left = max(left, ranked.left)
		scopes = insertTop(scopes, ranked, compareScopes)
		step()
	}
	for _, s := range scopes {
		if !s.scope.active() && !t.closed {
			s.left = t.timeLeft(s.scope, now)
		}
		o.Scopes = append(o.Scopes, t.line(s.scope, s.left, now))
	}
	o.TimeLeft, o.TimeLeftKnown = duration(thousandths(max(left, 0))), left >= 0 || o.Done
	t.overview, t.overviewAt = o, now
	if o.Done != t.closed { // Close came during the walk
		t.refreshOverview()
	}
}

// wait says why h is held or slow, if it is.
func (h *host) wait(now time.Time) (Wait, bool) {
	w := Wait{Host: h.name, Reason: h.pace.Reason, Interval: h.pace.Interval}
	if h.pace.HoldUntil.After(now) {
		w.Held, w.Asked, w.Until = true, h.pace.Asked, h.pace.HoldUntil
	} else if next := h.lastPage.Add(w.Interval); next.After(now) {
		w.Until = next
	}
	return w, w.Held || w.Reason != "" && w.Interval > 0
}

func compareScopes(a, b rankedScope) int {
	return cmp.Or(cmp.Compare(b.left, a.left), cmp.Compare(b.pages, a.pages), cmp.Compare(a.scope.name, b.scope.name))
}

func compareWaits(a, b Wait) int {
	return cmp.Or(b.holdEnd().Compare(a.holdEnd()), cmp.Compare(b.Interval, a.Interval), cmp.Compare(a.Host, b.Host))
}

func (w Wait) holdEnd() time.Time {
	if w.Held {
		return w.Until
	}
	return time.Time{}
}

// insertTop adds item to a sorted list, and keeps the first maxListed.
func insertTop[T any](list []T, item T, compare func(a, b T) int) []T {
	if len(list) == maxListed && compare(item, list[maxListed-1]) >= 0 {
		return list
	}
	at, _ := slices.BinarySearchFunc(list, item, compare)
	list = slices.Insert(list, at, item)
	return list[:min(len(list), maxListed)]
}
