package rateheader_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/rateheader"
)

var received = time.Date(2026, time.January, 5, 9, 30, 0, 0, time.UTC)

// readReply takes headers as pairs of name and value.
func readReply(status int, headers ...string) rateheader.Reply {
	h := http.Header{}
	for i := 0; i < len(headers); i += 2 {
		h.Add(headers[i], headers[i+1])
	}
	return rateheader.Read(received, status, h, true)
}

func TestUntidyRetryAfter(t *testing.T) {
	later := received.Add(7 * time.Second)
	for want, values := range map[time.Duration][]string{
		7 * time.Second: {
			"7s", "7 S", "7 sec.", "7secs", "7 Seconds", "7000ms", "7000 milliseconds", "+7", "7.0", "0.7e1", `"7"`, "'7s'",
			"7;", "7; reason=busy", "7 (busy)", "7, 7", "3,7", "PT7S", "00:00:07", fmt.Sprint(later.Unix()), fmt.Sprint(later.UnixMilli()),
			"mon, 05 jan 2026 09:30:07 gmt", `"Mon, 05 Jan 2026 09:30:07 GMT"`, "Mon, 5 Jan 2026 09:30:07 UTC", "5 Jan 2026 09:30:07 GMT",
			"Mon, 05 Jan 2026 10:30:07 +0100", "Mon, 05 Jan 2026 09:30:07 +0000", "Mon, 05-Jan-2026 09:30:07 GMT", "Mon, 05 Jan 2026 09:30:07",
			"2026-01-05T09:30:07Z", "2026-01-05T09:30:07", "2026-01-05 09:30:07", "2026-01-05 10:30:07+01:00", later.String(),
			"Mon Jan 05 2026 10:30:07 GMT+0100 (Central European Time)", "Mon, 05 Jan 2026 09:30:03 GMT, Mon, 05 Jan 2026 09:30:07 GMT",
		},
		90 * time.Second:     {"1m30s", "1.5 min", "1 minute, 30 seconds", "PT1M30S"},
		24 * time.Hour:       {"24h", "24 hours", "1 day"},
		365 * 24 * time.Hour: {"1000000000", "99999999999 days"},
	} {
		for _, value := range values {
			if r := readReply(429, "Retry-After", value); r.RetryAfter != want || !r.HasRetryAfter {
				t.Errorf("%q is read as %v, want %v", value, r.RetryAfter, want)
			}
		}
	}
	for _, value := range []string{"", "s", "-7s", "soon", "7 months", "7 apples", "5-10", "1.2.3s", "NaN", "Inf", "0x10", "Mon, 05 Jan 2026 09:30:07 XYZ"} {
		if r := readReply(429, "Retry-After", value); r.HasRetryAfter {
			t.Errorf("%q is read as %v", value, r.RetryAfter)
		}
	}
}

func TestStatedLimitInEveryForm(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		headers   []string
		remaining int
		reset     time.Duration
	}{
		"draft 10":          {[]string{"RateLimit", `"m";r=4;t=17`}, 4, 17 * s},
		"draft 12":          {[]string{"RateLimit", `"m";a=0;w=4`, "RateLimit-Policy", `"m";q=30;w=60`}, 0, 4 * s},
		"draft 12, policy":  {[]string{"RateLimit", `"d";a=9;w=900, "m";a=2`, "RateLimit-Policy", `"m";q=30;w=60`}, 2, 60 * s},
		"draft 7":           {[]string{"RateLimit", "limit=30, remaining=4, reset=17"}, 4, 17 * s},
		"early list":        {[]string{"RateLimit-Remaining", "4", "RateLimit-Limit", "30, 30;w=60"}, 4, 60 * s},
		"HTTP date":         {[]string{"X-Rate-Limit-Remaining", "4", "X-Rate-Limit-Reset", "Mon, 05 Jan 2026 09:30:17 GMT"}, 4, 17 * s},
		"RFC 3339":          {[]string{"X-RateLimit-Remaining", "4", "X-RateLimit-Reset", "2026-01-05T09:30:17Z"}, 4, 17 * s},
		"past epoch":        {[]string{"X-RateLimit-Remaining", "4", "X-RateLimit-Reset", "1000000000"}, 4, 0},
		"delta ms":          {[]string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "17000", "X-RateLimit-Limit", "30;w=60"}, 0, 17 * s},
		"delta, no window":  {[]string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "3600"}, 0, 3600 * s},
		"two quotas":        {[]string{"X-RateLimit-Remaining", "1, 0", "X-RateLimit-Reset", "1, 900"}, 0, 900 * s},
		"Docker Hub":        {[]string{"RateLimit-Remaining", "0;w=21600"}, 0, 21600 * s},
		"Crossref":          {[]string{"X-Rate-Limit-Limit", "50", "X-Rate-Limit-Interval", "1s"}, 0, s / 50},
		"interval and rest": {[]string{"X-Rate-Limit-Limit", "50", "X-Rate-Limit-Interval", "2s", "X-Rate-Limit-Remaining", "4"}, 4, 2 * s},
		"OpenAI":            {[]string{"x-ratelimit-remaining-requests", "4", "x-ratelimit-reset-requests", "6m0s", "x-ratelimit-remaining-tokens", "0"}, 4, 360 * s},
		"Hugging Face":      {[]string{"RateLimit", `"api";r=0;t=40`, "RateLimit-Policy", `"fixed window";"api";q=500;w=300`}, 0, 40 * s},
	} {
		want := rateheader.Limit{Stated: true, Remaining: c.remaining, Reset: c.reset}
		if got := readReply(200, c.headers...).Limit; got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestARateAloneMakesNoRefusalAndShortensNoBackOff(t *testing.T) {
	rate := []string{"X-Rate-Limit-Limit", "50", "X-Rate-Limit-Interval", "1s"}
	if r := readReply(403, rate...); r.Throttle {
		t.Errorf("403: %+v", r)
	}
	if r := readReply(429, rate...); r.Limit.Stated {
		t.Errorf("429: %+v", r)
	}
}
