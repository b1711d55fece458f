package limits

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/pace"
)

// turn is one request's time in flight.
type turn struct {
	limiter *Limiter
	host    *host
	cfg     pace.Config
	ticket  pace.Ticket
	name    string // of its leases
	lease   *lease // nil outside a fleet
	shared  *fleet // nil unless the domain's turn was taken in the store
	ended   atomic.Bool
}

// startTurn needs h.mu.
func (l *Limiter) startTurn(h *host, cfg pace.Config, ticket pace.Ticket, name string) *turn {
	h.inFlight++
	l.inFlight.Add(1)
	return &turn{limiter: l, host: h, cfg: cfg, ticket: ticket, name: name}
}

// changeDomain changes the record in which the turn was taken, if its host has a domain.
func (t *turn) changeDomain(change func(*pace.Domain, time.Time)) {
	if d := t.host.domainUnder(t.cfg); d != nil {
		d.change(context.Background(), t.shared, change)
	}
}

// written notes that the request has reached the wire. If connecting took a
// while, the next request must count its interval from now.
func (t *turn) written() {
	h := t.host
	h.mu.Lock()
	defer h.mu.Unlock()
	slack := pace.Slack(h.slots.interval)
	left := time.Now().Add(-slack)
	if t.lease != nil && left.Sub(h.slots.last) > slack {
		t.lease.leftLate()
	}
	h.slots.moveLast(left)
	if t.shared == nil {
		t.changeDomain(func(d *pace.Domain, now time.Time) { d.Left(now.Add(-pace.Slack(t.cfg.DomainInterval)), h.name) })
	}
}

// countFromNow makes the next request wait a whole interval from this one's reply.
func (t *turn) countFromNow() {
	t.host.mu.Lock()
	defer t.host.mu.Unlock()
	t.host.slots.moveLast(time.Now())
}

// observe applies a reply to the host's pace and health.
func (t *turn) observe(sent result, reply pace.Reply) {
	h, cfg, now := t.host, t.cfg, time.Now()
	h.mu.Lock()
	before := h.state
	effect := h.state.Observe(now, cfg, t.ticket, reply)
	after := h.state
	h.mu.Unlock()

	if after != before {
		unshared := false
		if f := t.limiter.fleet.Load(); f != nil {
			if shared, ok := f.observe(h, cfg, t.ticket, reply); ok {
				effect = shared
			} else {
				unshared = true
			}
		}
		h.mu.Lock()
		if unshared {
			h.state.Merge(after) // another request's last word from the store may have replaced it
		}
		if effect.GaveUp && h.state.GivenUp(now) {
			h.failWaiting()
		}
		h.wakeHead()
		h.mu.Unlock()
	}
	if reply.Throttle && effect.Held {
		hold := after.Held().Until.Sub(now)
		t.changeDomain(func(d *pace.Domain, now time.Time) { d.Throttle(now, h.name, now.Add(hold)) })
	}
	status := 0
	if sent.resp != nil {
		status = sent.resp.StatusCode
	}
	t.limiter.report(h, status, reply.Throttle || cfg.Adaptive && reply.HasRetryAfter, effect)
}

// end frees the turn. Only the first call counts.
func (t *turn) end() {
	if t.ended.Swap(true) {
		return
	}
	t.limiter.inFlight.Add(-1)
	t.changeDomain(func(d *pace.Domain, _ time.Time) { d.Release(t.host.name, t.name) })
	if t.lease != nil {
		t.lease.release()
	}
	h := t.host
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inFlight--
	h.wakeHead()
}
