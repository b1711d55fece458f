package limits

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// The reasons for which a request ends in an [Error]. Test for them with errors.Is.
var (
	// ErrThrottled means that the site refused the request and no retry is left.
	ErrThrottled = errors.New("throttled")
	// ErrGaveUp means that the host has refused everything for too long, or has asked for too long a wait.
	ErrGaveUp = errors.New("gave up on a host that only refuses")
	// ErrBlocked means that it has answered 403 to everything for that long. It matches ErrGaveUp too.
	ErrBlocked error = gaveUpError{errors.New("gave up on a host that answers 403 to everything")}
	// ErrChallenge means that the site sent a bot check in place of the page. If it has
	// done so for every page for too long, the error matches ErrGaveUp too.
	ErrChallenge = errors.New("the site sends a bot check, which is never solved")
	// ErrPaymentRequired means that the site has answered 402, to this URL or to all that it was asked for.
	ErrPaymentRequired = errors.New("the site asks for payment, which is never made")
	// ErrDeferred means that the host's turn is further off than [WithPatience] allows.
	ErrDeferred = errors.New("deferred until the host is due")
)

// gaveUpReasons has the reason for giving up on a host, by what it is sick with.
var gaveUpReasons = map[pace.Trouble]error{
	pace.Down:      gaveUpError{errors.New("gave up on a host that is down")},
	pace.Blocked:   ErrBlocked,
	pace.Challenge: gaveUpError{ErrChallenge},
}

// gaveUpError is a reason that matches ErrGaveUp as well.
type gaveUpError struct{ error }

func (e gaveUpError) Unwrap() []error { return []error{e.error, ErrGaveUp} }

// Error is a request that the host's pace kept from succeeding.
type Error struct {
	// Reason matches one of the errors above.
	Reason error
	Host   string
	// StatusCode is that of the last refusal, and 0 if the request was never sent.
	StatusCode int
	Attempts   int
	// RetryAt is when the host is due again.
	RetryAt time.Time
	// Price is what a site that asks for payment has stated, if anything. It is safe to print.
	Price string

	header *http.Header // a pointer keeps Error comparable
	body   string
}

// Error names the host, the reason and the status.
func (e *Error) Error() string {
	text := fmt.Sprintf("%s: %v", e.Host, e.Reason)
	if e.Price != "" {
		text += " (price: " + e.Price + ")"
	}
	if e.StatusCode == 0 {
		return text
	}
	return fmt.Sprintf("%s: %d %s (attempts: %d)", text, e.StatusCode, http.StatusText(e.StatusCode), e.Attempts)
}

// Header returns the header of the last refusal, or nil.
func (e *Error) Header() http.Header {
	if e.header == nil {
		return nil
	}
	return *e.header
}

// Body returns the first 64 KiB of the last refusal's body. A challenge has none.
func (e *Error) Body() []byte {
	if e.body == "" && e.StatusCode < http.StatusBadRequest { // an empty body with such a status would pass for a page
		return nil
	}
	return []byte(e.body)
}

// Unwrap returns the Reason.
func (e *Error) Unwrap() error { return e.Reason }

// Retryable reports whether a later try may work, which it always may.
func (e *Error) Retryable() bool { return true }

// Deferred reports whether the request was only put off, and never sent.
func (e *Error) Deferred() bool { return errors.Is(e.Reason, ErrDeferred) }
