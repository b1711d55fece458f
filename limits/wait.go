package limits

import (
	"cmp"
	"container/list"
	"context"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// keepPlace puts a blocking request at the head of the line while its turn still keeps
// the others out. The place must be given to turnFor or to leave.
func (t *Turn) keepPlace(ctx context.Context) *list.Element {
	if lineOf(ctx) != nil {
		return nil
	}
	t.host.mu.Lock()
	defer t.host.mu.Unlock()
	return t.host.joinFirst(t.limiter.callerOf(ctx))
}

func (l *Limiter) callerOf(ctx context.Context) caller {
	return caller{limiter: l, client: retry.MarksOf(ctx).Client}
}

// waitForTurn stands in the host's line until a request may leave. It gives up
// with ErrDeferred at the deadline, if there is one, or as soon as the turn is
// known to come after it.
func (l *Limiter) waitForTurn(req *http.Request, name string, deadline time.Time, place *list.Element) (*Turn, error) {
	ctx, h := req.Context(), l.hosts.lock(name)
	if place == nil {
		place = h.join(l.callerOf(ctx))
	}
	defer h.leave(place)
	w := place.Value.(*waiter)

	giveUps := h.giveUps
	for waited := false; ; waited = true {
		now, cfg := time.Now(), h.adjust(l.settings.Load().forRequest(ctx, name))
		if err := retry.Ended(ctx); err != nil {
			return nil, err
		}
		if h.giveUps != giveUps || h.givenUp(now, cfg) {
			return nil, h.gaveUpError(cfg)
		}
		if err := h.bars(req, now); err != nil {
			return nil, err
		}

		var wakeAt time.Time
		leads, first := w.party.waiters.Front() == place, false
		if leads {
			next := h.next(now)
			if first = next == w.party; !first {
				wakeAt = h.lookAgain(w.party, next, now)
			}
		}
		if unused := h.unused; unused != nil && (unused.reservedFor != "" || isReserving(ctx)) {
			first = false // a reserved turn is neither taken over nor overtaken
		} else if leads && unused != nil && unused.limiter == l { // its holder may be waiting for this very request, as a page does for robots.txt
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
				if h.bars(req, now) != nil { // only now has the fleet told us
					h.mu.Unlock()
					t.giveBack()
					t.makeRoom()
					h.mu.Lock()
					continue
				}
				t.startOrReserve(ctx, name)
				h.sendToBack(w.party)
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
		retry.Sleep(ctx, wakeAt, w.wake)
		if leads {
			l.waited.Add(int64(time.Since(now)))
		}
		h.mu.Lock()
	}
}

const (
	// A Turn that is not used within this time is given back.
	turnLasts = 250 * time.Millisecond
	// A queue looks again after this long at a host that others keep busy, in case no wake-up comes.
	askAgainAfter = time.Second
)

// A Line is where the requests of a caller with a queue of its own wait for their turns, so that
// the queue decides who goes next. It gets the turns from [Limiter.TryTurn].
type Line interface {
	// Wait returns the host's turn when it has come. behind is set for a retry, which
	// should let the host's other requests go first. An error ends the request.
	Wait(host string, behind bool) (*Turn, error)
}

type lineKey struct{}

// WithLine makes the requests with the returned context wait in line. With nil they wait in the Limiter's own.
func WithLine(ctx context.Context, line Line) context.Context {
	switch {
	case line != nil:
		return context.WithValue(ctx, lineKey{}, line)
	case lineOf(ctx) != nil:
		return context.WithValue(ctx, lineKey{}, outOfLine{})
	}
	return ctx
}

// outOfLine marks a request that a queue needs, such as that for robots.txt. It has no Line, but blocks no caller either.
type outOfLine struct{}

func lineOf(ctx context.Context) Line {
	line, _ := ctx.Value(lineKey{}).(Line)
	return line
}

// TryTurn takes the host's turn if it is due. If not, it says when to ask again, and calls wake
// once if the turn may have come sooner. The error is an [*Error] for a host that was given up on.
//
// A [Line] hands the turn to a request. A turn that is not used within a quarter of a second is
// cancelled, and its request asks the Line again.
func (l *Limiter) TryTurn(ctx context.Context, host string, wake func(host string)) (_ *Turn, askAgain time.Time, _ error) {
	h := l.hosts.lock(urls.HostName(host))
	defer h.mu.Unlock()
	now, cfg := time.Now(), h.adjust(l.settings.Load().forHost(h.name))
	if h.givenUp(now, cfg) {
		return nil, now, h.gaveUpError(cfg)
	}
	var t *Turn
	askAgain = now.Add(askAgainAfter)
	me := caller{limiter: l, isQueue: true}
	p := h.partyOf(me)
	p.lapses = askAgain
	if next := h.next(now); next != p {
		if at := h.lookAgain(p, next, now); !at.IsZero() && at.Before(askAgain) {
			askAgain = at
		}
	} else if h.unused == nil && h.inFlight < h.record.Parallel(now, cfg) {
		t, askAgain = l.tryTurn(ctx, h, cfg, now)
	}
	if t == nil {
		p = h.partyOf(me) // tryTurn has let go of mu
		p.since, p.lapses, p.wake = cmp.Or(p.since, now), askAgain.Add(turnLasts), wake
		return nil, askAgain, nil
	}
	if !p.since.IsZero() {
		l.deferrals.Add(1)
		l.waited.Add(int64(now.Sub(p.since)))
	}
	h.removeParty(p)
	h.unused = t
	t.lapse = time.AfterFunc(turnLasts, t.Cancel)
	return t, time.Time{}, nil
}

// use starts a turn from TryTurn, and reports false if that was cancelled or the host has since been held.
func (t *Turn) use() bool {
	h := t.host
	h.mu.Lock()
	good := !h.record.Withdrawn(time.Now()) && t.claim()
	if good {
		t.start()
		h.wakeHead()
	}
	h.mu.Unlock()
	if !good {
		t.Cancel()
	}
	return good
}

// Cancel gives back a turn that no request has used, so that the host is due again at once. It
// then has cost no slot and none of a stated quota. On any other turn, and on nil, it does nothing.
func (t *Turn) Cancel() {
	if t == nil {
		return
	}
	t.host.mu.Lock()
	unused := t.claim()
	t.host.mu.Unlock()
	if unused {
		t.giveBack()
		t.makeRoom()
	}
}

// claim reports true to the first caller that would use or cancel a turn from TryTurn. It needs the host's mu.
func (t *Turn) claim() bool {
	if t.lapse == nil {
		return false
	}
	t.lapse.Stop()
	t.lapse = nil
	if t.host.unused == t {
		t.host.unused = nil
	}
	return true
}
