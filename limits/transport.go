package limits

import (
	"context"
	"errors"
	"net/http"
	"time"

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
		closeBody(req)
		return nil, errors.New("limits: Transport.Limiter is nil; make one with limits.New")
	}
	if !urls.IsWeb(req.URL) {
		return t.base().RoundTrip(req)
	}
	ctx, name := req.Context(), urls.Host(req.URL)
	retries, deadline := t.allowance(req)

	attempt, lastRefusal := req, 0
	for attempts := 1; ; attempts++ {
		turn, err := t.Limiter.waitForTurn(ctx, name, deadline)
		if err != nil {
			closeBody(attempt)
			if paced, ok := errors.AsType[*Error](err); ok {
				paced.StatusCode, paced.Attempts = lastRefusal, attempts-1
			}
			return nil, err
		}
		resp, err := t.send(attempt, turn)
		throttled := err == nil && turn.answered(resp)
		again := false
		if retries.spend(req, resp, err, throttled) && ctx.Err() == nil {
			attempt, again = rewound(req)
		}
		if !again && !throttled {
			if resp != nil {
				resp.Request = req
			}
			return resp, err
		}
		discard(resp)
		if throttled {
			lastRefusal = resp.StatusCode
		}
		if !again {
			return nil, t.refusal(name, lastRefusal, attempts)
		}
	}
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

// allowance returns how often req may be sent again and how long it may wait.
func (t *Transport) allowance(req *http.Request) (retries retryBudget, deadline time.Time) {
	patience, ownQueue := req.Context().Value(patienceKey{}).(time.Duration)
	if !ownQueue {
		set := t.Limiter.settings.Load()
		return retryBudget{throttles: set.retries, transients: set.transientRetries, resends: 1}, time.Time{}
	}
	if patience >= 0 && req.Response == nil {
		deadline = time.Now().Add(patience)
	}
	return retryBudget{}, deadline
}

func (t *Transport) refusal(name string, statusCode, attempts int) *Error {
	status := t.Limiter.Status(name)
	err := &Error{Reason: ErrThrottled, Host: name, StatusCode: statusCode, Attempts: attempts, RetryAt: status.Due}
	if status.GaveUp {
		err.Reason = ErrGaveUp
	}
	return err
}
