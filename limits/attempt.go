package limits

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/collycrawl/collycrawl/internal/base/attempt"
	"github.com/collycrawl/collycrawl/internal/base/retry"
)

// send makes one attempt. The turn ends with the response's body, or with the
// error. cancel ends the attempt early.
func (t *Transport) send(req *http.Request, turn *turn) (resp *http.Response, cancel func(), err error) {
	// Requests that the base transport makes of its own are no queue's.
	ctx, cancel := context.WithCancel(retry.WithQueued(req.Context(), nil))
	var awaiting, resent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaders: func() {
			awaiting.Store(true)
			turn.written()
		},
		GotFirstResponseByte: func() { awaiting.Store(false) },
		// After a reset on a reused connection net/http would send the request
		// again at once. That must wait for a turn of its own.
		GetConn: func(string) {
			if awaiting.Load() {
				resent.Store(true)
				cancel()
			}
		},
	})
	resp, err = attempt.Send(t.base(), req.WithContext(ctx), t.Timeout, func() {
		turn.end()
		cancel()
	})
	if err != nil && resent.Load() {
		err = retry.ErrUnanswered
	}
	if err == nil && req.URL.Path == "/robots.txt" {
		// It opens the first connection, and a busy server may get to that long after it was written.
		turn.countFromNow()
	}
	return resp, cancel, err
}

// retriedBody lets a queue send a request again whose body broke off. A blocking
// caller has the response by then, and gets the error.
type retriedBody struct {
	io.ReadCloser
	host     string
	attempts *retry.Attempts
	err      error
}

func (b *retriedBody) Read(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	n, b.err = b.ReadCloser.Read(p)
	if b.err != nil && !errors.Is(b.err, io.EOF) {
		if action, _ := b.attempts.Judge(retry.Answer{Err: b.err}); action == retry.Again {
			b.err = &retry.Later{Host: b.host, Retry: true}
		}
	}
	return n, b.err
}
