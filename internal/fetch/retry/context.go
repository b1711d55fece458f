package retry

import (
	"context"
	"sync/atomic"
)

// Marks are what a caller tells the transports below it of a request. They travel
// in its context. The zero value is a page for which the caller waits.
type Marks struct {
	Kind Kind
	// Queued is set if a queue does the waiting.
	Queued *Queued
	// NoLogin is for a caller that cannot log in again. A 403 to its cookies is then like any other.
	NoLogin bool
	// RobotsPatience has a server error on robots.txt waited out for a minute. It is for
	// a caller whose pages would otherwise all be lost.
	RobotsPatience bool
	// OnlyReads keeps the time between two reads of a body from counting against the
	// timeout. It is for callers that have waits of their own, and always close the body.
	OnlyReads bool
	// Skipped, if set, lets a caller say before it closes a page's body that the page
	// was skipped. Such a page is never asked for again as a probe.
	Skipped *atomic.Bool
}

type marksKey struct{}

// MarksOf returns the marks of the requests made with ctx.
func MarksOf(ctx context.Context) Marks {
	marks, _ := ctx.Value(marksKey{}).(Marks)
	return marks
}

// WithMarks replaces them.
func WithMarks(ctx context.Context, marks Marks) context.Context {
	return context.WithValue(ctx, marksKey{}, marks)
}

// WithQueued marks the requests made with ctx as q's. With nil they wait again.
func WithQueued(ctx context.Context, q *Queued) context.Context {
	marks := MarksOf(ctx)
	if marks.Queued == q {
		return ctx
	}
	marks.Queued = q
	return WithMarks(ctx, marks)
}

// QueuedIn returns what WithQueued set, or nil.
func QueuedIn(ctx context.Context) *Queued { return MarksOf(ctx).Queued }
