package robots

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/challenge"
	"github.com/collycrawl/collycrawl/internal/fetch/pace"
	"github.com/collycrawl/collycrawl/internal/fetch/sidefile"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/limits"
)

const (
	bodyTimeout = 30 * time.Second

	noteNotFound = "robots.txt answered 404, so there are no rules."
)

// fetcher gets one origin's robots.txt.
type fetcher struct {
	transport http.RoundTripper
	first     *http.Request
}

// newFetcher prepares the robots.txt request that goes ahead of page.
func newFetcher(transport http.RoundTripper, page *http.Request, userAgent string) fetcher {
	req := sidefile.NewRequest(page, robotsPath)
	if userAgent != "" {
		req.Header.Set("User-Agent", userAgent)
	}
	return fetcher{transport, req}
}

// attempt asks for the file once, and follows redirects.
func (f fetcher) attempt(ctx context.Context) (*record, error) {
	resp, body, err := sidefile.Fetcher{Transport: f.transport, MaxSize: MaxSize, BodyTimeout: bodyTimeout}.Fetch(f.first.Clone(ctx))
	if errors.Is(err, redirect.ErrBad) {
		return &record{note: fmt.Sprintf("robots.txt cannot be reached (%v), so there are no rules.", err)}, nil
	}
	if err != nil {
		return nil, err
	}
	switch status := resp.StatusCode; {
	case challenge.InHeader(resp.Header) || challenge.InBody(resp.Header, body):
		return nil, limits.ErrChallenge
	case pace.ReadReply(time.Now(), status, resp.Header, false).Throttle:
		return nil, newStatusError(resp)
	case status == http.StatusNotFound:
		return &record{note: noteNotFound}, nil
	case status < 200, status >= 500:
		return nil, newStatusError(resp)
	case status >= 400:
		return &record{note: fmt.Sprintf("robots.txt answered %d, so there are no rules.", status)}, nil
	}
	return &record{body: body}, nil
}
