// Package attempt sends a request once, within a time limit that starts only then.
package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/retry"
)

// An unwanted body is read only to keep the connection, which is not worth much time.
const (
	drainBytes = 64 << 10
	drainTime  = 200 * time.Millisecond
)

// Attempt is one sending of a request, and then its response's body.
type Attempt struct {
	clock     clock
	onlyReads bool
	unwatch   func() bool // nil if the caller's context cannot end
	source    io.ReadCloser
}

// Start starts the clock. ended is called, perhaps more than once, when the attempt fails or times
// out, when its body ends or is closed, and when ctx ends. It gets the timeout or the body's error, or nil.
func Start(ctx context.Context, limit Limit, ended func(error)) *Attempt {
	a := &Attempt{onlyReads: retry.MarksOf(ctx).OnlyReads}
	a.clock.start(ctx, limit, ended)
	if ctx.Done() != nil {
		a.unwatch = context.AfterFunc(ctx, func() { ended(nil) })
	}
	return a
}

// Send gives req to base, with the attempt's context in place of its own.
func (a *Attempt) Send(base http.RoundTripper, req *http.Request) (resp *http.Response, err error) {
	defer func() {
		if resp == nil { // also after a panic
			a.finish(nil)
		}
	}()
	resp, err = base.RoundTrip(req.WithContext(&a.clock))
	if own, ok := err.(*retry.ClientError); ok { //nolint:errorlint // It comes straight from the step below.
		return nil, &retry.ClientError{Err: a.clock.explain(own.Err), Isolated: own.Isolated}
	}
	if err != nil {
		return nil, a.clock.explain(err)
	}
	if resp == nil {
		return nil, errors.New("the base transport returned neither a response nor an error")
	}
	if a.clock.credit(math.MaxInt32); a.onlyReads { // the body starts with all the time there is
		a.clock.pause()
	}
	a.source = cmp.Or(resp.Body, io.ReadCloser(http.NoBody))
	resp.Request, resp.Body = cmp.Or(resp.Request, req), a
	return resp, nil
}

// Cancel ends the attempt, even if its transport ignores the request's context.
func (a *Attempt) Cancel() {
	a.clock.cancel(nil)
	go a.clock.ended(nil) // the caller may be a trace hook, under a lock of net/http's
}

func (a *Attempt) Read(p []byte) (int, error) {
	if a.onlyReads {
		a.clock.resume()
		defer a.clock.pause()
	}
	n, err := a.source.Read(p)
	switch {
	case err == nil:
		a.clock.credit(n)
	case errors.Is(err, io.EOF):
		a.finish(nil)
	default:
		err = a.clock.explain(err)
		a.finish(err)
	}
	return n, err
}

// Credit counts bytes of the body that the base transport has read before it returns.
func (a *Attempt) Credit(bytes int) { a.clock.credit(bytes) }

// Close closes the response's body.
func (a *Attempt) Close() error {
	defer a.finish(nil)
	return a.source.Close()
}

func (a *Attempt) finish(err error) {
	if a.unwatch != nil {
		a.unwatch()
	}
	a.clock.stop(err)
}

// Discard drains a little of a body and closes it. cancel must end its request.
func Discard(body io.ReadCloser, cancel func()) {
	defer time.AfterFunc(drainTime, cancel).Stop()
	_, _ = io.CopyN(io.Discard, body, drainBytes)
	_ = body.Close()
}

// Abandon closes the body of a request that will not be sent, as a RoundTripper must.
func Abandon(req *http.Request) {
	if req.Body != nil {
		_ = req.Body.Close()
	}
}

// Rewound returns a copy of req with its body at the start again.
func Rewound(req *http.Request) (_ *http.Request, err error) {
	again := *req
	if req.GetBody != nil {
		again.Body, err = req.GetBody()
	} else if req.Body != nil && req.Body != http.NoBody {
		err = errors.New("the request's body cannot be sent a second time")
	}
	return &again, err
}

