package limits

import (
	"context"
	"time"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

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
	if line == nil && lineOf(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, lineKey{}, line)
}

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
	now, cfg := time.Now(), l.settings.Load().forHost(h.name)
	if h.givenUp(now, cfg) {
		return nil, now, h.gaveUpError(cfg)
	}
	var t *Turn
	askAgain = now.Add(askAgainAfter)
	if h.waiters.Len() == 0 && h.unused == nil && h.inFlight < h.record.Parallel(now, cfg) {
		t, askAgain = l.tryTurn(ctx, h, cfg, now)
	}
	if t == nil {
		if h.queue == nil {
			h.queue = &waitingQueue{since: now}
		}
		h.queue.wake = wake
		return nil, askAgain, nil
	}
	if h.queue != nil {
		l.deferrals.Add(1)
		l.waited.Add(int64(now.Sub(h.queue.since)))
	}
	h.queue, h.unused = nil, t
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
