package robots

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/challenge"
	"github.com/collycrawl/collycrawl/internal/fetch/rateheader"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/fetch/sidefile"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
)

const (
	bodyTimeout = 30 * time.Second
	largeBody   = 64 << 10
)

// largeParses lets one file over largeBody be parsed at a time. Parsing takes ten times
// the file's size in memory, and the scheduler would interleave any number of them.
var largeParses sync.Mutex

// fetcher gets one origin's robots.txt.
type fetcher struct {
	transport http.RoundTripper
	first     *http.Request
}

// newFetcher prepares the robots.txt request that goes ahead of page. It copies
// what it needs, because the fetch can outlive the check that began it.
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
		return &record{file: &File{}, note: fmt.Sprintf("robots.txt cannot be reached (%v), so there are no rules.", err)}, nil
	}
	if err != nil {
		return nil, err
	}
	status := resp.StatusCode
	switch reply := rateheader.Read(time.Now(), status, resp.Header, false); {
	case challenge.InHeader(resp.Header) || challenge.InBody(resp.Header, body):
		return nil, limits.ErrChallenge
	case reply.Throttle, status < 200, status >= 500:
		return nil, &statusError{status, reply.RetryAfter}
	case status >= 400:
		return &record{file: &File{}, note: fmt.Sprintf("robots.txt answered %d, so there are no rules.", status), own: retry.IsOwnAnswer(resp)}, nil
	case len(body) > largeBody:
		largeParses.Lock()
		defer largeParses.Unlock()
	}
	return &record{file: Parse(body)}, nil
}

// statusError is an answer that says nothing about the rules.
type statusError struct {
	status     int
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", e.status, http.StatusText(e.status)))
}

// fetch gets the file, and tries again as the retry policy says.
func (f fetcher) fetch(ctx context.Context) (*record, error) {
	attempts := retry.NewAttempts(f.first.WithContext(ctx), retry.Robots, retry.Limits{})
	r, err := f.attempt(ctx)
	for err != nil {
		verdict := attempts.Judge(answerOf(err))
		if _, slow := errors.AsType[sidefile.SlowError](err); slow || verdict.Action != retry.Again {
			return nil, sidefile.Failure("robots.txt could not be fetched from "+urls.Origin(f.first.URL), err)
		}
		if err := verdict.Wait(ctx); err != nil {
			return nil, err
		}
		r, err = f.attemptBy(ctx, attempts.Deadline, err)
	}
	return r, nil
}

// attemptBy gives the earlier error if time runs out: what the site did says more than our deadline.
func (f fetcher) attemptBy(ctx context.Context, deadline time.Time, earlier error) (*record, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	r, err := f.attempt(ctx)
	if err != nil && time.Until(deadline) <= 0 {
		return nil, earlier
	}
	return r, err
}

func answerOf(err error) retry.Answer {
	answer := retry.Answer{Err: err, Challenge: errors.Is(err, limits.ErrChallenge)}
	if held, ok := errors.AsType[*limits.Error](err); ok {
		answer.Header = held.Header()
		answer.Status, answer.Wait, answer.Throttle = held.StatusCode, time.Until(held.RetryAt), errors.Is(err, limits.ErrThrottled)
	} else if refused, ok := errors.AsType[*statusError](err); ok {
		answer.Status, answer.Wait = refused.status, refused.retryAfter
	}
	return answer
}
