package collyhook

import (
	"errors"
	"net/http"
	"net/url"
	"reflect"

	"github.com/collycrawl/collycrawl/internal/fetch"
)

// StatusReason returns the reason for Colly's error for an HTTP status, or "" for any other. That
// error has no type of its own: it is errors.New of the status' text, which is empty for an unknown one.
func StatusReason(err error) string {
	// A proxy's refusal has the same text, but comes through the client.
	if _, fromClient := errors.AsType[*url.Error](err); err == nil || fromClient {
		return ""
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	if reflect.TypeOf(err) != reflect.TypeOf(errors.ErrUnsupported) {
		return ""
	}
	for status := http.StatusNonAuthoritativeInfo; status <= http.StatusNetworkAuthenticationRequired; status++ {
		if http.StatusText(status) == err.Error() {
			return reasonForStatus(status)
		}
	}
	return ""
}

func reasonForStatus(status int) string {
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		return fetch.ReasonThrottled
	}
	return fetch.ReasonHTTPStatus
}
