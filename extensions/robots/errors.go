package robots

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/pace"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
)

// fetchError is a failed fetch. Its text is clean, although its cause may quote
// what the site sent.
type fetchError struct {
	text  string
	cause error
}

func newFetchError(origin string, cause error) error {
	text := fmt.Sprintf("robots.txt could not be fetched from %s: %v", origin, cause)
	return &fetchError{safetext.Clean(text, 500), cause}
}

func (e *fetchError) Error() string { return e.text }
func (e *fetchError) Unwrap() error { return e.cause }

// statusError is an answer that says nothing about the rules.
type statusError struct {
	status     int
	retryAfter time.Duration
}

func newStatusError(resp *http.Response) error {
	return &statusError{resp.StatusCode, pace.ReadReply(time.Now(), resp.StatusCode, resp.Header, false).RetryAfter}
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", e.status, http.StatusText(e.status)))
}

// retryAfter returns how long the answer behind err asked us to wait, or 0.
func retryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.retryAfter
	}
	return 0
}
