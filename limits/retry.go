package limits

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/neterr"
)

// retryBudget is the retries that one request has left.
type retryBudget struct{ throttles, transients, resends int }

// spend reports whether the attempt's result calls for a retry that is still to be had.
func (b *retryBudget) spend(req *http.Request, resp *http.Response, err error, throttled bool) bool {
	switch {
	case throttled:
		b.throttles--
		// A 503 may come from a server that has already acted on the request.
		return b.throttles >= 0 && (resp.StatusCode != http.StatusServiceUnavailable || idempotent(req))
	case errors.Is(err, errUnanswered) && b.resends > 0:
		b.resends-- // the try that net/http would have made, now in its turn
		return true
	case neterr.Transient(err), err == nil && neterr.TransientStatus(resp.StatusCode):
		b.transients--
		return b.transients >= 0 && idempotent(req)
	}
	return false
}

func idempotent(req *http.Request) bool {
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, http.MethodPut, http.MethodDelete:
		return true
	}
	return req.Header.Get("Idempotency-Key") != ""
}

// rewound returns a request that can be sent once more, if req's body allows it.
func rewound(req *http.Request) (*http.Request, bool) {
	if req.Body == nil || req.Body == http.NoBody {
		return req, true
	}
	if req.GetBody == nil {
		return nil, false
	}
	body, err := req.GetBody()
	if err != nil {
		return nil, false
	}
	again := *req
	again.Body = body
	return &again, true
}

func closeBody(req *http.Request) {
	if req.Body != nil {
		_ = req.Body.Close()
	}
}

// A refusal's body is read only to keep the connection, which is not worth much time.
const (
	drainBytes = 64 << 10
	drainTime  = 200 * time.Millisecond
)

func discard(resp *http.Response) {
	if resp == nil {
		return
	}
	if body, ok := resp.Body.(*turnBody); ok {
		timer := time.AfterFunc(drainTime, body.cancel)
		defer timer.Stop()
	}
	_, _ = io.CopyN(io.Discard, resp.Body, drainBytes)
	_ = resp.Body.Close()
}
