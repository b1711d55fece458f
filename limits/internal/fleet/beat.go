package fleet

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
)

const (
	// A large fleet beats more slowly, so that the roster is read at a steady rate.
	beatEvery   = time.Second
	beatPerSeat = 10 * time.Millisecond
	slowestBeat = 10 * time.Second

	probeEvery = 300 * time.Millisecond
	idleAfter  = 30 * time.Second
)

// StayUntil keeps the member beating until some time after t, or after now.
func (m *Member) StayUntil(t time.Time) {
	m.link.mu.Lock()
	defer m.link.mu.Unlock()
	m.link.activeUntil = pace.Latest(m.link.activeUntil, pace.Latest(t, time.Now()).Add(idleAfter))
	if !m.link.beating {
		m.link.beating = true
		go m.beat()
	}
}

// beat keeps the member's seat and notices when the store goes or comes back.
// It runs on a timer that stops when the member is idle or the store is closed.
func (m *Member) beat() {
	link := m.link.read()
	restarted, err := m.attend(link)
	if err == nil && link.lost && link.failed != pace.RosterName {
		err = m.rewrite(link.failed)
	}
	closed := errors.Is(err, fs.ErrClosed) && !link.lost
	switch {
	case err != nil && !closed:
		m.lose(pace.RosterName, err)
	case err == nil && (link.lost || restarted):
		m.rejoin(link.lost)
	}

	m.link.mu.Lock()
	defer m.link.mu.Unlock()
	if m.link.beating = !closed && time.Now().Before(m.link.activeUntil); !m.link.beating {
		return
	}
	wait := min(max(beatEvery, time.Duration(m.link.seat.Of)*beatPerSeat), slowestBeat)
	if m.link.lost {
		wait = probeEvery
	}
	time.AfterFunc(wait-rand.N(wait/4), m.beat)
}

// attend takes or renews the member's seat, and reports whether the store had lost the roster.
func (m *Member) attend(link linkState) (restarted bool, err error) {
	var seat pace.Seat
	var seen clockSample
	asked := time.Now()
	err = m.apply(context.Background(), pace.RosterName, func(data []byte, now time.Time) (change Change, err error) {
		roster, err := pace.DecodeRoster(data, now)
		if err != nil {
			return Change{}, err
		}
		seen, seat = link.roster.next(roster.Header, asked, now), roster.Attend(now, m.name)
		change.Record, change.Keep, err = roster.Encode()
		if link.lost {
			return change, err // a store that is full or read-only still answers reads
		}
		return ifChanged(data, change), err
	})
	if err != nil {
		return false, err
	}
	m.link.mu.Lock()
	defer m.link.mu.Unlock()
	m.link.seat, m.link.roster = seat, seen
	return link.roster.lostBefore(seen), nil
}

// rewrite writes a host's or a domain's record back. It may be damaged, or on another server than the roster.
func (m *Member) rewrite(name string) error {
	if strings.HasPrefix(name, pace.DomainPrefix) {
		return m.apply(context.Background(), name, domainStep(func(*pace.Domain, time.Time) {}))
	}
	return m.apply(context.Background(), name, m.recordStep(name, func(*pace.Shared, time.Time) {}))
}
