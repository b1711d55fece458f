// Package attempt sends a request once, within a time limit that starts only then.
package attempt

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

// An unwanted body is read only to keep the connection, which is not worth much time.
const (
	drainBytes = 64 << 10
	drainTime  = 200 * time.Millisecond
)

// Send gives req to base. A positive limit covers the answer and its body. ended is
// called, perhaps more than once, when the attempt fails or its body ends, is closed or times out.
func Send(base http.RoundTripper, req *http.Request, limit time.Duration, ended func()) (resp *http.Response, err error) {
	clock := startClock(req.Context(), limit)
	// A body that nobody closes must not block the host past the timeout.
	b := &body{clock: clock, ended: ended, unwatch: clock.AfterFunc(ended)}
	defer func() {
		if resp == nil { // also after a panic
			b.finish()
		}
	}()
	resp, err = base.RoundTrip(req.WithContext(clock))
	if err != nil {
		return nil, clock.explain(err)
	}
	if resp == nil {
		return nil, errors.New("the base transport returned neither a response nor an error")
	}
	b.source = cmp.Or(resp.Body, io.ReadCloser(http.NoBody))
	b.onlyReads = req.Context().Value(onlyReadsKey{}) != nil
	if b.onlyReads {
		clock.pause()
	}
	resp.Request, resp.Body = cmp.Or(resp.Request, req), b
	return resp, nil
}

type onlyReadsKey struct{}

// CountOnlyReads keeps the time between two reads of a body from counting against
// the limit. It is for callers that have waits of their own, and always close the body.
func CountOnlyReads(ctx context.Context) context.Context {
	return context.WithValue(ctx, onlyReadsKey{}, true)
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

type body struct {
	source    io.ReadCloser
	clock     *clock
	onlyReads bool
	ended     func()
	unwatch   func() bool
}

func (b *body) Read(p []byte) (int, error) {
	if b.onlyReads {
		b.clock.resume()
		defer b.clock.pause()
	}
	n, err := b.source.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.clock.explain(err)
	}
	if err != nil {
		b.finish()
	}
	return n, err
}

func (b *body) Close() error {
	defer b.finish()
	return b.source.Close()
}

func (b *body) finish() {
	b.unwatch()
	b.clock.stop()
	b.ended()
}
