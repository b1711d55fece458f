package optout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/internal/inflate"
	"github.com/collycrawl/collycrawl/internal/urls"
)

const (
	maxRedirects = 5
	bodyTimeout  = 10 * time.Second
)

var (
	errBadRedirect = errors.New("bad redirect")
	errSlowBody    = fmt.Errorf("the body did not end within %v", bodyTimeout)
)

// newSideRequest returns a request for path at page's origin, made as page is.
func newSideRequest(page *http.Request, path string) *http.Request {
	req := newGet(&url.URL{Scheme: page.URL.Scheme, Host: page.URL.Host, Path: path})
	req.Host = page.Host
	for name, values := range page.Header.Clone() {
		if !isPerRequest(strings.ToLower(name)) {
			req.Header[name] = values
		}
	}
	if user := page.URL.User; user != nil && req.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	return req
}

func newGet(u *url.URL) *http.Request {
	return &http.Request{Method: http.MethodGet, URL: u, Header: http.Header{}, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1}
}

func isPerRequest(header string) bool {
	switch header {
	case "accept", "accept-encoding", "connection", "expect", "idempotency-key", "origin", "range", "referer", "te",
		"trailer", "transfer-encoding", "upgrade", "x-http-method-override", "x-idempotency-key", "x-requested-with":
		return true
	}
	family, _, _ := strings.Cut(header, "-")
	return family == "content" || family == "if" || family == "sec"
}

// fetchSideFile follows redirects, and returns the last status and, for a
// success, up to limit bytes of the inflated body.
func fetchSideFile(req *http.Request, transport http.RoundTripper, limit int64) (status int, body []byte, err error) {
	for range maxRedirects + 1 {
		resp, body, err := exchange(req, transport, limit)
		if err != nil {
			return 0, nil, err
		}
		if resp.StatusCode/100 != 3 {
			return resp.StatusCode, body, nil
		}
		if req, err = nextHop(req, resp); err != nil {
			return 0, nil, err
		}
	}
	return 0, nil, fmt.Errorf("%w: more than %d in a row", errBadRedirect, maxRedirects)
}

// exchange closes the body before it returns, since a transport that paces may
// hold the host's turn until then.
func exchange(req *http.Request, transport http.RoundTripper, limit int64) (*http.Response, []byte, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	defer cancel(nil)
	resp, err := transport.RoundTrip(req.WithContext(ctx))
	if err != nil || resp.Body == nil {
		return resp, nil, err
	}
	closeBody := sync.OnceFunc(func() { _ = resp.Body.Close() })
	defer closeBody()
	if resp.StatusCode/100 != 2 {
		return resp, nil, nil
	}
	defer context.AfterFunc(ctx, closeBody)() // not every body watches its context
	defer time.AfterFunc(bodyTimeout, func() { cancel(errSlowBody) }).Stop()

	body, err := readInflated(resp, limit)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return resp, body, err
}

func readInflated(resp *http.Response, limit int64) ([]byte, error) {
	// Twice the limit stops a compressed stream that goes on without giving any text.
	plain, err := inflate.NewReader(io.LimitReader(resp.Body, 2*limit), formatOf(resp.Header).contentEncoding)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	return io.ReadAll(io.LimitReader(plain, limit))
}

func nextHop(req *http.Request, resp *http.Response) (*http.Request, error) {
	location := resp.Header.Get("Location")
	if location == "" {
		return nil, fmt.Errorf("%w: status %d with no Location", errBadRedirect, resp.StatusCode)
	}
	target, err := urls.Resolve(req.URL.String(), location)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRedirect, err)
	}
	target.User = nil
	next := newGet(target).WithContext(req.Context())
	next.Response = resp
	if urls.Origin(target) == urls.Origin(req.URL) {
		next.Host, next.Header = req.Host, req.Header.Clone()
	} else if agent, ok := req.Header["User-Agent"]; ok {
		next.Header["User-Agent"] = agent
	}
	return next, nil
}
