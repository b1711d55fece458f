package fleet

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
)

const renewEvery = pace.LeaseTime / 3

// Lease is a turn. It keeps a request counted as in flight by the fleet for as long as it lasts.
type Lease struct {
	Name string
	// Alone is set for a turn that was taken while the store was lost. Its domain's turn is then the process's to give.
	Alone bool

	member *Member
	host   *Host
	cfg    pace.Config
	answer pace.Answer // unless Alone
	slot   time.Time   // if Alone

	domain   string      // "" until EnterDomain
	inDomain atomic.Bool // whether the domain's record has it

	mu       sync.Mutex
	renewal  *time.Timer
	released atomic.Bool
}

func (m *Member) newLease(h *Host, cfg pace.Config) *Lease {
	return &Lease{Name: m.name + "/" + strconv.FormatUint(m.leases.Add(1), 36), member: m, host: h, cfg: cfg}
}

func (l *Lease) updateHost(change func(*pace.Shared, time.Time)) {
	l.member.updateHost(context.Background(), l.host, l.cfg, change)
}

// Cancel gives the turn back. It needs the host's Mu, which it lets go of meanwhile.
func (l *Lease) Cancel() {
	if !l.Alone {
		l.host.Mu.Unlock()
		defer l.host.Mu.Lock()
		l.updateHost(func(s *pace.Shared, _ time.Time) { s.Cancel(l.answer, l.Name) })
	}
}

// Start uses the turn, beside the process's other requests in flight. It needs the host's Mu.
func (l *Lease) Start(inFlight int) pace.Ticket {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Also if Alone, since the store may come back while the request is in flight.
	l.renewal = time.AfterFunc(renewEvery, l.renew)
	h := l.host
	if l.Alone {
		h.Slots.MoveLast(l.slot)
		return h.State.Send(inFlight)
	}
	// The record spaces the fleet. The process's own slots only note when it left.
	h.Slots.SetInterval(h.State.Interval(l.cfg))
	h.Slots.MoveLast(time.Now().Add(-pace.Slack(h.Slots.Interval())))
	return l.answer.Ticket
}

func (l *Lease) renew() {
	l.member.StayUntil(time.Now())
	l.updateHost(func(s *pace.Shared, now time.Time) {
		if !l.released.Load() {
			s.Renew(now, l.Name)
		}
	})
	l.inDomain.Store(true)
	l.updateDomain(context.Background(), func(d *pace.Domain, now time.Time) {
		if !l.released.Load() {
			d.Renew(now, l.host.Name, l.Name)
		}
	})
	l.renewIn(renewEvery)
}

func (l *Lease) renewIn(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.released.Load() {
		l.renewal.Reset(d)
	}
}

// LeftLate tells the fleet when the request really left, before another may start
// beside it. With one request at a time, the release tells it soon enough.
func (l *Lease) LeftLate() {
	if l.cfg.Parallel > 1 {
		l.renewIn(0)
	}
}

// Release ends the turn.
func (l *Lease) Release() {
	l.mu.Lock()
	l.released.Store(true)
	l.renewal.Stop()
	l.mu.Unlock()

	inDomain, joined := l.inDomain.Load(), false
	isSole := inDomain && l.leaveDomain() // first, since the host's release wakes the next member
	l.updateHost(func(s *pace.Shared, now time.Time) {
		s.Release(l.Name)
		joined = s.Joined
		if isSole {
			s.MakeSole(now)
		}
	})
	if joined && !inDomain { // the host that joined has put it there
		l.leaveDomain()
	}
}
