package progress

import (
	"cmp"
	"slices"
	"time"
)

const (
	maxListed = 100 // scopes, and waits, in one Stats
	// With more hosts or scopes than maxFreshOverview, an overview is reused for
	// overviewLifetime, so that a bar's frequent Stats do not slow the crawl.
	maxFreshOverview = 1000
	overviewLifetime = 2 * time.Second
)

// overview is the part of Stats that takes a walk over every scope.
type overview struct {
	at        time.Time
	left      estimate
	lines     []Line
	waits     []Wait
	waitCount int
}

type rankedScope struct {
	*scope
	left estimate
}

// refreshOverview needs t.mu.
func (t *Tracker) refreshOverview(now time.Time) {
	if max(len(t.scopes), len(t.hosts)) > maxFreshOverview && now.Sub(t.overview.at) < overviewLifetime {
		return
	}
	o := overview{at: now, left: estimate{known: t.closed}}
	scopes := shortlist[rankedScope]{compare: compareScopes}
	waits := shortlist[Wait]{compare: compareWaits}
	for _, s := range t.scopes {
		var left estimate
		if s.active() && !t.closed {
			left = t.sweep(s, now, func(h *host) {
				if w, waiting := h.wait(now); waiting {
					waits.offer(w)
					o.waitCount++
				}
			})
			o.left = o.left.beside(left)
		}
		scopes.offer(rankedScope{s, left})
	}
	o.waits = append([]Wait{}, waits.items...)
	o.lines = make([]Line, 0, len(scopes.items))
	for _, s := range scopes.items {
		if !s.active() && !t.closed {
			s.left = t.timeLeft(s.scope, now)
		}
		o.lines = append(o.lines, t.line(s.scope, s.left, now))
	}
	t.overview = o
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
	order := cmp.Or(
		trueFirst(a.active(), b.active()),
		cmp.Compare(b.left.seconds, a.left.seconds),
		cmp.Compare(b.pages(), a.pages()),
	)
	if order != 0 {
		return order
	}
	return cmp.Compare(a.name, b.name)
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

// shortlist keeps the first maxListed, in order, of the items offered to it.
type shortlist[T any] struct {
	compare func(a, b T) int
	items   []T
}

func (l *shortlist[T]) offer(item T) {
	if len(l.items) == maxListed {
		if l.compare(item, l.items[maxListed-1]) >= 0 {
			return
		}
		l.items = l.items[:maxListed-1]
	}
	at, _ := slices.BinarySearchFunc(l.items, item, l.compare)
	l.items = slices.Insert(l.items, at, item)
}
