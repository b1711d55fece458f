package retry

import (
	"context"
	"time"
)

// Marks are what a caller tells the transports below it of a request. They travel
// in its context. The zero value is an ordinary page.
type Marks struct {
	Kind Kind
	// Client tells apart the clients that send for one crawl, each with its own proxy and certificates.
	Client uint64
	// OwnTimeout makes a timeout the client's own failure.
	OwnTimeout bool
	// Shutdown ends the request's waits, and leaves it alone once it is in flight.
	Shutdown Shutdown
	// Sending, if set, is called before each attempt, when it has its turn. An error stops the request.
	Sending func() error
	// BrokeOff, if set, is called when a body has broken off and is about to be asked for again.
	BrokeOff func()
	// NoLogin is for a caller that cannot log in again. A 403 to its cookies is then like any other.
	NoLogin bool
	// RobotsPatience is how long a server error on robots.txt is waited out. It is for
	// a caller whose pages would otherwise all be lost.
	RobotsPatience time.Duration
	// Probe is set on a request that only tests its host. It must get none of the caller's cookies.
	Probe bool
	// OnlyReads keeps the time between two reads of a body from counting against the
	// timeout. It is for callers that have waits of their own, and always close the body.
	OnlyReads bool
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
