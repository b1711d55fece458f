package limits

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

var errUnanswered = fmt.Errorf("the connection was closed without an answer: %w", io.ErrUnexpectedEOF)

// send makes one attempt. The turn ends with the response's body, or with the error.
func (t *Transport) send(req *http.Request, turn *turn) (*http.Response, error) {
	ctx, cancel := t.attemptContext(req.Context())
	body := &turnBody{ctx: ctx, cancel: cancel, turn: turn}
	// A body that nobody closes must not block the host past the timeout.
	body.unwatch = context.AfterFunc(ctx, turn.end)

	// After a reset on a used connection, net/http would send the request again at once.
	var written, resent atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaders:         func() { written.Store(true); turn.written() },
		GotFirstResponseByte: func() { written.Store(false) },
		GetConn: func(string) {
			if written.Load() {
				resent.Store(true)
				cancel()
			}
		},
	})
	resp, err := t.base().RoundTrip(req.WithContext(traced))
	if err != nil && resent.Load() {
		err = errUnanswered
	}
	if err == nil && resp == nil {
		err = errors.New("limits: the base transport returned neither a response nor an error")
	}
	if err != nil {
		err = body.explain(err)
		body.finish()
		return nil, err
	}
	if req.URL.Path == "/robots.txt" {
		// It opens the first connection, and a busy server may get to that long after it was written.
		turn.countFromNow()
	}
	if body.ReadCloser = resp.Body; resp.Body == nil {
		body.ReadCloser = http.NoBody
	}
	resp.Body = body
	return resp, nil
}

func (t *Transport) attemptContext(ctx context.Context) (context.Context, context.CancelFunc) {
	if t.Timeout > 0 {
		return context.WithTimeoutCause(ctx, t.Timeout, timeoutError{t.Timeout})
	}
	return context.WithCancel(ctx)
}

// turnBody is a response body that holds its host's turn.
type turnBody struct {
	io.ReadCloser
	ctx     context.Context
	cancel  context.CancelFunc
	unwatch func() bool
	turn    *turn
}

func (b *turnBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.turn.end()
		if !errors.Is(err, io.EOF) {
			err = b.explain(err)
		}
	}
	return n, err
}

func (b *turnBody) Close() error {
	err := b.ReadCloser.Close()
	b.finish()
	return err
}

func (b *turnBody) finish() {
	b.unwatch()
	b.cancel()
	b.turn.end()
}

// explain names the timeout when that is what broke the attempt.
func (b *turnBody) explain(err error) error {
	if timeout, ok := errors.AsType[timeoutError](context.Cause(b.ctx)); ok {
		return timeout
	}
	return err
}
