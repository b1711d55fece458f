package fleet

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
)

// Members on their own and members on the shared pace must not send at the same
// time, though they notice an outage, and its end, at different times.
const (
	// A member sends on its own only once the store has failed for this long, which
	// is longer than a beat, so that all the others have noticed too.
	aloneAfter = 1500 * time.Millisecond
	// It does so only for this long after the store last failed it.
	aloneFor = time.Second
	// A member that rejoins sends nothing for this long: aloneFor, and the two
	// seconds by which a Store's error may lag.
	rejoinQuiet = aloneFor + 2*time.Second
)

// link is the state of the connection to the store.
type link struct {
	mu sync.Mutex
	linkState
	beating     bool
	activeUntil time.Time
}

type linkState struct {
	lost             bool
	lostAt, failedAt time.Time
	failed           string // the record that was first out of reach
	outages          int
	quietUntil       time.Time

	seat   pace.Seat
	roster clockSample
}

func (l *link) read() linkState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.linkState
}

// guessSeat serves a member that loses the store before it is given a seat. The
// low seats are the likeliest to be taken.
func guessSeat() pace.Seat { return pace.Seat{Number: 8 + rand.N(8), Of: 16} }

func (m *Member) lose(record string, err error) {
	m.link.mu.Lock()
	m.link.failedAt = time.Now()
	first := !m.link.lost
	if first {
		m.link.lost, m.link.lostAt, m.link.failed = true, m.link.failedAt, record
		m.link.outages++
	}
	m.link.mu.Unlock()
	if first {
		m.process.Log().Warn().Str("event", "store-lost").Err(err).
			Msg("lost the shared pace; sending at most one request a second a host until it is back")
	}
}

// rejoin follows an outage, or a restart of the store that was too quick to be one.
func (m *Member) rejoin(wasLost bool) {
	m.link.mu.Lock()
	m.link.quietUntil = time.Now().Add(rejoinQuiet)
	if wasLost {
		m.link.lost = false
	}
	m.link.mu.Unlock()
	if wasLost {
		m.process.Log().Info().Str("event", "store-back").Msg("rejoined the shared pace")
	}
	go m.putBack()
}

// putBack gives the store the holds and slow paces that it may have lost. Left to
// this member's next request, they would come too late for the others.
func (m *Member) putBack() {
	for _, name := range m.process.HostNames() {
		h, cfg := m.process.Host(name), m.process.Config(name)
		if h == nil {
			continue
		}
		h.Mu.Lock()
		matters := h.State.Held().Until.After(time.Now()) || h.State.Interval(cfg) > cfg.Interval
		h.Mu.Unlock()
		if matters && !m.updateHost(context.Background(), h, cfg, func(*pace.Shared, time.Time) {}) {
			return
		}
	}
}

// askAlone paces a host without the store, by the member's seat, so that the
// members together neither burst nor pass the host's pace.
func (m *Member) askAlone(h *Host, cfg pace.Config, link linkState) (*Lease, time.Time) {
	clock, now := link.roster, time.Now()
	clock.at = now
	interval := h.State.Interval(cfg)
	h.Slots.SetInterval(interval)
	earliest := pace.Latest(pace.Latest(h.last, link.lostAt).Add(interval), h.State.NotBefore())
	slot := clock.local(link.seat.Slot(clock.onStore(now), clock.onStore(earliest), clock.onStore(h.Slots.Last()), interval))

	h.notBefore, h.askAgain = time.Time{}, time.Time{}
	confirmed := link.failedAt.Sub(link.lostAt) >= aloneAfter && now.Sub(link.failedAt) <= aloneFor
	if confirmed && !slot.After(now) {
		lease := m.newLease(h, cfg)
		lease.Alone, lease.slot = true, slot
		return lease, time.Time{}
	}
	// The store may be back long before the slot.
	h.notBefore = now.Add(probeEvery)
	if slot.After(now) && slot.Before(h.notBefore) {
		h.notBefore = slot
	}
	return nil, h.notBefore
}
