// Package sidefile fetches the small files that speak for an origin, such as
// robots.txt, in the name of a request for one of its pages.
package sidefile

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/collycrawl/collycrawl/internal/text/inflate"
	"github.com/collycrawl/collycrawl/internal/text/peek"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

const (
	maxRedirects = 5
	// answerTimeout bounds the wait for headers when the Fetcher has no Transport, which would see to that.
	answerTimeout = 30 * time.Second

	// An unwanted body is read this far, to keep the connection for the pages.
	maxDrained   = 64 << 10
	drainTimeout = time.Second
)

// Fetcher gets one kind of file.
type Fetcher struct {
	// Transport sends each hop. Nil means http.DefaultTransport.
	Transport http.RoundTripper
	// MaxSize is the file's limit. Of a longer file, one byte more is returned.
	MaxSize     int64
	BodyTimeout time.Duration
}

// SlowError is an answer or a body that took too long.
type SlowError struct{ error }

// Failure wraps cause under what failed. Its text is clean, although cause may quote what the site sent.
func Failure(what string, cause error) error {
	return &failure{safetext.Clean(what+": "+cause.Error(), 500), cause}
}

type failure struct {
	text  string
	cause error
}

func (e *failure) Error() string { return e.text }
func (e *failure) Unwrap() error { return e.cause }

// Fetch follows redirects, and returns the last response and, for a success, its inflated body.
// Cookies last for the redirects, since some sites go on until one comes back.
func (f Fetcher) Fetch(first *http.Request) (*http.Response, []byte, error) {
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	for req, hops := first.Clone(first.Context()), 0; ; hops++ {
		resp, body, err := f.exchange(req)
		if err != nil || resp.StatusCode/100 != 3 {
			return resp, body, err
		}
		jar.SetCookies(req.URL, resp.Cookies())
		next := first.Clone(first.Context())
		if next.URL, err = redirect.Next(req.URL, resp, hops, maxRedirects); err != nil {
			return nil, nil, err
		}
		next.Response = &http.Response{StatusCode: resp.StatusCode, Request: req}
		if req = next; redirect.LeftOrigin(req) {
			req.Host, req.Header = req.URL.Host, redirect.OnlyUserAgent(req.Header)
		}
		for _, cookie := range jar.Cookies(req.URL) {
			req.AddCookie(cookie)
		}
	}
}

// exchange sends one request. It has closed the response's body when it returns,
// because a Transport that paces may hold the host's turn until then. If the exchange
// is cancelled, the error says why, rather than what followed from it.
func (f Fetcher) exchange(req *http.Request) (*http.Response, []byte, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	defer cancel(nil)
	resp, err := f.send(req.WithContext(ctx), cancel)
	if err != nil {
		return nil, nil, cmp.Or(context.Cause(ctx), err)
	}
	if resp.Body == nil {
		resp.Body = http.NoBody
	}
	closeBody := sync.OnceFunc(func() { _ = resp.Body.Close() })
	defer closeBody()
	defer context.AfterFunc(ctx, closeBody)() // not every body watches its context

	if resp.StatusCode/100 != 2 {
		defer cancelAfter(drainTimeout, cancel, "the body did not end")()
		_, _ = io.CopyN(io.Discard, resp.Body, maxDrained)
		return resp, nil, nil
	}
	defer cancelAfter(f.BodyTimeout, cancel, "the body did not end")()
	body, err := f.read(resp)
	if err != nil {
		return nil, nil, cmp.Or(context.Cause(ctx), fmt.Errorf("reading the body: %w", err))
	}
	return resp, body, nil
}

func (f Fetcher) send(req *http.Request, cancel context.CancelCauseFunc) (*http.Response, error) {
	if f.Transport != nil {
		return inflate.Transport{Base: f.Transport}.RoundTrip(req)
	}
	defer cancelAfter(answerTimeout, cancel, "no answer came")()
	return inflate.Transport{Base: http.DefaultTransport}.RoundTrip(req)
}

func (f Fetcher) read(resp *http.Response) ([]byte, error) {
	// Twice the limit stops a compressed stream that goes on without giving any text.
	start, body := peek.Head(io.LimitReader(resp.Body, 2*f.MaxSize), 2)
	encoding := resp.Header.Get("Content-Encoding")
	if inflate.IsGzip(start) { // read as text, unlabelled gzip would say nothing and allow everything
		encoding = "gzip"
	}
	text, err := inflate.Body(body, encoding)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(text, f.MaxSize+1))
}

// cancelAfter gives up on an exchange after limit, unless stop is called first.
func cancelAfter(limit time.Duration, cancel context.CancelCauseFunc, what string) (stop func() bool) {
	return time.AfterFunc(limit, func() { cancel(SlowError{fmt.Errorf("%s within %v", what, limit)}) }).Stop
}

// NewRequest returns a request for path at page's origin. It has page's Host,
// credentials and headers, less those that are about that one page.
func NewRequest(page *http.Request, path string) *http.Request {
	req := NewGet(&url.URL{Scheme: page.URL.Scheme, Host: page.URL.Host, Path: path})
	if page.Host != "" {
		req.Host = page.Host
	}
	for name, values := range page.Header {
		if !isAboutOneRequest(name) {
			req.Header[name] = slices.Clone(values)
		}
	}
	if user := page.URL.User; user != nil && req.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	return req
}

// NewGet returns a GET for u with no headers.
func NewGet(u *url.URL) *http.Request {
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
