package limits

import (
	"container/list"
	"errors"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// A request in a Line that waits for its key's quota goes back there this often, so that its queue can go on or stop.
const keyWaitSlice = time.Second

// Each request at the back of a Line keeps a goroutine. Past this many none is passed over, so that sick hosts cannot fill a queue.
const mostBehind = 1024

// keyWait is a request whose key has spent its quota. It waits outside the line, since other keys may go on.
type keyWait struct{ until time.Time }

func (keyWait) Error() string { return "the key has spent its quota" }

// bars says why req must not go now, although the host's other requests may. It needs h.mu.
func (h *host) bars(req *http.Request, now time.Time) error {
	record := &h.record
	if record.Keys.End().After(now) {
		if until := record.Keys.Until(quotaKey(req)); until.After(now) {
			return keyWait{until}
		}
	}
	if record.MustPay(now, req.URL) && isReading(req) {
		return &Error{Reason: ErrPaymentRequired, Host: h.name, Price: record.Paywall.Price, RetryAt: now}
	}
	return nil
}

// turnFor waits for req's turn, in its own Line or else in the host's. kept may be a place from keepPlace.
func (l *Limiter) turnFor(req *http.Request, attempts *retry.Attempts, kept *list.Element, behind bool) (t *Turn, err error) {
	ctx, name := req.Context(), urls.Host(req.URL)
	if t = useReserved(req, name); t != nil {
		return t, nil
	}
	line := lineOf(ctx)
	var deadline time.Time
	if patience, ok := ctx.Value(patienceKey{}).(time.Duration); ok && patience >= 0 && req.Response == nil {
		deadline = time.Now().Add(patience)
	}
	for ; ; kept, behind = nil, req.Response == nil {
		if line != nil {
			t, err = l.waitInLine(line, req, attempts, behind)
		} else {
			t, err = l.waitForTurn(req, name, deadline, kept)
		}
		held, ok := errors.AsType[keyWait](err)
		switch {
		case !ok:
			return t, err
		case line != nil:
			held.until = time.Now().Add(min(time.Until(held.until), keyWaitSlice))
		case !deadline.IsZero() && held.until.After(deadline):
			return nil, &Error{Reason: ErrDeferred, Host: name, RetryAt: held.until}
		}
		retry.Sleep(ctx, held.until, nil)
		if err := retry.Ended(ctx); err != nil {
			return nil, err
		}
	}
}

// waitInLine asks a Line for turns until req can use one.
func (l *Limiter) waitInLine(line Line, req *http.Request, attempts *retry.Attempts, behind bool) (*Turn, error) {
	for name := urls.Host(req.URL); ; {
		t, err := l.askLine(line, name, behind)
		if err != nil {
			return nil, err
		}
		h := t.host
		h.mu.Lock()
		err = h.bars(req, time.Now())
		behind = err == nil && l.behind.Load() < mostBehind && h.passesOver(req, attempts)
		h.mu.Unlock()
		if err == nil && !behind && t.use() {
			return t, nil
		}
		if t.Cancel(); err != nil {
			return nil, err
		}
	}
}

func (l *Limiter) askLine(line Line, name string, behind bool) (*Turn, error) {
	if behind {
		h := l.hosts.lock(name)
		h.mu.Unlock()
		h.behind.Add(1)
		defer h.behind.Add(-1)
		l.behind.Add(1)
		defer l.behind.Add(-1)
	}
	return line.Wait(name, behind)
}
