package progress

import (
	"cmp"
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

// overview is the part of Stats that takes a walk over every scope.
type overview struct {
	at        time.Time
	closed    bool // whether the Tracker was when the walk began
	left      estimate
	lines     []Line
	waits     []Wait
	waitCount int
}

// rankedScope copies what a scope is ranked by, which may change during a walk.
type rankedScope struct {
	scope  *scope
	active bool
	pages  int
	left   estimate
}

// refreshOverview needs t.walking and t.mu. It lets go of t.mu as it walks, so
// that no request waits for the whole walk; a map may change while it is ranged over.
func (t *Tracker) refreshOverview() {
	now := time.Now()
	isLarge := max(len(t.scopes), len(t.hosts)) > maxFreshOverview
	if isLarge && now.Sub(t.overview.at) < overviewLifetime && t.overview.closed == t.closed {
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
	o := overview{at: now, closed: t.closed, left: estimate{known: t.closed}, lines: []Line{}, waits: []Wait{}}
	var scopes []rankedScope
	for _, s := range t.scopes {
		ranked := rankedScope{scope: s, active: s.active(), pages: s.pages()}
		if ranked.active && !t.closed {
			ranked.left = t.sweep(s, now, func(h *host) {
				if w, waiting := h.wait(now); waiting {
					o.waits = insertTop(o.waits, w, compareWaits)
					o.waitCount++
				}
				step()
			})
			o.left = o.left.concurrentWith(ranked.left)
		}
		scopes = insertTop(scopes, ranked, compareScopes)
		step()
	}
	for _, s := range scopes {
		if !s.scope.active() && !t.closed {
			s.left = t.timeLeft(s.scope, now)
		}
		o.lines = append(o.lines, t.line(s.scope, s.left, now))
	}
	t.overview = o
	if o.closed != t.closed { // Close came during the walk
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
	return cmp.Or(
		trueFirst(a.active, b.active),
		cmp.Compare(b.left.seconds, a.left.seconds),
		cmp.Compare(b.pages, a.pages),
		cmp.Compare(a.scope.name, b.scope.name),
	)
}

func compareWaits(a, b Wait) int {
	order := cmp.Or(trueFirst(a.Held, b.Held), cmp.Compare(b.Interval, a.Interval))
	if a.Held && b.Held {
		order = b.Until.Compare(a.Until)
	}
	return cmp.Or(order, cmp.Compare(a.Host, b.Host))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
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
