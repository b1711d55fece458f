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
func (t *Transport) send(req *http.Request, turn *turn) (resp *http.Response, err error) {
	body := &turn.body
	body.turn = turn
	body.ctx, body.cancel = t.attemptContext(req.Context())
	// A body that nobody closes must not block the host past the timeout.
	body.unwatch = context.AfterFunc(body.ctx, turn.end)
	defer func() {
		if resp == nil { // also after a panic
			body.finish()
		}
	}()

	resp, err = t.base().RoundTrip(req.WithContext(body.traced()))
	if err == nil && resp == nil {
		err = errors.New("limits: the base transport returned neither a response nor an error")
	}
	if err != nil {
		return nil, body.explain(err)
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

	trace            httptrace.ClientTrace
	awaiting, resent atomic.Bool
}

// traced returns a context that reports when the request is written. It also
// stops net/http from sending it again at once, as it would after a reset on a
// reused connection.
func (b *turnBody) traced() context.Context {
	b.trace.WroteHeaders = func() {
		b.awaiting.Store(true)
		b.turn.written()
	}
	b.trace.GotFirstResponseByte = func() { b.awaiting.Store(false) }
	b.trace.GetConn = func(string) {
		if b.awaiting.Load() {
			b.resent.Store(true)
			b.cancel()
		}
	}
	return httptrace.WithClientTrace(b.ctx, &b.trace)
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

// explain gives the cause in place of the error, when we ended the attempt ourselves.
func (b *turnBody) explain(err error) error {
	if b.resent.Load() {
		return errUnanswered
	}
	if timeout, ok := errors.AsType[timeoutError](context.Cause(b.ctx)); ok {
		return timeout
	}
	return err
}
