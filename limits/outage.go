package limits

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/pace"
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

func (f *fleet) lose(record string, err error) {
	f.link.mu.Lock()
	f.link.failedAt = time.Now()
	first := !f.link.lost
	if first {
		f.link.lost, f.link.lostAt, f.link.failed = true, f.link.failedAt, record
		f.link.outages++
	}
	f.link.mu.Unlock()
	if first {
		f.limiter.settings.Load().log.Warn().Str("event", "store-lost").Err(err).
			Msg("lost the shared pace; sending at most one request a second a host until it is back")
	}
}

// rejoin follows an outage, or a restart of the store that was too quick to be one.
func (f *fleet) rejoin(wasLost bool) {
	f.link.mu.Lock()
	f.link.quietUntil = time.Now().Add(rejoinQuiet)
	if wasLost {
		f.link.lost = false
	}
	f.link.mu.Unlock()
	if wasLost {
		f.limiter.settings.Load().log.Info().Str("event", "store-back").Msg("rejoined the shared pace")
	}
	go f.putBack()
}

// putBack gives the store the holds and slow paces that it may have lost. Left to
// this member's next request, they would come too late for the others.
func (f *fleet) putBack() {
	for _, h := range f.limiter.hosts.all() {
		cfg := f.limiter.settings.Load().forHost(h.name)
		h.mu.Lock()
		matters := h.state.Held().Until.After(time.Now()) || h.state.Interval(cfg) > cfg.Interval
		h.mu.Unlock()
		if matters && !f.update(context.Background(), h, cfg, func(*pace.Shared, time.Time) {}) {
			return
		}
	}
}

// tryTurnAlone paces a host without the store, by the member's seat, so that the
// members together neither burst nor pass the host's pace.
func (f *fleet) tryTurnAlone(h *host, cfg pace.Config, link linkState) (*turn, time.Time) {
	view, clock, now := h.shared, link.roster, time.Now()
	clock.at = now
	interval := h.state.Interval(cfg)
	h.slots.setInterval(interval)
	earliest := pace.Latest(pace.Latest(view.last, link.lostAt).Add(interval), h.state.NotBefore())
	slot := clock.local(link.seat.Slot(clock.onStore(now), clock.onStore(earliest), clock.onStore(h.slots.last), interval))

	view.notBefore, view.askAgain = time.Time{}, time.Time{}
	confirmed := link.failedAt.Sub(link.lostAt) >= aloneAfter && now.Sub(link.failedAt) <= aloneFor
	if name := f.leaseName(); confirmed && !slot.After(now) && f.limiter.enterDomain(context.Background(), h, cfg, name, nil) {
		h.slots.moveLast(slot)
		// The lease counts the request if the store comes back while it is in flight.
		return f.startTurn(h, cfg, h.state.Send(h.inFlight), name, nil), time.Time{}
	}
	// The store may be back long before the slot.
	view.notBefore = now.Add(probeEvery)
	if slot.After(now) && slot.Before(view.notBefore) {
		view.notBefore = slot
	}
	return nil, view.notBefore
}
