package fleet

import (
	"context"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
)

// Host is what a process knows of a host, and of the host's record.
type Host struct {
	Name string
	// Mu is the process's lock on the host. It guards State, Slots and the fields below, and Wake needs it.
	Mu    *sync.Mutex
	State *pace.State
	Slots *pace.Slots
	// Wake tells the first request that waits for the host to ask again.
	Wake func()

	// stepping lets one of the process's requests at the record at a time. It is taken before Mu.
	stepping sync.Mutex

	seen    clockSample
	outages int       // the link's count when the record was seen
	last    time.Time // the fleet's last request

	// The store's last answer stands until askAgain, or until the member is woken.
	notBefore, askAgain time.Time
	woken               bool
}

// Woken reports whether the host's turn may have come since the store last answered. It needs h.Mu.
func (h *Host) Woken() bool { return h.woken }

// NotBefore returns when the turn is expected at the earliest, if that is known. It needs h.Mu.
func (h *Host) NotBefore() time.Time {
	if h.woken {
		return time.Time{}
	}
	return h.notBefore
}

// Ask gets h's turn, which the caller must Start or Cancel, or says when to ask again. It gives
// neither if the fleet has given up on h. It needs h.Mu, which it lets go of while it asks the store.
func (m *Member) Ask(ctx context.Context, h *Host, cfg pace.Config) (_ *Lease, askAgain time.Time) {
	if link := m.link.read(); link.lost {
		return m.askAlone(h, cfg, link)
	}
	if !h.woken && time.Now().Before(h.askAgain) {
		return nil, h.askAgain
	}
	h.woken = false

	lease := m.newLease(h, cfg)
	h.Mu.Unlock()
	ok := m.updateHost(ctx, h, cfg, func(s *pace.Shared, now time.Time) { lease.answer = s.Ask(now, cfg, m.name, lease.Name) })
	h.Mu.Lock()

	h.notBefore, h.askAgain = time.Time{}, time.Time{}
	switch answer := lease.answer; {
	case !ok:
		return nil, time.Now()
	case answer.Granted:
		return lease, time.Time{}
	case !answer.AskAgain.IsZero():
		h.notBefore, h.askAgain = h.seen.local(answer.NotBefore), h.seen.local(answer.AskAgain)
	}
	return nil, h.askAgain
}

// Observe applies a reply to h's record, so that one refusal halves the fleet once.
// It needs h.Mu, which it lets go of meanwhile.
func (m *Member) Observe(h *Host, cfg pace.Config, ticket pace.Ticket, reply pace.Reply) (effect pace.Effect, ok bool) {
	h.Mu.Unlock()
	defer h.Mu.Lock()
	ok = m.updateHost(context.Background(), h, cfg, func(s *pace.Shared, now time.Time) {
		effect = s.State.Observe(now, cfg, ticket, reply)
	})
	return effect, ok
}

// updateHost makes one atomic change to h's record and mirrors the result.
func (m *Member) updateHost(ctx context.Context, h *Host, cfg pace.Config, change func(*pace.Shared, time.Time)) (ok bool) {
	h.stepping.Lock()
	s := &step{member: m.name, host: h, cfg: cfg, link: m.link.read(), change: change, asked: time.Now()}
	ok = !s.link.lost && m.update(ctx, h.Name, s.run)
	news := ok && s.mirror()
	h.stepping.Unlock()
	if news {
		m.process.Changed(h.Name)
	}
	return ok
}
