package limits

import (
	"context"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/internal/pace"
)

const (
	// Without its store, a process sends no more than this to a host.
	aloneInterval = time.Second
	probeEvery    = 500 * time.Millisecond
	// Members notice at different times that the store is back. Those that have
	// rejoined send nothing for this long, while the others may still be on their own.
	rejoinQuiet = 2500 * time.Millisecond
	// A record that is gone sooner than this after it was seen did not expire.
	recordKnownFor = 5 * time.Minute
)

// link is the state of the connection to the store.
type link struct {
	mu sync.Mutex
	linkState
}

type linkState struct {
	lost       bool
	lostAt     time.Time
	outages    int
	probing    bool
	probedAt   time.Time
	quietUntil time.Time
	share      share // the largest lately seen, for hosts first met during an outage
}

// share is a member's place in its fleet, and how far the store's clock is ahead.
type share struct {
	rank, members int
	ahead         time.Duration
}

func (l *link) read() linkState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.linkState
}

func (l *link) noteShare(s share) (outages int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.members >= l.share.members {
		l.share = s
	}
	return l.outages
}

func (f *fleet) lose(err error) {
	f.link.mu.Lock()
	first := !f.link.lost
	if first {
		f.link.lost, f.link.lostAt, f.link.probedAt = true, time.Now(), time.Now()
		f.link.outages++
	}
	f.link.mu.Unlock()
	if first {
		f.limiter.settings.Load().log.Warn().Str("event", "store-lost").Err(err).
			Msg("lost the shared pace; sending at most one request a second a host until it is back")
	}
}

// isLost reports whether the store is out of reach, and looks for it again if it is time to.
func (f *fleet) isLost(hostName string) bool {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	if f.link.lost && !f.link.probing && time.Since(f.link.probedAt) >= probeEvery {
		f.link.probing = true
		go f.probe(hostName)
	}
	return f.link.lost
}

// probe writes a record back, since a store that is full or read-only still answers reads.
func (f *fleet) probe(hostName string) {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	cfg := f.limiter.settings.Load().forHost(hostName)
	var recordErr error
	err := f.store.Update(ctx, hostName, func(data []byte, now time.Time) (change Change) {
		var record *pace.Shared
		if record, recordErr = pace.DecodeShared(data, now); recordErr == nil {
			change.Record, change.Keep, recordErr = record.Encode(now, cfg)
		}
		return change
	})
	back := err == nil && recordErr == nil

	f.link.mu.Lock()
	f.link.probing, f.link.probedAt = false, time.Now()
	if back {
		f.link.lost, f.link.quietUntil = false, time.Now().Add(rejoinQuiet)
	}
	f.link.mu.Unlock()
	if back {
		f.limiter.settings.Load().log.Info().Str("event", "store-back").Msg("rejoined the shared pace")
	}
}

// tryTurnAlone paces a host without the store. The members divide the store's
// clock into cycles and each sends only in its own part, so that together they
// neither burst nor pass the host's pace.
func (f *fleet) tryTurnAlone(h *host, cfg pace.Config) (*turn, time.Time) {
	link, now := f.link.read(), time.Now()
	own := h.shared.share
	if own.members == 0 {
		own = link.share
	}
	members, interval := time.Duration(max(1, own.members)), h.state.Interval(cfg)
	cycle := max(aloneInterval, members*interval)
	part := cycle / members
	lateness := min(part/5, 25*time.Millisecond)

	h.slots.setInterval(interval)
	earliest := latest(latest(h.shared.last, link.lostAt).Add(interval), h.state.Held().Until)
	earliest = latest(latest(earliest, h.slots.last.Add(cycle-lateness)), now.Add(-lateness))
	intoCycle := time.Duration(earliest.Add(own.ahead).UnixNano()) % cycle
	slot := earliest.Add((time.Duration(own.rank)*part - intoCycle + cycle) % cycle)

	if slot.After(now) {
		// Waking in between keeps the probes going.
		h.shared.notBefore = earlier(slot, now.Add(probeEvery))
		return nil, h.shared.notBefore
	}
	h.shared.notBefore = time.Time{}
	h.slots.moveLast(slot)
	return f.limiter.startTurn(h, h.state.Send(h.inFlight)), time.Time{}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
