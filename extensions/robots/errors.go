package robots

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
)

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
