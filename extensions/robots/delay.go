package robots

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const numberSyntax = `((?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)`

var (
	delaySyntax = regexp.MustCompile(`^\+?` + numberSyntax + `[\s\pZ]*([a-z]*)`)
	rateSyntax  = regexp.MustCompile(`^` + numberSyntax + `[\s\pZ]*/[\s\pZ]*` + numberSyntax + `?[\s\pZ]*([a-z]*)`)
)

// parseCrawlDelay reads values such as "2.5", "2,5" and "10s". It returns 0 for
// one that it cannot read.
func parseCrawlDelay(value string) time.Duration {
	parts := delaySyntax.FindStringSubmatch(strings.ToLower(value))
	if parts == nil {
		return 0
	}
	return scale(unitNamed(parts[2]), parseNumber(parts[1]))
}

// parseRequestRate returns the gap that a value such as "3/10m" asks for, or 0.
// A time window after it is ignored, so the rate holds at all hours.
func parseRequestRate(value string) time.Duration {
	parts := rateSyntax.FindStringSubmatch(strings.ToLower(value))
	if parts == nil {
		return 0
	}
	requests, period := parseNumber(parts[1]), 1.0
	if parts[2] != "" {
		period = parseNumber(parts[2])
	}
	if requests == 0 || parts[2]+parts[3] == "" {
		return 0
	}
	return scale(unitNamed(parts[3]), period/requests)
}

func parseNumber(s string) float64 {
	// The syntax is known to be right, and a number that is too large comes back
	// as infinity.
	n, _ := strconv.ParseFloat(strings.Replace(s, ",", ".", 1), 64)
	return min(n, math.MaxFloat64)
}

func unitNamed(name string) time.Duration {
	switch name {
	case "ms", "msec", "millisecond", "milliseconds":
		return time.Millisecond
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	}
	return time.Second
}

// scale returns count units, or the longest Duration if that is too long.
func scale(unit time.Duration, count float64) time.Duration {
	if nanoseconds := math.Round(float64(unit) * count); nanoseconds < math.MaxInt64 {
		return time.Duration(nanoseconds)
	}
	return math.MaxInt64
}
