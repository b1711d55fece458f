package fetch

import (
	"net/http"

	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
)

// callOnSend gives the user's hooks a copy of the request, so that what they set reaches no other attempt or hop.
func callOnSend(h *hop, req *http.Request, next rest) (*http.Response, error) {
	if len(h.set.OnSend) == 0 {
		return next.RoundTrip(req)
	}
	req = req.Clone(req.Context())
	if req.Header == nil {
		req.Header = http.Header{}
	}
	for _, hook := range h.set.OnSend {
		if err := attempt.OffTheClock(req.Context(), func() error { return hook(req) }); err != nil {
			attempt.Abandon(req)
			return nil, stopped{err}
		}
	}
	return next.RoundTrip(req)
}

// stopped is a request that we kept from leaving. Whatever its cause looks like, it says nothing of the host.
type stopped struct{ error }

func (e stopped) Unwrap() error { return e.error }

// Retryable keeps the limiter from trying again, and from holding the error against the host.
func (stopped) Retryable() bool { return false }

// Deferred keeps it out of the caches of robots.txt and tdmrep.json.
func (stopped) Deferred() bool { return true }
