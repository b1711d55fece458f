package limits

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/pace"
)

// turn is one request's time in flight.
type turn struct {
	limiter *Limiter
	host    *host
	ticket  pace.Ticket
	lease   *lease // nil outside a fleet
	ended   atomic.Bool
}

// startTurn needs h.mu.
func (l *Limiter) startTurn(h *host, ticket pace.Ticket) *turn {
	h.inFlight++
	return &turn{limiter: l, host: h, ticket: ticket}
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
}

// countFromNow makes the next request wait a whole interval from this one's reply.
func (t *turn) countFromNow() {
	t.host.mu.Lock()
	defer t.host.mu.Unlock()
	t.host.slots.moveLast(time.Now())
}

// answered applies the response to the host's pace and reports whether it is a throttle.
func (t *turn) answered(resp *http.Response) (throttled bool) {
	h, set, now := t.host, t.limiter.settings.Load(), time.Now()
	cfg := set.forHost(h.name)
	reply := pace.ReadReply(now, resp.StatusCode, resp.Header, set.statedLimits)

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
		if effect.GaveUp {
			h.failWaiting()
		}
		h.wakeHead()
		h.mu.Unlock()
	}
	t.limiter.report(h, resp.StatusCode, reply.Throttle || cfg.Adaptive && reply.HasRetryAfter, effect)
	return reply.Throttle
}

// end frees the turn. Only the first call counts.
func (t *turn) end() {
	if t.ended.Swap(true) {
		return
	}
	if t.lease != nil {
		t.lease.release()
	}
	h := t.host
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inFlight--
	h.wakeHead()
}
