// Package rateheader reads what a response says about pace: whether it is a
// throttle, its Retry-After, and the quota that its headers state.
package rateheader

import (
	"net/http"
	"strings"
	"time"
)

// Reply is what a response says about pace.
type Reply struct {
	Status int
	// Throttle is set for 429, 503, a 403 that says the quota is spent, and any error status
	// with a Retry-After. Unavailable is set too for a bare 503, which is one that names no wait.
	Throttle, Unavailable bool
	HasRetryAfter         bool
	RetryAfter            time.Duration
	Limit                 Limit
}

// Read reads a response that was received at now. It reads a Limit only if statedLimits is set.
func Read(now time.Time, status int, h http.Header, statedLimits bool) Reply {
	r := Reply{Status: status}
	for _, value := range h["Retry-After"] {
		if wait, ok := retryAfter(now, h, value); ok {
			r.RetryAfter, r.HasRetryAfter = max(r.RetryAfter, wait), true
		}
	}
	if statedLimits {
		if limit := readLimit(now, h); limit.Stated && !FromCache(h) {
			r.Limit = limit
		}
	}
	r.Throttle = status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable ||
		status == http.StatusForbidden && r.Limit.Spent() || status >= http.StatusBadRequest && r.HasRetryAfter
	r.Unavailable = status == http.StatusServiceUnavailable && !r.HasRetryAfter && !r.Limit.Spent()
	if statedLimits && !r.Throttle && !r.Limit.Stated && !FromCache(h) {
		r.Limit = readRate(h)
	}
	return r
}

// retryAfter reads one Retry-After line, with or without quotes and a remark. Of
// several values that a proxy has joined with commas, the longest counts.
func retryAfter(now time.Time, h http.Header, line string) (longest time.Duration, found bool) {
	if end := strings.IndexAny(line, ";("); end >= 0 {
		line = line[:end]
	}
	line = line[:min(len(line), maxFieldBytes)]
	separator := ","
	if strings.Contains(line, "GMT,") { // a date has a comma of its own
		line, separator = strings.ReplaceAll(line, "GMT,", "GMT\n"), "\n"
	} else if wait, ok := waitIn(now, h, line); ok {
		return wait, true
	}
	for value := range strings.SplitSeq(line, separator) {
		if wait, ok := waitIn(now, h, value); ok {
			longest, found = max(longest, wait), true
		}
	}
	return longest, found
}

// waitIn reads a duration, a date or a Unix time.
func waitIn(now time.Time, h http.Header, value string) (time.Duration, bool) {
	value = strings.Trim(value, "\"' \t")
	// A number that would be long ago as a Unix time is a way to say "never".
	if at, ok := unixTime(value); ok && serverTime(now, h).Sub(at) < 24*time.Hour {
		return until(now, h, at), true
	}
	if wait, ok := duration(value); ok {
		return wait, true
	}
	if at, ok := date(value); ok {
		return until(now, h, at), true
	}
	return 0, false
}

// FromCache reports whether a response has come from a cache, and so tells nothing of its host.
func FromCache(h http.Header) bool {
	age, _ := number(h.Get("Age"))
	return age > 0
}
