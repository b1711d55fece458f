package retry

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// tunnelError is a proxy's answer to CONNECT, with a status that may pass.
type tunnelError struct{ status int }

func (e tunnelError) Error() string {
	return fmt.Sprintf("the proxy answered CONNECT with %d %s", e.status, http.StatusText(e.status))
}

var tunnelStatuses = map[string]int{
	"too many requests": 429, "internal server error": 500, "bad gateway": 502,
	"service unavailable": 503, "service temporarily unavailable": 503, "gateway timeout": 504, "gateway time-out": 504,
}

// ExplainTunnel gives a type to a transport's error if that is such an answer, and returns any other
// as it is. All that net/http keeps of the answer is its reason phrase, as the text of an error.
func ExplainTunnel(err error) error {
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		if status := tunnelStatuses[strings.ToLower(cause.Error())]; status != 0 {
			return tunnelError{status}
		}
	}
	return err
}
