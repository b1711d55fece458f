package limits

import (
	"container/list"
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// Out of sockets, a request asks again within this time.
const socketsWait = 200 * time.Millisecond

// turnFor waits for req's turn, in its own Line or else in the host's. kept may be a place from keepPlace.
func (l *Limiter) turnFor(req *http.Request, kept *list.Element, behind bool) (*Turn, error) {
	ctx, name := req.Context(), urls.Host(req.URL)
	for line := lineOf(ctx); line != nil; behind = false {
		if t, err := line.Wait(name, behind); err != nil || t.use() {
			return t, err
		}
	}
	var deadline time.Time
	if patience, ok := ctx.Value(patienceKey{}).(time.Duration); ok && patience >= 0 && req.Response == nil {
		deadline = time.Now().Add(patience)
	}
	return l.waitForTurn(ctx, name, deadline, kept)
}

// keepPlace puts a blocking request at the head of the line while its turn still keeps
// the others out. The place must be given to turnFor or to leave.
func (t *Turn) keepPlace(ctx context.Context) *list.Element {
	if lineOf(ctx) != nil {
		return nil
	}
	t.host.mu.Lock()
	defer t.host.mu.Unlock()
	return t.host.waiters.PushFront(&waiter{wake: make(chan struct{}, 1)})
}

// waitForTurn stands in the host's line until a request may leave. It gives up
// with ErrDeferred at the deadline, if there is one, or as soon as the turn is
// known to come after it.
func (l *Limiter) waitForTurn(ctx context.Context, name string, deadline time.Time, place *list.Element) (*Turn, error) {
	h := l.hosts.lock(name)
	if place == nil {
		place = h.waiters.PushBack(&waiter{wake: make(chan struct{}, 1)})
	}
	w := place.Value.(*waiter)
	defer h.leave(place)

	var sleptUntil time.Time
	for waited := false; ; waited = true {
		now, cfg := time.Now(), l.settings.Load().forBlocking(name)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if w.gaveUp || h.givenUp(now, cfg) {
			return nil, h.gaveUpError(cfg)
		}

		var wakeAt time.Time
		first := h.waiters.Front() == place
		if unused := h.unused; first && unused != nil { // its holder may be waiting for this very request, as a page does for robots.txt
			h.mu.Unlock()
			taken := unused.use()
			if h.mu.Lock(); taken {
				return unused, nil
			}
			continue
		}
		if first && h.inFlight < h.state.Parallel(now, cfg) {
			var t *Turn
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
func (l *Limiter) tryTurn(ctx context.Context, h *host, cfg pace.Config, now, sleptUntil time.Time) (*Turn, time.Time) {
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
	quota := h.state.Quota
	t := l.startTurn(h, cfg, h.state.Send(h.inFlight), name)
	t.undo = func() {
		if h.slots.Last().Equal(slot) {
			cancel()
		}
		if h.state.Quota.Seq == quota.Seq {
			h.state.Quota = quota
		}
	}
	return t, time.Time{}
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
