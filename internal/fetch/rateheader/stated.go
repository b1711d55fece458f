package rateheader

import (
	"cmp"
	"maps"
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

// Spent reports whether the site has said that no request is left.
func (l Limit) Spent() bool { return l.Stated && l.Remaining == 0 }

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

// fieldSet names the fields of a form that has one for each value.
type fieldSet struct{ remaining, reset, limit, interval string }

// The names are as net/http spells them.
var fieldSets = []fieldSet{
	{"Ratelimit-Remaining", "Ratelimit-Reset", "Ratelimit-Limit", "Ratelimit-Interval"},
	{"X-Ratelimit-Remaining", "X-Ratelimit-Reset", "X-Ratelimit-Limit", "X-Ratelimit-Interval"},
	{"X-Rate-Limit-Remaining", "X-Rate-Limit-Reset", "X-Rate-Limit-Limit", "X-Rate-Limit-Interval"},
	{remaining: "X-Ratelimit-Remaining-Requests", reset: "X-Ratelimit-Reset-Requests"},
	{remaining: "X-Ratelimit-Requests-Remaining", reset: "X-Ratelimit-Requests-Reset"},
}

func readLimit(now time.Time, h http.Header) Limit {
	limit := readCombined(h)
	for _, names := range fieldSets {
		if h[names.remaining] != nil {
			limit = limit.tighter(names.read(now, h))
		}
	}
	return limit
}

// read reads a Remaining field such as `4`, `0;w=21600` or, for two quotas, `1, 900`.
func (names fieldSet) read(now time.Time, h http.Header) (limit Limit) {
	window, ok := duration(h.Get(names.interval))
	if !ok {
		window = firstWindow(append(members(h[names.limit]), members(h["Ratelimit-Policy"])...))
	}
	quotas, resets := members(h[names.remaining]), members(h[names.reset])
	for i, quota := range quotas {
		remaining, ok := number(quota[""])
		if !ok {
			continue
		}
		value := h.Get(names.reset) // whole, since a date holds a comma
		if len(resets) == len(quotas) {
			value = resets[i][""]
		}
		limit = limit.tighter(newLimit(remaining, resetTime(now, h, value, quota.seconds("w", window))))
	}
	return limit
}

// readRate reads a limit for each interval that comes with no count of what
// remains, as Crossref's does. Each response repeats it, so it is kept as a quota
// of one request for each share of the interval.
func readRate(h http.Header) Limit {
	for _, names := range fieldSets {
		if requests, _ := number(h.Get(names.limit)); requests >= 1 {
			interval, _ := duration(h.Get(names.interval))
			if gap := seconds(interval.Seconds() / requests); gap > 0 {
				return newLimit(0, gap)
			}
		}
	}
	return Limit{}
}

// readCombined reads the RateLimit field: a list of `"name";r=4;t=17`, which later
// drafts spell `"name";a=4;w=17`, or the earlier `limit=30, remaining=4, reset=17`.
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
		maps.Copy(earlier, item)
		remaining, ok := number(cmp.Or(item["r"], item["a"]))
		policy := policyNamed[item[""]]
		if unit := policy["qu"]; !ok || unit == "concurrent-requests" || unit == "content-bytes" && remaining > 0 {
			continue
		}
		limit = limit.tighter(newLimit(remaining, item.seconds("t", item.seconds("w", policy.seconds("w", -1)))))
	}
	if remaining, ok := number(earlier["remaining"]); ok {
		limit = limit.tighter(newLimit(remaining, earlier.seconds("reset", firstWindow(policies))))
	}
	return limit
}

// resetTime reads a Reset field, and falls back on the quota's window, which is
// negative if it is not known.
func resetTime(now time.Time, h http.Header, value string, window time.Duration) time.Duration {
	if at, ok := unixTime(value); ok {
		return until(now, h, at)
	}
	// Only the window can show that a number is in milliseconds: as seconds it
	// would lie far beyond it.
	if n, ok := number(value); ok && n > 10*window.Seconds() && n/1000 <= window.Seconds() {
		return seconds(n / 1000)
	}
	if wait, ok := waitIn(now, h, value); ok {
		return wait
	}
	return window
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
	if d, ok := duration(m[key]); ok {
		return d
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
