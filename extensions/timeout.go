package extensions

import (
	"context"
	"io"
	"math"
	"net/http"
	"time"
)

// A client's Timeout would run while a request waits for its turn, so it is parked
// far below zero. There net/http ignores it, and we can still read it and tell it
// from a zero or negative one that the user sets.
const parking = math.MinInt64

func parked(timeout time.Duration) time.Duration { return parking + min(timeout, math.MaxInt64/2) }

func unparked(stored time.Duration) time.Duration {
	if stored < parking/2 {
		return stored - parking
	}
	return max(stored, 0)
}

// sendWithin applies the collector's timeout to a request that is not paced.
func sendWithin(timeout time.Duration, sender http.RoundTripper, req *http.Request) (*http.Response, error) {
	ctx, cancel := req.Context(), context.CancelFunc(func() {})
	if timeout > 0 {
		ctx, cancel = context.WithTimeout(ctx, timeout)
	}
	resp, err := sender.RoundTrip(req.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	if resp.Body == nil {
		resp.Body = http.NoBody
	}
	resp.Request, resp.Body = req, cancellingBody{resp.Body, cancel}
	return resp, nil
}

type cancellingBody struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b cancellingBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
