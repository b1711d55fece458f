package limits

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/attempt"
	"github.com/collycrawl/collycrawl/internal/base/retry"
	"github.com/collycrawl/collycrawl/internal/base/urls"
)

// Transport is an http.RoundTripper that sends each request in its host's turn.
// It retries a throttled request from the back of the line, and returns an
// [*Error] instead of the response when no retry is left. A request is in flight
// until its body is read to the end or closed, or the attempt times out.
type Transport struct {
	// Limiter keeps the pace, and may serve many transports. It is required.
	Limiter *Limiter
	// Base sends the requests. Nil means http.DefaultTransport.
	Base http.RoundTripper
	// Timeout limits each attempt, from when it is sent until its body is read.
	// Waiting for a turn does not count. Zero means no limit.
	Timeout time.Duration
}

// maxResends is more than HTTP/2 makes on its own, and than a host has idle connections that it may have closed.
const maxResends = 16

type patienceKey struct{}

// WithPatience is for callers that keep a queue of their own. A request with the
// returned context is sent at most once, and ends in ErrDeferred rather than wait
// longer than patience for its turn. Redirect hops still wait, and so does every
// request if patience is negative.
func WithPatience(ctx context.Context, patience time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, patience)
}

// RoundTrip implements http.RoundTripper. Schemes other than http and https are not paced.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.Limiter == nil {
		attempt.Abandon(req)
		return nil, errors.New("limits: Transport.Limiter is nil; make one with limits.New")
	}
	if !urls.IsWeb(req.URL) {
		return t.base().RoundTrip(req)
	}
	ctx, name, attempts := req.Context(), urls.Host(req.URL), t.attemptsFor(req)
	for next := req; ; {
		turn, err := t.Limiter.turnFor(req)
		if err != nil {
			attempt.Abandon(next)
			return nil, withAttempts(err, attempts)
		}
		resp, cancel, err := t.send(next, turn)
		answer := retry.Answer{Err: err}
		if err == nil {
			answer.Status, answer.Header, answer.Throttle = resp.StatusCode, resp.Header, turn.answered(resp)
		}
		action, pause := attempts.Judge(answer)
		if action == retry.Deliver {
			return deliver(req, resp, attempts), err
		}
		if resp != nil {
			attempt.Discard(resp.Body, cancel)
		}
		if action == retry.Fail {
			return nil, withAttempts(t.Limiter.refusal(name), attempts)
		}
		if err := retry.Pause(ctx, name, retry.KindOf(ctx), pause); err != nil {
			return nil, err
		}
		if next, err = attempt.Rewound(req); err != nil {
			return nil, err
		}
	}
}

func (t *Transport) attemptsFor(req *http.Request) *retry.Attempts {
	if _, sentOnce := req.Context().Value(patienceKey{}).(time.Duration); sentOnce {
		return retry.NewAttempts(req, retry.Page, retry.Limits{})
	}
	set := t.Limiter.settings.Load()
	return retry.AttemptsFor(req, retry.KindOf(req.Context()), retry.Limits{Throttles: set.retries, Failures: set.transientRetries, Resends: maxResends, Repeatable: set.repeatable})
}

func deliver(req *http.Request, resp *http.Response, attempts *retry.Attempts) *http.Response {
	if resp == nil {
		return nil
	}
	resp.Request = req
	if retry.QueuedIn(req.Context()) != nil {
		resp.Body = &retriedBody{ReadCloser: resp.Body, host: urls.Host(req.URL), attempts: attempts}
	}
	return resp
}

func withAttempts(err error, attempts *retry.Attempts) error {
	if paced, ok := errors.AsType[*Error](err); ok {
		paced.StatusCode, paced.header, paced.Attempts = attempts.LastRefusal, new(attempts.RefusalHeader), attempts.Count
	}
	return err
}

// refusal is the error for a request that has no retry left.
func (l *Limiter) refusal(name string) *Error {
	status := l.Status(name)
	err := &Error{Reason: ErrThrottled, Host: name, RetryAt: status.Due}
	if status.GaveUp {
		err.Reason = ErrGaveUp
	}
	return err
}

// CloseIdleConnections closes those of Base, if it has any.
func (t *Transport) CloseIdleConnections() {
	if base, ok := t.base().(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

func (t *Transport) base() http.RoundTripper {
	if t.Base == nil {
		return http.DefaultTransport
	}
	return t.Base
}
