package pace

import (
	"net/http"
	"strings"
	"time"
)

// Longer rate-limit fields are ignored as malformed.
const maxFieldBytes = 4096

// Limit is a quota as a response states it.
type Limit struct {
	Stated    bool
	Remaining int
	// Reset is the time until there is more, or negative if the site does not say.
	Reset time.Duration
}

func (l Limit) spent() bool { return l.Stated && l.Remaining == 0 }

// tighter returns the limit that runs out first.
func (l Limit) tighter(other Limit) Limit {
	if !l.Stated || other.Stated && (other.Remaining < l.Remaining || other.Remaining == l.Remaining && other.Reset > l.Reset) {
		return other
	}
	return l
}

func newLimit(remaining float64, reset time.Duration) Limit {
	return Limit{Stated: true, Remaining: int(min(remaining, 1e9)), Reset: reset}
}

// The older forms, as net/http spells their names.
var separateFields = []struct{ remaining, reset, limit string }{
	{"Ratelimit-Remaining", "Ratelimit-Reset", "Ratelimit-Limit"},
	{"X-Ratelimit-Remaining", "X-Ratelimit-Reset", "X-Ratelimit-Limit"},
	{"X-Rate-Limit-Remaining", "X-Rate-Limit-Reset", "X-Rate-Limit-Limit"},
}

func readLimit(now time.Time, h http.Header) Limit {
	limit := readCombined(h)
	for _, names := range separateFields {
		if h[names.remaining] == nil {
			continue
		}
		if remaining, ok := number(h.Get(names.remaining)); ok {
			reset, ok := resetTime(now, h, h.Get(names.reset))
			if !ok {
				reset = firstWindow(append(members(h[names.limit]), members(h["Ratelimit-Policy"])...))
			}
			limit = limit.tighter(newLimit(remaining, reset))
		}
	}
	return limit
}

// readCombined reads the RateLimit field: a list of `"name";r=4;t=17`, or the
// earlier `limit=30, remaining=4, reset=17`.
func readCombined(h http.Header) Limit {
	if h["Ratelimit"] == nil {
		return Limit{}
	}
	var limit Limit
	policies, earlier := members(h["Ratelimit-Policy"]), member{}
	policyNamed := map[string]member{}
	for _, policy := range policies {
		policyNamed[policy[""]] = policy
	}
	for _, item := range members(h["Ratelimit"]) {
		for key, value := range item {
			earlier[key] = value
		}
		remaining, ok := number(item["r"])
		policy := policyNamed[item[""]]
		if unit := policy["qu"]; !ok || unit == "concurrent-requests" || unit == "content-bytes" && remaining > 0 {
			continue
		}
		limit = limit.tighter(newLimit(remaining, item.seconds("t", policy.seconds("w", -1))))
	}
	if remaining, ok := number(earlier["remaining"]); ok {
		limit = limit.tighter(newLimit(remaining, earlier.seconds("reset", firstWindow(policies))))
	}
	return limit
}

// resetTime tells the forms of a Reset field apart by their size.
func resetTime(now time.Time, h http.Header, value string) (time.Duration, bool) {
	n, ok := number(value)
	switch {
	case !ok:
		return retryAfter(now, h, value)
	case n >= 1e12:
		return until(now, h, time.UnixMilli(int64(min(n, 1e15)))), true
	case n >= 1e9:
		return until(now, h, time.UnixMilli(int64(n*1000))), true
	}
	return seconds(n), true
}

func firstWindow(policies []member) time.Duration {
	for _, policy := range policies {
		if window := policy.seconds("w", -1); window >= 0 {
			return window
		}
	}
	return -1
}

// member is one item of a list: its parameters, and its name under "".
type member map[string]string

func (m member) seconds(key string, otherwise time.Duration) time.Duration {
	if n, ok := number(m[key]); ok {
		return seconds(n)
	}
	return otherwise
}

// members reads Structured Field lists loosely, since large sites send invalid ones.
func members(lines []string) []member {
	field := strings.Join(lines, ",")
	if len(field) > maxFieldBytes {
		return nil
	}
	var list []member
	for _, item := range splitOutsideQuotes(field, ',') {
		m := member{}
		for _, part := range splitOutsideQuotes(item, ';') {
			if key, value, ok := strings.Cut(part, "="); ok && !strings.HasPrefix(part, `"`) {
				m[strings.ToLower(strings.TrimSpace(key))] = strings.Trim(value, `" `)
			} else {
				m[""] = strings.Trim(part, `"`)
			}
		}
		list = append(list, m)
	}
	return list
}

func splitOutsideQuotes(s string, separator byte) []string {
	var parts []string
	start, quoted := 0, false
	for i := 0; i < len(s); i++ {
		switch {
		case quoted && s[i] == '\\':
			i++
		case s[i] == '"':
			quoted = !quoted
		case !quoted && s[i] == separator:
			parts, start = append(parts, strings.TrimSpace(s[start:i])), i+1
		}
	}
	return append(parts, strings.TrimSpace(s[start:]))
}
