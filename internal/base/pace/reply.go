package pace

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Longer waits are read as this one, which keeps sums of times from overflowing.
const longestWait = 365 * 24 * time.Hour

// Reply is what a response says about pace.
type Reply struct {
	// Throttle is set for 429, 503 and a 403 that says the quota is spent.
	Throttle      bool
	Redirect      bool
	ServerError   bool
	HasRetryAfter bool
	RetryAfter    time.Duration
	Limit         Limit
}

// ReadReply reads a response that was received at now. Stated limits are read
// only if statedLimits is set.
func ReadReply(now time.Time, status int, h http.Header, statedLimits bool) Reply {
	r := Reply{Redirect: status/100 == 3, ServerError: status >= 500}
	for _, value := range h["Retry-After"] {
		if wait, ok := retryAfter(now, h, value); ok {
			r.RetryAfter, r.HasRetryAfter = max(r.RetryAfter, wait), true
		}
	}
	if statedLimits {
		if limit := readLimit(now, h); limit.Stated && !fromCache(h) {
			r.Limit = limit
		}
	}
	r.Throttle = status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable ||
		status == http.StatusForbidden && r.Limit.spent()
	return r
}

func retryAfter(now time.Time, h http.Header, value string) (time.Duration, bool) {
	if n, ok := number(value); ok {
		return seconds(n), true
	}
	if at, ok := date(value); ok {
		return until(now, h, at), true
	}
	return 0, false
}

func fromCache(h http.Header) bool {
	age, _ := number(h.Get("Age"))
	return age > 0
}

// number reads digits with an optional fraction. One too large for a float64 is +Inf.
func number(s string) (float64, bool) {
	s = strings.TrimSpace(s)
	if s == "" || strings.TrimLeft(s, "0123456789.") != "" {
		return 0, false
	}
	n, err := strconv.ParseFloat(s, 64)
	return n, err == nil || errors.Is(err, strconv.ErrRange)
}

func seconds(n float64) time.Duration {
	return time.Duration(min(n, longestWait.Seconds()) * float64(time.Second))
}

func date(s string) (time.Time, bool) {
	s = strings.TrimSpace(s)
	if at, err := http.ParseTime(s); err == nil {
		return at, true
	}
	for _, layout := range []string{time.RFC1123Z, "Mon, 2 Jan 2006 15:04:05 UTC", "Mon, 2 Jan 2006 15:04:05 GMT", time.RFC3339} {
		if at, err := time.Parse(layout, s); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// until measures from the response's Date, so that the two clocks need not agree.
func until(now time.Time, h http.Header, at time.Time) time.Duration {
	if sent, ok := date(h.Get("Date")); ok {
		now = sent
	}
	return min(max(0, at.Sub(now)), longestWait)
}
