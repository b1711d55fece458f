package limits

import (
	"context"
	"net/http"
	"time"
)

// A reserved turn keeps the host's other requests waiting, so it is given back after this long.
const reservationLasts = 2 * time.Second

type (
	reservingKey struct{}
	turnKey      struct{}
)

// Reserve waits in the host's line as req would, for a caller that has last things to do before it sends
// req. Give the turn to [WithTurn], or cancel it. If neither has happened in two seconds, it is cancelled.
func (l *Limiter) Reserve(req *http.Request) (*Turn, error) {
	return l.turnFor(req.WithContext(context.WithValue(WithLine(req.Context(), nil), reservingKey{}, true)), nil, nil, false)
}

func isReserving(ctx context.Context) bool { return ctx.Value(reservingKey{}) != nil }

// WithTurn makes the next request with the returned context leave in a turn from [Limiter.Reserve].
// If that has been cancelled, or is another host's, the request waits as usual.
func WithTurn(ctx context.Context, t *Turn) context.Context {
	return context.WithValue(ctx, turnKey{}, t)
}

// startOrReserve is for a turn that was just granted. It needs the host's mu.
func (t *Turn) startOrReserve(ctx context.Context, name string) {
	if !isReserving(ctx) {
		t.start()
		return
	}
	t.reservedFor, t.host.unused = name, t
	t.lapse = time.AfterFunc(reservationLasts, t.Cancel)
}

// useReserved starts and returns the turn in req's context, if it is for this host and still good.
func useReserved(req *http.Request, name string) *Turn {
	t, _ := req.Context().Value(turnKey{}).(*Turn)
	if t == nil || t.reservedFor != name {
		return nil
	}
	t.host.mu.Lock()
	barred := t.host.bars(req, time.Now()) != nil // it may have been given a key since
	t.host.mu.Unlock()
	if barred || !t.use() {
		t.Cancel()
		return nil
	}
	return t
}
