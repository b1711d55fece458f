package limits

import (
	"container/list"
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// A queue looks again after this long at a host that others keep busy, in case no wake-up comes.
const askAgainAfter = time.Second

// Out of sockets, a request asks again within this time.
const socketsWait = 200 * time.Millisecond

// turnFor gets req its host's turn, in the way that its context asks for. kept may be a place from keepPlace.
func (l *Limiter) turnFor(req *http.Request, kept *list.Element) (*turn, error) {
	ctx, name := req.Context(), urls.Host(req.URL)
	if queued := retry.QueuedIn(ctx); queued != nil {
		return l.turnIfDue(ctx, name, queued)
	}
	var deadline time.Time
	if patience, ok := ctx.Value(patienceKey{}).(time.Duration); ok && patience >= 0 && req.Response == nil {
		deadline = time.Now().Add(patience)
	}
	return l.waitForTurn(ctx, name, deadline, kept)
}

// keepPlace puts a blocking request at the head of the line while its turn still keeps
// the others out. The place must be given to turnFor or to leave.
func (t *turn) keepPlace(ctx context.Context) *list.Element {
	if retry.QueuedIn(ctx) != nil {
		return nil
	}
	t.host.mu.Lock()
	defer t.host.mu.Unlock()
	return t.host.waiters.PushFront(&waiter{wake: make(chan struct{}, 1)})
}

// turnIfDue is waitForTurn for a queue, which does the waiting itself.
func (l *Limiter) turnIfDue(ctx context.Context, name string, queued *retry.Queued) (*turn, error) {
	h := l.hosts.lock(name)
	defer h.mu.Unlock()
	now, cfg := time.Now(), l.settings.Load().forRequest(ctx, name)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if h.givenUp(now, cfg) {
		return nil, h.gaveUpError(cfg)
	}
	if queued.Waited > 0 {
		l.deferrals.Add(1)
		l.waited.Add(int64(queued.Waited))
		queued.Waited = 0
	}
	var t *turn
	askAgain := now.Add(askAgainAfter)
	if h.waiters.Len() == 0 && h.inFlight < h.state.Parallel(now, cfg) {
		t, askAgain = l.tryTurn(ctx, h, cfg, now, queued.Due)
	}
	if t != nil {
		h.wakeQueue = nil
		return t, nil
	}
	if h.shared != nil && h.shared.Woken() { // while the store was asked
		askAgain = now
	}
	h.wakeQueue = queued.Wake
	return nil, &retry.Later{Host: name, NotBefore: askAgain}
}

// waitForTurn stands in the host's line until a request may leave. It gives up
// with ErrDeferred at the deadline, if there is one, or as soon as the turn is
// known to come after it.
func (l *Limiter) waitForTurn(ctx context.Context, name string, deadline time.Time, place *list.Element) (*turn, error) {
	h := l.hosts.lock(name)
	if place == nil {
		place = h.waiters.PushBack(&waiter{wake: make(chan struct{}, 1)})
	}
	w := place.Value.(*waiter)
	defer h.leave(place)

	var sleptUntil time.Time
	for waited := false; ; waited = true {
		now, cfg := time.Now(), l.settings.Load().forRequest(ctx, name)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if w.gaveUp || h.givenUp(now, cfg) {
			return nil, h.gaveUpError(cfg)
		}

		var wakeAt time.Time
		first := h.waiters.Front() == place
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
		sleptUntil = wakeAt
		if first {
			l.waited.Add(int64(time.Since(now)))
		}
		h.mu.Lock()
	}
}

// tryTurn takes the host's turn for the head of its line, or says when to try
// again. It needs h.mu, which it lets go of while it asks a fleet.
func (l *Limiter) tryTurn(ctx context.Context, h *host, cfg pace.Config, now, sleptUntil time.Time) (*turn, time.Time) {
	switch member := l.fleet.Load(); {
	case l.inFlight.Load() >= l.maxInFlight:
		return nil, now.Add(socketsWait/2 + rand.N(socketsWait/2))
	case h.booking.at.After(now):
		return nil, h.booking.at
	case member != nil:
		return l.tryFleetTurn(ctx, member, h, cfg)
	}
	due := h.due(cfg)
	slot := now
	if due.Equal(sleptUntil) && !due.IsZero() && due.Before(now) { // a late timer costs no pace
		slot = pace.Latest(due, now.Add(-pace.Slack(h.slots.Interval())))
	}
	if h.state.NotBefore().After(now) {
		return nil, due
	}
	cancel, free := h.slots.Take(slot)
	if !free {
		return nil, due
	}
	name := strconv.FormatUint(h.state.Sent, 36)
	if !h.enterDomain(ctx, cfg, name, nil) {
		cancel()
		return nil, h.booking.at
	}
	return l.startTurn(h, cfg, h.state.Send(h.inFlight), name), time.Time{}
}

// leave takes a request out of the line and unlocks the host.
func (h *host) leave(place *list.Element) {
	first := h.waiters.Front() == place
	h.waiters.Remove(place)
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
