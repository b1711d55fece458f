package robots

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/urls"
)

const (
	maxRedirects = 5
	// answerTimeout bounds the wait for headers when there is no Transport to.
	answerTimeout = 30 * time.Second

	noteNotFound = "robots.txt answered 404, so there are no rules."
)

// fetcher gets one origin's robots.txt.
type fetcher struct {
	transport http.RoundTripper
	first     *http.Request
}

// newFetcher prepares the robots.txt request that goes ahead of page.
func newFetcher(transport http.RoundTripper, page *http.Request, userAgent string) fetcher {
	req := newRequest(&url.URL{Scheme: page.URL.Scheme, Host: page.URL.Host, Path: robotsPath})
	if host := hostOverride(page); host != "" {
		req.Host = host
	}
	for name, values := range page.Header.Clone() {
		if !isAboutOneRequest(name) {
			req.Header[name] = values
		}
	}
	if userAgent != "" {
		req.Header.Set("User-Agent", userAgent)
	}
	if user := page.URL.User; user != nil && req.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	return fetcher{transport, req}
}

func newRequest(u *url.URL) *http.Request {
	return &http.Request{
		Method: http.MethodGet, URL: u, Host: u.Host, Header: http.Header{},
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
	}
}

func isAboutOneRequest(header string) bool {
	header = strings.ToLower(header)
	switch header {
	case "accept", "accept-encoding", "range", "referer", "origin", "expect", "te", "trailer",
		"transfer-encoding", "connection", "upgrade", "idempotency-key", "x-idempotency-key",
		"x-http-method-override", "x-requested-with":
		return true
	}
	return strings.HasPrefix(header, "content-") || strings.HasPrefix(header, "if-") ||
		strings.HasPrefix(header, "sec-fetch-") || strings.HasPrefix(header, "sec-websocket-")
}

// attempt asks for the file once, and follows redirects.
func (f fetcher) attempt(ctx context.Context) (*record, error) {
	req := f.first.Clone(ctx)
	for range maxRedirects + 1 {
		resp, body, err := f.exchange(ctx, req)
		if err != nil {
			return nil, err
		}
		switch status := resp.StatusCode; {
		case isSuccess(status):
			return &record{source: newSource(body)}, nil
		case status == http.StatusNotFound:
			return &record{note: noteNotFound}, nil
		case status == http.StatusTooManyRequests, status < 200, status >= 500:
			return nil, newStatusError(resp)
		case status >= 400:
			return noRules("answered %d", status), nil
		}
		next, ok := redirected(req, resp)
		if !ok {
			return noRules("answered %d with no http or https address to go to", resp.StatusCode), nil
		}
		req = next
	}
	return noRules("redirects more than %d times", maxRedirects), nil
}

func noRules(format string, number int) *record {
	return &record{note: fmt.Sprintf("robots.txt "+format+", so there are no rules.", number)}
}

func isSuccess(status int) bool { return status >= 200 && status < 300 }

// exchange sends one request. It has closed the response's body when it returns,
// because a Transport that paces may hold the host's turn until then.
func (f fetcher) exchange(ctx context.Context, req *http.Request) (*http.Response, []byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	resp, err := f.send(req.WithContext(ctx), cancel)
	if err != nil {
		return nil, nil, causeOf(ctx, err)
	}
	if resp.Body == nil {
		resp.Body = http.NoBody
	}
	defer closeWhenDone(ctx, resp.Body)()
	if !isSuccess(resp.StatusCode) {
		drain(resp.Body, cancel)
		return resp, nil, nil
	}
	body, err := readBody(resp, cancel)
	if err != nil {
		return nil, nil, causeOf(ctx, err)
	}
	return resp, body, nil
}

func (f fetcher) send(req *http.Request, cancel context.CancelCauseFunc) (*http.Response, error) {
	if f.transport != nil {
		return f.transport.RoundTrip(req)
	}
	defer cancelAfter(answerTimeout, cancel, "no answer came")()
	return http.DefaultTransport.RoundTrip(req)
}

// redirected returns the request that follows resp.
func redirected(req *http.Request, resp *http.Response) (*http.Request, bool) {
	location := resp.Header.Get("Location")
	target, err := urls.Resolve(req.URL.String(), location)
	if location == "" || err != nil {
		return nil, false
	}
	target.User = nil
	next := newRequest(target)
	next.Response = resp
	if urls.Origin(target) == urls.Origin(req.URL) {
		next.Host, next.Header = req.Host, req.Header.Clone()
	} else if userAgent, ok := req.Header["User-Agent"]; ok {
		next.Header["User-Agent"] = userAgent
	}
	return next, true
}
