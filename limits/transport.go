package limits

import (
	"container/list"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// Transport is an http.RoundTripper that sends each request in its host's turn.
// It retries a throttle or a passing failure, and waits for a host that is down. A
// throttle with no retry left, a challenge, or a 402 to a plain GET gives an [*Error] instead of the response.
// A request is in flight until its body is read to the end or closed, or the attempt times out.
type Transport struct {
	// Limiter keeps the pace, and may serve many transports. It is required.
	Limiter *Limiter
	// Base sends the requests. Nil means http.DefaultTransport.
	Base http.RoundTripper
	// Timeout limits each attempt, from when it is sent until its body is read.
	// Waiting for a turn does not count. Zero means no limit.
	Timeout time.Duration
	// StallTimeout applies if Timeout is zero. It limits the wait for the answer, and then lets the
	// body take any time, unless it stops for that long or falls that far behind 1 KiB a second.
	StallTimeout time.Duration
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
	attempts := t.attemptsFor(req)
	resp, h, err := t.exchange(req, attempts)
	if err != nil {
		return nil, err
	}
	resp.Request = req
	resp.Body = &body{ReadCloser: resp.Body, transport: t, req: req, status: resp.StatusCode, host: h, attempts: attempts}
	return resp, nil
}

// exchange sends req until the policy delivers an answer or fails it.
func (t *Transport) exchange(req *http.Request, attempts *retry.Attempts) (_ *http.Response, h *host, _ error) {
	ctx := req.Context()
	var place *list.Element
	behind := false
	defer func() {
		if place != nil {
			h.mu.Lock()
			h.leave(place)
		}
	}()
	for {
		turn, err := t.Limiter.turnFor(req, attempts, place, behind)
		place, behind = nil, false
		if err != nil {
			attempt.Abandon(req)
			return nil, nil, withAttempts(err, attempts)
		}
		if h = turn.host; attempts.Count == 0 {
			h.recallFailure(req, attempts)
		}
		if root := turn.probeFor(attempts); root.URL != "" {
			place = turn.keepPlace(ctx)
			t.probe(req, root, turn, attempts)
			continue
		}
		if sending := retry.MarksOf(ctx).Sending; sending != nil {
			if err := sending(); err != nil {
				turn.end()
				attempt.Abandon(req)
				return nil, nil, err
			}
		}

		sent := t.send(req, turn)
		verdict := turn.judge(req, sent, attempts)
		if verdict.Action == retry.Deliver {
			return sent.resp, h, sent.err
		}
		if behind = !verdict.First; !behind {
			place = turn.keepPlace(ctx)
		}
		if body := sent.discard(); sent.resp != nil && sent.resp.StatusCode == attempts.LastRefusal {
			attempts.RefusalBody = body
		}
		if verdict.Action == retry.Fail {
			return nil, nil, withAttempts(turn.refusal(req, sent), attempts)
		}
		if err := verdict.Wait(ctx); err != nil {
			return nil, nil, err
		}
		if req, err = attempt.Rewound(req); err != nil {
			return nil, nil, err
		}
	}
}

// refusal is the error for a request that has no retry left.
func (t *Turn) refusal(req *http.Request, sent result) *Error {
	h := t.host
	h.mu.Lock()
	defer h.mu.Unlock()
	err := h.gaveUpError(t.cfg)
	switch {
	case sent.challenge:
		err.Reason = ErrChallenge
	case isUnpaid(req, sent.resp):
		err.Reason, err.Price = ErrPaymentRequired, priceIn(sent.resp.Header)
	case !h.givenUp(time.Now(), t.cfg):
		err.Reason = ErrThrottled
	}
	return err
}

func (t *Transport) attemptsFor(req *http.Request) *retry.Attempts {
	if _, sentOnce := req.Context().Value(patienceKey{}).(time.Duration); sentOnce {
		return retry.NewAttempts(req, retry.Page, retry.Limits{})
	}
	set := t.Limiter.own()
	return retry.NewAttempts(req, retry.MarksOf(req.Context()).Kind, retry.Limits{
		Throttles: set.retries, Failures: set.transientRetries, FailuresChosen: set.transientChosen, Resends: maxResends, Repeatable: set.repeatable,
	})
}

func withAttempts(err error, attempts *retry.Attempts) error {
	if paced, ok := errors.AsType[*Error](err); ok {
		paced.StatusCode, paced.header, paced.Attempts = attempts.LastRefusal, new(attempts.RefusalHeader), attempts.Count
		paced.body = attempts.RefusalBody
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
