// Package attempt sends a request once, within a time limit that starts only then.
package attempt

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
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

// Start starts the clock. A positive limit covers the answer and its body. ended is called, perhaps
// more than once, when the attempt fails or times out, when its body ends or is closed, and when ctx ends.
func Start(ctx context.Context, limit time.Duration, ended func()) *Attempt {
	a := &Attempt{onlyReads: retry.MarksOf(ctx).OnlyReads}
	a.clock.start(ctx, limit, ended)
	if ctx.Done() != nil {
		a.unwatch = context.AfterFunc(ctx, ended)
	}
	return a
}

// Send gives req to base, with the attempt's context in place of its own.
func (a *Attempt) Send(base http.RoundTripper, req *http.Request) (resp *http.Response, err error) {
	defer func() {
		if resp == nil { // also after a panic
			a.finish()
		}
	}()
	resp, err = base.RoundTrip(req.WithContext(&a.clock))
	if err != nil {
		return nil, a.clock.explain(err)
	}
	if resp == nil {
		return nil, errors.New("the base transport returned neither a response nor an error")
	}
	if a.onlyReads {
		a.clock.pause()
	}
	a.source = cmp.Or(resp.Body, io.ReadCloser(http.NoBody))
	resp.Request, resp.Body = cmp.Or(resp.Request, req), a
	return resp, nil
}

// Cancel ends the attempt, even if its transport ignores the request's context.
func (a *Attempt) Cancel() {
	a.clock.cancel(nil)
	go a.clock.ended() // the caller may be a trace hook, under a lock of net/http's
}

func (a *Attempt) Read(p []byte) (int, error) {
	if a.onlyReads {
		a.clock.resume()
		defer a.clock.pause()
	}
	n, err := a.source.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = a.clock.explain(err)
	}
	if err != nil {
		a.finish()
	}
	return n, err
}

// Close closes the response's body.
func (a *Attempt) Close() error {
	defer a.finish()
	return a.source.Close()
}

func (a *Attempt) finish() {
	if a.unwatch != nil {
		a.unwatch()
	}
	a.clock.stop()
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
