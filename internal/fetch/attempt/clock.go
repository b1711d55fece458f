package attempt

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// clock is a context with a timeout that can be paused, which context.WithTimeout's cannot.
type clock struct {
	context.Context // ends with the attempt
	parent          context.Context
	cancel          context.CancelCauseFunc
	// ended is called when it is stopped or runs out. A body that nobody closes must not block its host past the timeout.
	ended func()

	timer    *time.Timer // nil without a limit
	deadline time.Time   // the earliest at which it can run out
	left     time.Duration
	resumed  time.Time
	// The timer reaches the clock only through running, which stop clears. The runtime keeps a stopped
	// timer for a while, and a direct pointer would keep the whole request in memory with it.
	running *atomic.Pointer[clock]
}

func (c *clock) start(parent context.Context, limit time.Duration, ended func()) {
	*c = clock{parent: parent, ended: ended, left: limit, resumed: time.Now()}
	c.Context, c.cancel = context.WithCancelCause(parent)
	if limit > 0 {
		c.deadline = c.resumed.Add(limit)
		running := new(atomic.Pointer[clock])
		running.Store(c)
		c.running, c.timer = running, time.AfterFunc(limit, func() {
			if c := running.Load(); c != nil {
				c.cancel(timeoutError{limit})
				c.ended()
			}
		})
	}
}

func (c *clock) pause() {
	if c.timer != nil && c.timer.Stop() {
		c.left -= time.Since(c.resumed)
	}
}

func (c *clock) resume() {
	if c.timer != nil && c.Err() == nil {
		c.resumed = time.Now()
		c.timer.Reset(c.left)
	}
}

func (c *clock) stop() {
	if c.timer != nil {
		c.timer.Stop()
		c.running.Store(nil)
	}
	c.cancel(nil)
	c.ended()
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
	if outer, ok := c.parent.Deadline(); c.timer == nil || ok && outer.Before(c.deadline) {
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
func (c *clock) Value(key any) any { return c.parent.Value(key) }

// AfterFunc lets package context watch the clock without a goroutine.
func (c *clock) AfterFunc(f func()) (stop func() bool) { return context.AfterFunc(c.Context, f) }

// timeoutError is an attempt that outlasted its limit.
type timeoutError struct{ after time.Duration }

func (e timeoutError) Error() string {
	return fmt.Sprintf("timeout: no whole response within %v", e.after)
}
func (timeoutError) Timeout() bool   { return true }
func (timeoutError) Temporary() bool { return true }
func (timeoutError) Retryable() bool { return true }
func (timeoutError) Unwrap() error   { return context.DeadlineExceeded }
