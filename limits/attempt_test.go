package limits_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"
)

// watchingTransport waits for a request's context to end, and notes what it saw.
type watchingTransport struct {
	allowed time.Duration // from sending to the deadline, or 0 without one
	err     error
}

func (w *watchingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if deadline, ok := req.Context().Deadline(); ok {
		w.allowed = time.Until(deadline)
	}
	<-req.Context().Done()
	w.err = req.Context().Err()
	return nil, w.err
}

func TestTheBaseTransportSeesTheEarlierDeadline(t *testing.T) {
	for name, c := range map[string]struct {
		timeout, callers time.Duration
		want             watchingTransport
	}{
		"the attempt's":   {10 * time.Second, time.Minute, watchingTransport{10 * time.Second, context.DeadlineExceeded}},
		"the caller's":    {10 * time.Second, time.Second, watchingTransport{time.Second, context.DeadlineExceeded}},
		"no timeout":      {0, time.Second, watchingTransport{time.Second, context.DeadlineExceeded}},
		"cancelled first": {2 * time.Hour, 3 * time.Hour, watchingTransport{2 * time.Hour, context.Canceled}},
	} {
		bubble(t, name, func(t *testing.T) {
			r, base := newRig(t, nil), &watchingTransport{}
			r.transport.Base, r.transport.Timeout = base, c.timeout
			ctx, cancel := context.WithTimeout(t.Context(), c.callers)
			defer cancel()
			time.AfterFunc(time.Hour, cancel)
			if _, err := r.do(ctx, http.MethodPost, "http://a.test/", nil); !errors.Is(err, c.want.err) || *base != c.want {
				t.Errorf("got %v, and the base saw %+v; want %+v", err, *base, c.want)
			}
		})
	}
}
