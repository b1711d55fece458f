package limits

import (
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
	"github.com/collycrawl/collycrawl/limits/internal/fleet"
)

// A Turn is the right to send one request to a host now. It lasts while that request is in flight.
type Turn struct {
	undo    func() // gives back what taking it has spent; needs the host's mu
	lapse   *time.Timer
	limiter *Limiter
	host    *host
	cfg     pace.Config
	ticket  pace.Ticket
	name    string       // of its leases
	lease   *fleet.Lease // nil outside a fleet
	ended   atomic.Bool
}

// startTurn needs h.mu.
func (l *Limiter) startTurn(h *host, cfg pace.Config, ticket pace.Ticket, name string) *Turn {
	h.inFlight++
	l.inFlight.Add(1)
	return &Turn{limiter: l, host: h, cfg: cfg, ticket: ticket, name: name}
}

// changeDomain changes the process's own state of the host's domain, if the turn was taken there.
func (t *Turn) changeDomain(change func(*pace.Domain)) {
	if d := t.host.domainUnder(t.cfg); d != nil && (t.lease == nil || t.lease.Alone) {
		d.change(change)
	}
}

// written notes that the request has reached the wire. If connecting took a
// while, the next request must count its interval from now.
func (t *Turn) written() {
	h := t.host
	h.mu.Lock()
	defer h.mu.Unlock()
	slack := pace.Slack(h.slots.Interval())
	left := time.Now().Add(-slack)
	if t.lease != nil && left.Sub(h.slots.Last()) > slack {
		t.lease.LeftLate()
	}
	h.slots.MoveLast(left)
	t.changeDomain(func(d *pace.Domain) { d.Left(time.Now().Add(-pace.Slack(t.cfg.DomainInterval)), h.name) })
}

// countFromNow makes the next request wait a whole interval from this one's reply.
func (t *Turn) countFromNow() {
	t.host.mu.Lock()
	defer t.host.mu.Unlock()
	t.host.slots.MoveLast(time.Now())
}

// observe applies a reply to the host's pace and health.
func (t *Turn) observe(sent result, reply pace.Reply) {
	h, cfg, now := t.host, t.cfg, time.Now()
	h.mu.Lock()
	before := h.state
	effect := h.state.Observe(now, cfg, t.ticket, reply)
	after := h.state
	h.mu.Unlock()

	if after != before {
		h.mu.Lock()
		if member := t.limiter.fleet.Load(); member != nil {
			if shared, ok := member.Observe(h.inFleet(), cfg, t.ticket, reply); ok {
				effect = shared
			} else {
				h.state.Merge(after) // another request's last word from the store may have replaced it
			}
			member.StayUntil(h.due(cfg))
		}
		if effect.GaveUp && h.state.GivenUp(now) {
			h.failWaiting()
		}
		h.wakeHead()
		h.mu.Unlock()
	}
	if reply.Throttle && effect.Held {
		t.changeDomain(func(d *pace.Domain) { d.Throttle(now, h.name, after.Held().Until) })
		if t.lease != nil {
			t.lease.Throttle(after.Held().Until.Sub(now))
		}
	}
	status := 0
	if sent.resp != nil {
		status = sent.resp.StatusCode
	}
	t.limiter.report(h, status, reply.Throttle || cfg.Adaptive && reply.HasRetryAfter, effect)
}

// end frees the turn. Only the first call counts.
func (t *Turn) end() {
	if t.ended.Swap(true) {
		return
	}
	t.limiter.inFlight.Add(-1)
	t.changeDomain(func(d *pace.Domain) { d.Release(t.host.name, t.name) })
	if t.lease != nil {
		t.lease.Release()
	}
	h := t.host
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inFlight--
	h.wakeHead()
}
