package fetch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/fetch/guard"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// The reasons for which the chain ends a URL. An opt-out's is the name of its signal.
const (
	ReasonRobots            = "robots"
	ReasonPrivateAddress    = "private-address"
	ReasonDuplicate         = "duplicate"
	ReasonUnchanged         = "unchanged"
	ReasonAborted           = "aborted"
	ReasonRobotsUnreachable = "robots-unreachable"
	ReasonThrottled         = "throttled"
	ReasonGaveUp            = "gave-up"
	ReasonBlocked           = "blocked"
	ReasonChallenge         = "challenge"
	ReasonPaymentRequired   = "payment-required"
	ReasonHTTPStatus        = "http-status"
	ReasonTooLarge          = "too-large"
	ReasonTimeout           = "timeout"
	ReasonCancelled         = "cancelled"
	ReasonError             = "error"
	ReasonMaxPages          = "max-pages"
	ReasonMaxDepth          = "max-depth"
)

// ErrPageTooLarge is a page over Settings.MaxPageSize.
var ErrPageTooLarge = errors.New("the page is over the size limit")

// Skip is a URL that was left alone on purpose. Its fields are those of extensions.SkipError.
type Skip struct {
	URL      string
	Reason   string
	Evidence string
	Signals  optout.Signals
}

func (e *Skip) Error() string { return fmt.Sprintf("skipped (%s): %s", e.Reason, e.Evidence) }

// Retryable reports that a later try would end the same.
func (e *Skip) Retryable() bool { return false }

// RobotsError is a URL whose robots.txt could not be fetched, and will be asked for again at RetryAt.
type RobotsError struct {
	Err     error
	RetryAt time.Time
}

func (e *RobotsError) Error() string { return e.Err.Error() }
func (e *RobotsError) Unwrap() error { return e.Err }

// Retryable reports that a later try may work.
func (e *RobotsError) Retryable() bool { return true }

// Retryable reports whether a later try may end differently than err did.
func Retryable(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, ErrShutDown) || retry.MayPass(err)
}

// RetryableStatus reports whether a later try may get another answer than this error status.
func RetryableStatus(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout
}

// Result is how a URL ended, as it is counted.
type Result struct {
	Outcome progress.Outcome
	Reason  string
}

// Skipped returns the Result of a skip.
func Skipped(reason string) Result { return Result{progress.Skipped, reason} }

// Failed returns the Result of a failure.
func Failed(reason string) Result { return Result{progress.Failed, reason} }

// Classify says how an error of the chain is counted.
func Classify(err error) Result {
	if _, ok := errors.AsType[*RobotsError](err); ok {
		return Failed(ReasonRobotsUnreachable)
	}
	if skip, ok := errors.AsType[*Skip](err); ok {
		return Skipped(skip.Reason)
	}
	netErr, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, limits.ErrChallenge):
		return Failed(ReasonChallenge)
	case errors.Is(err, limits.ErrPaymentRequired):
		return Failed(ReasonPaymentRequired)
	case errors.Is(err, limits.ErrBlocked):
		return Failed(ReasonBlocked)
	case errors.Is(err, limits.ErrGaveUp):
		return Failed(ReasonGaveUp)
	case errors.Is(err, limits.ErrThrottled):
		return Failed(ReasonThrottled)
	case errors.Is(err, ErrNotRendered):
		return Failed(ReasonNotRendered)
	case errors.Is(err, ErrPageTooLarge):
		return Failed(ReasonTooLarge)
	case errors.Is(err, context.Canceled):
		return Failed(ReasonCancelled)
	case netErr != nil && netErr.Timeout(), errors.Is(err, context.DeadlineExceeded):
		return Failed(ReasonTimeout)
	}
	return Failed(ReasonError)
}

func refusesOwnAddress(req *http.Request, err error) bool {
	refused, ok := errors.AsType[*guard.Error](err)
	return ok && refused.Host == urls.Host(req.URL)
}

// orRefusedAddress returns a skip if err is the guard's refusal of req's own host, and else err.
func orRefusedAddress(req *http.Request, err error) error {
	if !refusesOwnAddress(req, err) {
		return err
	}
	refused, _ := errors.AsType[*guard.Error](err)
	return &Skip{URL: safetext.URL(req.URL), Reason: ReasonPrivateAddress, Evidence: refused.Error()}
}
