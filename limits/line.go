package limits

import (
	"container/list"
	"context"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/pace"
)

// waitForTurn stands in the host's line until a request may leave. It gives up
// with ErrDeferred at the deadline, if there is one, or as soon as the turn is
// known to come after it.
func (l *Limiter) waitForTurn(ctx context.Context, name string, deadline time.Time) (*turn, error) {
	h := l.hosts.lock(name)
	if t := l.freeTurn(ctx, h); t != nil {
		h.mu.Unlock()
		return t, nil
	}
	w := &waiter{wake: make(chan struct{}, 1)}
	place := h.line.PushBack(w)
	defer h.leave(place)

	var sleptUntil time.Time
	for waited := false; ; waited = true {
		now, cfg := time.Now(), l.settings.Load().forHost(name)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if w.gaveUp || h.state.GivenUp(now) {
			return nil, &Error{Reason: ErrGaveUp, Host: name, RetryAt: h.due(cfg)}
		}

		var wakeAt time.Time
		first := h.line.Front() == place
		if first && h.inFlight < h.state.Parallel(now, cfg) {
			var t *turn
			if t, wakeAt = l.tryTurn(ctx, h, cfg, now, sleptUntil); t != nil {
				if waited {
					l.deferrals.Add(1)
				}
				return t, nil
			}
		}
		if !deadline.IsZero() {
			if due := h.due(cfg); due.After(deadline) || waited && !now.Before(deadline) {
				return nil, &Error{Reason: ErrDeferred, Host: name, RetryAt: due}
			}
			if wakeAt.IsZero() || wakeAt.After(deadline) {
				wakeAt = deadline
			}
		}

		h.mu.Unlock()
		sleep(ctx, wakeAt, w.wake)
		if sleptUntil = wakeAt; first {
			l.waited.Add(int64(time.Since(now)))
		}
		h.mu.Lock()
	}
}

// freeTurn spares a request the line when the host is due and nobody waits. It needs h.mu.
func (l *Limiter) freeTurn(ctx context.Context, h *host) *turn {
	if h.line.Len() > 0 || h.inFlight > 0 || l.fleet.Load() != nil || ctx.Err() != nil {
		return nil
	}
	t, _ := l.tryTurn(ctx, h, l.settings.Load().forHost(h.name), time.Now(), time.Time{})
	return t
}

// tryTurn takes the host's turn for the head of its line, or says when to try
// again. It needs h.mu, which it lets go of while it asks a fleet.
func (l *Limiter) tryTurn(ctx context.Context, h *host, cfg pace.Config, now, sleptUntil time.Time) (*turn, time.Time) {
	if f := l.fleet.Load(); f != nil {
		return f.tryTurn(ctx, h, cfg)
	}
	due := h.due(cfg)
	if due.After(now) {
		return nil, due
	}
	slot := now
	if !sleptUntil.IsZero() && due.Equal(sleptUntil) {
		slot = latest(due, now.Add(-pace.Slack(h.slots.interval)))
	}
	h.slots.take(slot)
	return l.startTurn(h, h.state.Send(h.inFlight)), time.Time{}
}

// leave takes a request out of the line and unlocks the host.
func (h *host) leave(place *list.Element) {
	first := h.line.Front() == place
	h.line.Remove(place)
	if first {
		h.wakeHead()
	}
	h.mu.Unlock()
}

// sleep is the one place where a request waits. A zero until means no time limit.
func sleep(ctx context.Context, until time.Time, wake <-chan struct{}) {
	var timeout <-chan time.Time
	if !until.IsZero() {
		timer := time.NewTimer(time.Until(until))
		defer timer.Stop()
		timeout = timer.C
	}
	select {
	case <-timeout:
	case <-wake:
	case <-ctx.Done():
	}
}
