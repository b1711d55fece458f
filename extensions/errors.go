package extensions

import (
	"errors"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/collyhook"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// Reasons for a skip. An opt-out's reason is the name of its signal, such as "noai".
const (
	ReasonRobots         = "robots"
	ReasonPrivateAddress = "private-address"
	ReasonDuplicate      = "duplicate" // it redirects to a URL that was already visited
	ReasonMaxPages       = "max-pages" // a queue's cap, or the collector's MaxRequests
	ReasonAborted        = "aborted"   // by one of the collector's callbacks
)

// Reasons for a failure.
const (
	ReasonRobotsUnreachable = "robots-unreachable"
	ReasonThrottled         = "throttled"
	ReasonGaveUp            = "gave-up"
	ReasonBlocked           = "blocked"   // given up on, since its host answers 403 to everything
	ReasonChallenge         = "challenge" // a bot check came in place of the page
	ReasonPaymentRequired   = "payment-required"
	ReasonHTTPStatus        = "http-status"
	ReasonTooLarge          = "too-large"
	ReasonTimeout           = "timeout"
	ReasonCancelled         = "cancelled"
	ReasonError             = "error" // any other, mostly of the network
)

// SkipError is a URL that was left alone on purpose.
type SkipError struct {
	// URL is the one that was refused, which may be a redirect's target.
	URL    string
	Reason string
	// Evidence says what the site said, and where. It is safe to print.
	Evidence string
	// Signals holds all that the site said about reuse of the page.
	Signals optout.Signals
}

// Error gives the reason and the evidence.
func (e *SkipError) Error() string { return (*fetch.Skip)(e).Error() }

// Unwrap returns the same skip as the crawl's counters know it.
func (e *SkipError) Unwrap() error { return (*fetch.Skip)(e) }

// Is makes a robots.txt refusal match colly.ErrRobotsTxtBlocked.
func (e *SkipError) Is(target error) bool {
	return e.Reason == ReasonRobots && target == colly.ErrRobotsTxtBlocked
}

// Retryable reports whether a later try may work, which it will not.
func (e *SkipError) Retryable() bool { return false }

// RobotsError is a URL that was not requested because its robots.txt could not be fetched.
type RobotsError struct {
	Err error
	// RetryAt is when robots.txt will be asked for again.
	RetryAt time.Time
}

// Error says that robots.txt could not be fetched, and why.
func (e *RobotsError) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e *RobotsError) Unwrap() error { return e.Err }

// Retryable reports whether a later try may work, which it always may.
func (e *RobotsError) Retryable() bool { return true }

// ThrottleError is a URL that ran out of retries, that got a bot check or a 402, or whose host was given up on.
// It carries the status.
type ThrottleError = limits.Error

// ErrPageTooLarge is a page over the limit of WithMaxPageSize.
var ErrPageTooLarge = fetch.ErrPageTooLarge

// Retryable reports whether a later try may end differently than err did.
func Retryable(err error) bool {
	return fetch.Retryable(err) || collyhook.StatusReason(err) == ReasonThrottled
}

// RetryableStatus reports whether a later try may get another answer than this error status.
func RetryableStatus(status int) bool { return fetch.RetryableStatus(status) }

// Classify says how an error from Visit or OnError is counted, and for what reason.
// Colly's own error for a status is ReasonHTTPStatus, or ReasonThrottled for a 429 or 503.
func Classify(err error) (outcome progress.Outcome, reason string) {
	if _, ok := errors.AsType[*RobotsError](err); ok {
		return progress.Failed, ReasonRobotsUnreachable
	}
	if reason := collyhook.StatusReason(err); reason != "" {
		return progress.Failed, reason
	}
	result := collyhook.Classify(err)
	return result.Outcome, result.Reason
}

// publish gives the chain's errors the types of this package. Unwrap leads back to them.
func publish(err error) error {
	switch e := err.(type) { //nolint:errorlint // The chain wraps neither.
	case *fetch.Skip:
		return (*SkipError)(e)
	case *fetch.RobotsError:
		return &RobotsError{Err: e, RetryAt: e.RetryAt}
	}
	return err
}
