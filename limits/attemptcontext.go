package limits

import (
	"context"
	"errors"
	"time"
)

// attemptContext is context.WithTimeout with a context.AfterFunc that ends a turn.
// Its one timer does both jobs, at half the cost of that pair.
type attemptContext struct {
	context.Context
	cancel   context.CancelCauseFunc
	deadline time.Time
	timer    *time.Timer // nil without a timeout
	unwatch  func() bool // nil if the parent cannot end
}

func (c *attemptContext) start(parent context.Context, timeout time.Duration, turn *turn) {
	c.Context, c.cancel = context.WithCancelCause(parent)
	if parent.Done() != nil {
		c.unwatch = context.AfterFunc(c.Context, turn.end)
	}
	if timeout > 0 {
		c.deadline = time.Now().Add(timeout)
		c.timer = time.AfterFunc(timeout, func() {
			c.cancel(timeoutError{timeout})
			turn.end()
		})
	}
}

// stop cancels the context and leaves the turn to the caller.
func (c *attemptContext) stop() {
	if c.timer != nil {
		c.timer.Stop()
	}
	if c.unwatch != nil {
		c.unwatch()
	}
	c.cancel(nil)
}

func (c *attemptContext) Deadline() (time.Time, bool) {
	if parents, ok := c.Context.Deadline(); c.deadline.IsZero() || ok && parents.Before(c.deadline) {
		return parents, ok
	}
	return c.deadline, true
}

func (c *attemptContext) Err() error {
	err := c.Context.Err()
	if err != nil && errors.Is(context.Cause(c.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}
