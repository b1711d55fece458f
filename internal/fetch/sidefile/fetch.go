package sidefile

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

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
type SlowError struct {
	what  string
	limit time.Duration
}

func (e SlowError) Error() string { return fmt.Sprintf("%s within %v", e.what, e.limit) }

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
func (f Fetcher) Fetch(req *http.Request) (*http.Response, []byte, error) {
	for chain := redirect.New(req, maxRedirects); ; {
		resp, body, err := f.exchange(chain.Request(req.Context()))
		if err != nil || resp.StatusCode/100 != 3 {
			return resp, body, err
		}
		if err := chain.Follow(resp); err != nil {
			return nil, nil, err
		}
	}
}

// exchange sends one request. It has closed the response's body when it returns,
// because a Transport that paces may hold the host's turn until then.
func (f Fetcher) exchange(req *http.Request) (*http.Response, []byte, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	defer cancel(nil)
	resp, err := f.send(req.WithContext(ctx), cancel)
	if err != nil {
		return nil, nil, causeOf(ctx, err)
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
		return nil, nil, causeOf(ctx, fmt.Errorf("reading the body: %w", err))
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
	return time.AfterFunc(limit, func() { cancel(SlowError{what, limit}) }).Stop
}

// causeOf prefers the reason why ctx ended to the error that followed from it.
func causeOf(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