// clock is a context with a timeout that can be paused, which context.WithTimeout's cannot.
type clock struct {
	context.Context // ends with the attempt
	parent          context.Context
	cancel          context.CancelCauseFunc
	// ended is called when it is stopped or runs out. A body that nobody closes must not block its host past the timeout.
	ended func(error)
	limit Limit

	timer    *time.Timer // nil without a limit
	deadline time.Time   // the earliest at which it can run out
	left     time.Duration
	resumed  time.Time
	// The timer reaches the clock only through running, which stop clears. The runtime keeps a stopped
	// timer for a while, and a direct pointer would keep the whole request in memory with it.
	running *atomic.Pointer[clock]
}

func (c *clock) start(parent context.Context, limit Limit, ended func(error)) {
	if limit.Whole > 0 {
		limit.Stall = 0
	}
	*c = clock{parent: parent, ended: ended, limit: limit, left: max(limit.Whole, limit.Stall), resumed: time.Now()}
	c.Context, c.cancel = context.WithCancelCause(parent)
	if c.left > 0 {
		c.deadline = c.resumed.Add(c.left)
		running := new(atomic.Pointer[clock])
		running.Store(c)
		c.running, c.timer = running, time.AfterFunc(c.left, func() {
			if c := running.Load(); c != nil {
				timeout := timeoutError{limit, retry.MarksOf(c.parent).OwnTimeout}
				c.cancel(timeout)
				c.ended(timeout)
			}
		})
	}
}

// pause reports whether the clock was running.
func (c *clock) pause() bool {
	running := c.timer != nil && c.timer.Stop()
	if running {
		c.left -= time.Since(c.resumed)
	}
	return running
}

func (c *clock) resume() {
	if c.timer != nil && c.Err() == nil {
		c.resumed = time.Now()
		c.timer.Reset(c.left)
	}
}

// credit gives a running clock the time that so many bytes have earned.
func (c *clock) credit(bytes int) {
	if c.limit.Stall > 0 && bytes > 0 {
		c.pause()
		c.left = min(c.left+time.Duration(bytes)*(time.Second/MinSpeed), c.limit.Stall)
		c.resume()
	}
}

func (c *clock) stop(err error) {
	if c.timer != nil {
		c.timer.Stop()
		c.running.Store(nil)
	}
	c.cancel(nil)
	c.ended(err)
}

// explain gives the timeout in place of the error that followed from it.
func (c *clock) explain(err error) error {
	if timeout, ok := errors.AsType[timeoutError](context.Cause(c.Context)); ok {
		return timeout
	}
	return err
}

// The methods below make the base transport, and contexts that it derives, see an ordinary deadline.

func (c *clock) Deadline() (time.Time, bool) {
	if outer, ok := c.parent.Deadline(); c.limit.Whole <= 0 || ok && outer.Before(c.deadline) {
		return outer, ok
	}
	return c.deadline, true
}

func (c *clock) Err() error {
	err := c.Context.Err()
	if err != nil && errors.Is(c.explain(err), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}

// Value skips the embedded context. Package context finds a parent's canceller through Value, and
// a derived context that found the embedded one would end with Canceled, not DeadlineExceeded.
func (c *clock) Value(key any) any {
	if key == (clockKey{}) {
		return c
	}
	return c.parent.Value(key)
}

// AfterFunc lets package context watch the clock without a goroutine.
func (c *clock) AfterFunc(f func()) (stop func() bool) { return context.AfterFunc(c.Context, f) }

// timeoutError is an attempt that outlasted its limit.
type timeoutError struct {
	limit Limit
	own   bool
}

func (e timeoutError) Error() string {
	if e.limit.Stall > 0 {
		return fmt.Sprintf("timeout: no progress for %v, or a body slower than %d bytes a second", e.limit.Stall, MinSpeed)
	}
	return fmt.Sprintf("timeout: no whole response within %v", e.limit.Whole)
}
func (e timeoutError) OwnTimeout() bool { return e.own }
func (timeoutError) Timeout() bool      { return true }
func (timeoutError) Temporary() bool    { return true }
func (timeoutError) Retryable() bool    { return true }
func (timeoutError) Unwrap() error      { return context.DeadlineExceeded }
