package fetch

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
)

// ErrShutDown is a request that was still waiting at Shutdown.
var ErrShutDown = retry.ErrShutDown

// underWay is what Shutdown must stop or wait for. What a job does is noted in its own and in
// its crawl's, and only while it lasts, so that a finished job leaves nothing behind.
type underWay struct {
	// closing is closed by Shutdown, and landed once no request is in flight after that.
	closing, landed chan struct{}
	close           sync.Once

	mu       sync.Mutex
	shut     bool
	inFlight int
	queues   map[*func()]bool
}

func newUnderWay() *underWay {
	return &underWay{closing: make(chan struct{}), landed: make(chan struct{}), queues: map[*func()]bool{}}
}

// Shutdown ends every wait with ErrShutDown, and lets no more requests leave, also those
// of c's jobs. It returns when none is in flight, or with ctx's error if that ends first.
func (c *Crawl) Shutdown(ctx context.Context) error {
	u := c.underWay
	u.close.Do(func() {
		u.mu.Lock()
		u.shut = true
		if u.inFlight == 0 {
			close(u.landed)
		}
		queues := slices.Collect(maps.Keys(u.queues))
		u.mu.Unlock()
		for _, stop := range queues {
			(*stop)()
		}
		close(u.closing)
	})
	select {
	case <-u.landed:
	case <-ctx.Done():
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.inFlight > 0 {
		return ctx.Err()
	}
	return nil
}

// change applies f to what is under way in c and in its crawl, unless either is shut down.
func (c *Crawl) change(evenIfShut bool, f func(*underWay)) error {
	all := []*underWay{c.underWay}
	if c.parent != nil {
		all = append(all, c.parent.underWay)
	}
	for _, u := range all {
		u.mu.Lock()
		defer u.mu.Unlock()
		if u.shut && !evenIfShut {
			return ErrShutDown
		}
	}
	for _, u := range all {
		f(u)
	}
	return nil
}

// Err returns ErrShutDown once c or its crawl is shut down.
func (c *Crawl) Err() error { return c.change(false, func(*underWay) {}) }

// StopAtShutdown has Shutdown call a queue's stop, until undo is called. It fails if it is too late for that.
func (c *Crawl) StopAtShutdown(stop func()) (undo func(), err error) {
	undo = func() { _ = c.change(true, func(u *underWay) { delete(u.queues, &stop) }) }
	return undo, c.change(false, func(u *underWay) { u.queues[&stop] = true })
}

type cancelKey struct{}

// CancelAtShutdown has cancel called before a request with the returned context fails with
// ErrShutDown. A queue then keeps the request's job, as it does when it is cancelled.
func CancelAtShutdown(ctx context.Context, cancel context.CancelFunc) context.Context {
	return context.WithValue(ctx, cancelKey{}, cancel)
}

func cancelForShutdown(ctx context.Context) {
	if cancel, ok := ctx.Value(cancelKey{}).(context.CancelFunc); ok {
		cancel()
	}
}

func (c *Crawl) shutdownMarks() retry.Shutdown {
	return retry.Shutdown{Crawl: c.Root().underWay.closing, Job: c.underWay.closing}
}

// noteInFlight keeps Shutdown waiting until the attempt's context ends, as it does with the response's body.
func noteInFlight(h *hop, req *http.Request, next rest) (*http.Response, error) {
	crawl := h.Crawl
	if err := crawl.change(false, func(u *underWay) { u.inFlight++ }); err != nil {
		attempt.Abandon(req)
		return nil, stopped{err}
	}
	context.AfterFunc(req.Context(), func() {
		_ = crawl.change(true, func(u *underWay) {
			if u.inFlight--; u.inFlight == 0 && u.shut {
				close(u.landed)
			}
		})
	})
	return next.RoundTrip(req)
}
