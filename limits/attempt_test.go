package limits_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/limits"
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestTheBaseTransportAndItsOwnContextsSeeTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.transport.Timeout = 10 * time.Second
		r.transport.Base = transportFunc(func(req *http.Request) (*http.Response, error) {
			start := time.Now()
			if deadline, _ := req.Context().Deadline(); deadline.Sub(start) != r.transport.Timeout {
				t.Errorf("the deadline is in %v", deadline.Sub(start))
			}
			own, cancel := context.WithTimeout(req.Context(), time.Hour)
			defer cancel()
			if <-own.Done(); !errors.Is(own.Err(), context.DeadlineExceeded) || time.Since(start) != r.transport.Timeout {
				t.Errorf("got %v after %v", own.Err(), time.Since(start))
			}
			return nil, own.Err()
		})
		const want = "timeout: no whole response within 10s"
		if _, err := r.do(t.Context(), http.MethodPost, "http://a.test/", nil); errors.Unwrap(err).Error() != want {
			t.Errorf("got %v", err)
		}
	})
}

func TestABaseTransportThatMisbehavesDoesNotKeepTheTurn(t *testing.T) {
	for name, misbehave := range map[string]func(*testing.T) *http.Response{
		"a panic": func(*testing.T) *http.Response { panic("in the base transport") },
		"a refusal whose body stalls and ignores its context": func(t *testing.T) *http.Response {
			stalled, _ := io.Pipe()
			t.Cleanup(func() { _ = stalled.Close() })
			return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}, Body: stalled}
		},
	} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, nil, limits.WithRetries(0))
			r.transport.Timeout = time.Hour
			r.transport.Base = transportFunc(func(req *http.Request) (*http.Response, error) {
				if req.URL.Path == "/bad" {
					return misbehave(t), nil
				}
				return &http.Response{StatusCode: http.StatusOK}, nil
			})
			go func() {
				defer func() { _ = recover() }()
				_, _ = r.do(t.Context(), http.MethodGet, "http://a.test/bad", nil)
			}()
			time.Sleep(2 * time.Second)
			start := time.Now()
			if err := r.get("http://a.test/good"); err != nil || time.Since(start) > 0 {
				t.Errorf("got %v after %v", err, time.Since(start))
			}
		})
	}
}
