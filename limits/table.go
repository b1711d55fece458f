package limits

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/collycrawl/collycrawl/internal/queue/timeheap"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

const (
	keptIdle = 5 * time.Second
	// As long as robots.txt is kept.
	crawlDelayKept = 24 * time.Hour
	sicknessKept   = 10 * time.Minute
	servedKept     = 10_000 // hosts in each of two generations
)

// hostTable holds the hosts and forgets those that have nothing worth keeping. It
// looks at each host when that host's time is up, and never at all of them at once.
type hostTable struct {
	mu       sync.Mutex // taken after a host's
	byName   map[string]*host
	expiries timeheap.Heap[*host]
	timer    *time.Timer
	domains  map[string]*domain
	// served keeps what forgotten hosts had shown of themselves. When it is full, it replaces servedBefore.
	served, servedBefore map[string]pace.Known
}

// lock returns the named host, locked, and adds it if it is new.
func (t *hostTable) lock(name string) *host {
	for {
		h := t.add(name)
		h.mu.Lock()
		if !h.evicted {
			h.used = time.Now()
			if !h.expiring {
				t.expireAt(h, h.used.Add(keptIdle))
			}
			return h
		}
		h.mu.Unlock()
	}
}

func (t *hostTable) add(name string) *host {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.byName[name]
	if h == nil {
		if t.byName == nil {
			t.byName, t.domains = map[string]*host{}, map[string]*domain{}
		}
		// The name is often part of a whole URL, which it would keep alive.
		h = &host{name: strings.Clone(name)}
		h.record.Known = cmp.Or(t.served[name], t.servedBefore[name])
		t.byName[h.name] = h
		if name := urls.Domain(h.name); name != "" {
			if t.domains[name] == nil {
				t.domains[name] = &domain{name: name}
			}
			h.domain = t.domains[name]
			h.domain.hosts++
		}
	}
	return h
}

// ifKnown calls use with the named host locked, if the table has it.
func (t *hostTable) ifKnown(name string, use func(*host)) {
	t.mu.Lock()
	h := t.byName[name]
	t.mu.Unlock()
	if h != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		use(h)
	}
}

func (t *hostTable) all() []*host {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.byName))
}

// expireAt has h looked at again at the given time. It needs h.mu.
func (t *hostTable) expireAt(h *host, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	h.expiring = true
	t.expiries.Push(at, h)
	t.setTimer()
}

// setTimer needs t.mu.
func (t *hostTable) setTimer() {
	at, ok := t.expiries.Next()
	switch {
	case !ok:
	case t.timer != nil:
		t.timer.Reset(time.Until(at))
	default:
		// The timer must not keep alive a Limiter that its owner has dropped.
		self := weak.Make(t)
		t.timer = time.AfterFunc(time.Until(at), func() {
			if t := self.Value(); t != nil {
				t.expire()
			}
		})
	}
}

func (t *hostTable) expire() {
	for h := t.nextExpired(); h != nil; h = t.nextExpired() {
		h.mu.Lock()
		now := time.Now()
		switch until, forGood := h.keepUntil(now); {
		case forGood:
			h.expiring = false
		case until.After(now):
			t.expireAt(h, until)
		default:
			t.remove(h)
		}
		h.mu.Unlock()
	}
}

func (t *hostTable) nextExpired() *host {
	t.mu.Lock()
	defer t.mu.Unlock()
	h, ok := t.expiries.PopDue(time.Now())
	if !ok {
		t.setTimer()
	}
	return h
}

// remove needs h.mu.
func (t *hostTable) remove(h *host) {
	t.mu.Lock()
	defer t.mu.Unlock()
	h.evicted = true
	delete(t.byName, h.name)
	if h.domain != nil {
		if h.domain.hosts--; h.domain.hosts == 0 {
			delete(t.domains, h.domain.name)
		}
	}
	if h.record.Known != (pace.Known{}) {
		if t.served == nil || len(t.served) == servedKept {
			t.served, t.servedBefore = map[string]pace.Known{}, t.served
		}
		t.served[h.name] = h.record.Known
	}
	if len(t.byName) == 0 { // maps and slices never give memory back by themselves
		t.byName, t.domains, t.expiries = nil, nil, timeheap.Heap[*host]{}
	}
}

// keepUntil says how long the host must be remembered, so that no request comes early. It needs h.mu.
func (h *host) keepUntil(now time.Time) (until time.Time, forGood bool) {
	if h.record.Slowed.Rate > 0 || h.record.Streak.Count > 0 {
		return time.Time{}, true
	}
	if h.inFlight > 0 || h.hasWaiters(now) {
		return now.Add(keptIdle), false
	}
	until = pace.Latest(h.used, h.booking.at, h.record.Health.RestUntil).Add(keptIdle)
	until = pace.Latest(until, h.record.Last.Add(h.interval), h.record.Hold.Until, h.record.Quota.Reset, h.record.Reset, h.record.Keys.End())
	if health := h.record.Health; health.Bad > 0 || health.Failed > 0 || health.Outages > 0 || h.record.Paywall.Paid != "" {
		until = pace.Latest(until, h.used.Add(sicknessKept))
	}
	if h.record.CrawlDelay.Delay > 0 {
		until = pace.Latest(until, h.used.Add(crawlDelayKept))
	}
	return until, false
}
