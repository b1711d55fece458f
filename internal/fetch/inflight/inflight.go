// Package inflight tells the sender of a request when that is with the site, as opposed to waiting for its host's turn.
package inflight

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

type key struct{}

// WithCounter has n count the requests with the returned context that a Transport has in flight.
func WithCounter(ctx context.Context, n *atomic.Int32) context.Context {
	return context.WithValue(ctx, key{}, n)
}

// Transport counts a request from when it is given to Base until its body is closed. It belongs below every wait.
type Transport struct{ Base http.RoundTripper }

// Wrapped implements inflate.Wrapper.
func (t Transport) Wrapped() http.RoundTripper { return t.Base }

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	n, counted := req.Context().Value(key{}).(*atomic.Int32)
	if !counted {
		return t.Base.RoundTrip(req)
	}
	n.Add(1)
	landed := sync.OnceFunc(func() { n.Add(-1) })
	resp, err := t.Base.RoundTrip(req)
	if err != nil || resp == nil || resp.Body == nil {
		landed()
	} else {
		resp.Body = body{resp.Body, landed}
	}
	return resp, err
}

type body struct {
	io.ReadCloser
	landed func()
}

func (b body) Close() error {
	b.landed()
	return b.ReadCloser.Close()
}
