// Package rateheader reads what a response says about pace: whether it is a
// throttle, its Retry-After, and the quota that its headers state.
package rateheader

import (
	"errors"
	"net/http"
	"net/mail"
	"regexp"
	"strconv"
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
	// RateOnly is set if Limit only stands for a rate that came with no count of what remains.
	RateOnly bool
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
		r.RateOnly = r.Limit.Stated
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

// LongestWait is what any longer wait is read as, which keeps sums of times from overflowing.
const LongestWait = 365 * 24 * time.Hour

// number reads digits with an optional fraction and exponent. One too large for
// a float64 is +Inf.
func number(s string) (float64, bool) {
	s = strings.TrimSpace(s)
	if s == "" || strings.TrimLeft(s, "0123456789.+eE") != "" {
		return 0, false
	}
	n, err := strconv.ParseFloat(s, 64)
	return n, err == nil || errors.Is(err, strconv.ErrRange)
}

func seconds(n float64) time.Duration {
	return time.Duration(min(n, LongestWait.Seconds()) * float64(time.Second))
}

var (
	// durationPart is a number with its unit, which time.ParseDuration knows only
	// in the shortest spelling.
	durationPart = regexp.MustCompile(`^([\d.]+) *(millisecond|msec|ms|minute|min|m|second|sec|s|hour|hr|h|day|d)s?(?:\.$|[, ]*)`)
	clockSyntax  = regexp.MustCompile(`^(\d+):(\d\d):(\d\d(?:\.\d+)?)$`)
)

// duration reads seconds, or a time with units: "7", "7s", "2 minutes", "6m0s",
// "PT7S" or "00:00:07".
func duration(s string) (time.Duration, bool) {
	if n, ok := number(s); ok {
		return seconds(n), true
	}
	s = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "pt")
	s = clockSyntax.ReplaceAllString(s, "${1}h${2}m${3}s")
	total := 0.0
	for {
		part := durationPart.FindStringSubmatch(s)
		if part == nil {
			return 0, false
		}
		n, ok := number(part[1])
		if !ok {
			return 0, false
		}
		total += n * unitNamed(part[2]).Seconds()
		s = s[len(part[0]):]
		if s == "" {
			return seconds(total), true
		}
	}
}

func unitNamed(name string) time.Duration {
	switch {
	case strings.HasPrefix(name, "ms"), strings.HasPrefix(name, "mil"):
		return time.Millisecond
	case name[0] == 'm':
		return time.Minute
	case name[0] == 'h':
		return time.Hour
	case name[0] == 'd':
		return 24 * time.Hour
	}
	return time.Second
}

// What programs print besides the dates of HTTP and mail. With no zone, it is UTC.
var dateLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05 UTC", "2006-01-02 15:04:05 -0700 MST", "Mon, 2 Jan 2006 15:04:05", "Monday, 2 January 2006 15:04:05 GMT",
	"Mon, 02-Jan-2006 15:04:05 GMT", "Mon Jan 2 15:04:05 UTC 2006", "Mon Jan 2 2006 15:04:05 GMT-0700",
}

func date(s string) (time.Time, bool) {
	s = strings.ToUpper(strings.TrimSpace(s))
	if at, err := http.ParseTime(s); err == nil {
		return at, true
	}
	for _, layout := range dateLayouts {
		if at, err := time.Parse(layout, s); err == nil {
			return at, true
		}
	}
	at, err := mail.ParseDate(s)
	// Go takes a zone that it does not know, such as "CET", for UTC.
	zone, offset := at.Zone()
	return at, err == nil && (offset != 0 || zone == "" || zone == "UTC" || zone == "GMT")
}

// unixTime reads a number from 10⁹ as Unix seconds, and from 10¹² as milliseconds.
func unixTime(s string) (time.Time, bool) {
	n, ok := number(s)
	if n < 1e12 {
		n *= 1000
	}
	return time.UnixMilli(int64(min(n, 1e15))), ok && n >= 1e12
}

// serverTime is the response's Date, or else now. To measure from it means that
// the two clocks need not agree.
func serverTime(now time.Time, h http.Header) time.Time {
	if sent, ok := date(h.Get("Date")); ok {
		return sent
	}
	return now
}

func until(now time.Time, h http.Header, at time.Time) time.Duration {
	return min(max(0, at.Sub(serverTime(now, h))), LongestWait)
}
