package limits

import (
	"container/list"
	"context"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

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
	return t.host.waiters.PushFront(nil)
}

// waitForTurn stands in the host's line until a request may leave. It gives up
// with ErrDeferred at the deadline, if there is one, or as soon as the turn is
// known to come after it.
func (l *Limiter) waitForTurn(ctx context.Context, name string, deadline time.Time, place *list.Element) (*Turn, error) {
	h := l.hosts.lock(name)
	if place == nil {
		place = h.waiters.PushBack(nil)
	}
	defer h.leave(place)

	giveUps := h.giveUps
	for waited := false; ; waited = true {
		now, cfg := time.Now(), l.settings.Load().forBlocking(name)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if h.giveUps != giveUps || h.givenUp(now, cfg) {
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
		if first && h.inFlight < h.record.Parallel(now, cfg) {
			var t *Turn
			if t, wakeAt = l.tryTurn(ctx, h, cfg, now); t != nil {
				t.start()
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

		wake := make(waiter, 1)
		place.Value = wake
		h.mu.Unlock()
		sleep(ctx, wakeAt, wake)
		if first {
			l.waited.Add(int64(time.Since(now)))
		}
		h.mu.Lock()
	}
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
