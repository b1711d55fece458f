package limits

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	sweepEvery = 5 * time.Second
	// As long as robots.txt is kept.
	crawlDelayKept = 24 * time.Hour
)

// hostTable holds the hosts and forgets those that have nothing worth keeping.
// Its timer runs only while a sweep could still free something.
type hostTable struct {
	mu      sync.Mutex
	byName  map[string]*host
	sweeper *time.Timer
	sweepAt time.Time
}

// lock returns the named host, locked, and adds it if it is new.
func (t *hostTable) lock(name string) *host {
	for {
		now := time.Now()
		h := t.add(now, name)
		h.mu.Lock()
		if !h.evicted {
			h.used = now
			return h
		}
		h.mu.Unlock()
	}
}

func (t *hostTable) add(now time.Time, name string) *host {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.byName[name]
	if h == nil {
		if t.byName == nil {
			t.byName = map[string]*host{}
		}
		// The name is often part of a whole URL, which it would keep alive.
		h = &host{name: strings.Clone(name), used: now}
		t.byName[h.name] = h
	}
	t.sweepBy(now, now.Add(sweepEvery))
	return h
}

func (t *hostTable) peek(name string) *host {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byName[name]
}

func (t *hostTable) all() []*host {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.byName))
}

// sweepBy needs t.mu.
func (t *hostTable) sweepBy(now, at time.Time) {
	if t.sweeper != nil {
		if !at.Before(t.sweepAt) {
			return
		}
		t.sweeper.Stop()
	}
	t.sweeper, t.sweepAt = time.AfterFunc(at.Sub(now), t.sweep), at
}

func (t *hostTable) sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	t.sweeper = nil
	// A new map, because deleting never shrinks one.
	kept := map[string]*host{}
	for name, h := range t.byName {
		h.mu.Lock()
		until, forGood := h.keepUntil(now)
		h.evicted = !forGood && !until.After(now)
		if !h.evicted {
			kept[name] = h
			if !forGood {
				t.sweepBy(now, latest(until, now.Add(sweepEvery)))
			}
		}
		h.mu.Unlock()
	}
	t.byName = kept
}

// keepUntil says how long forgetting the host could make a request early.
func (h *host) keepUntil(now time.Time) (until time.Time, forGood bool) {
	if h.state.Slowed.Rate > 0 || h.state.Streak.Count > 0 {
		return time.Time{}, true
	}
	if h.inFlight > 0 || h.line.Len() > 0 {
		return now.Add(sweepEvery), false
	}
	until = latest(h.used.Add(sweepEvery), h.slots.last.Add(h.slots.interval))
	until = latest(until, latest(h.state.Hold.Until, h.state.Quota.Reset))
	if h.state.CrawlDelay.Delay > 0 {
		until = latest(until, h.used.Add(crawlDelayKept))
	}
	return until, false
}
