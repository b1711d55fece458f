package limits_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

func separate(prefix string, reset func(time.Time) string) testsite.Announce {
	return func(h http.Header, remaining int, at time.Time) {
		h.Set(prefix+"-Remaining", fmt.Sprint(remaining))
		h.Set(prefix+"-Reset", reset(at))
	}
}

func roundUp(at time.Time) time.Time { return at.Add(time.Second - 1).Truncate(time.Second) }

func delta(at time.Time) string { return fmt.Sprint(testsite.WholeSeconds(time.Until(at))) }

func TestAStatedLimitIsNeverHit(t *testing.T) {
	for name, announce := range map[string]testsite.Announce{
		"IETF": testsite.IETF,
		"draft 7": func(h http.Header, remaining int, at time.Time) {
			h.Set("RateLimit", fmt.Sprintf("limit=100, remaining=%d, reset=%s", remaining, delta(at)))
		},
		"draft 6":       separate("RateLimit", delta),
		"rounded down":  separate("X-RateLimit", func(at time.Time) string { return fmt.Sprint(int(time.Until(at).Seconds())) }),
		"epoch seconds": separate("X-RateLimit", func(at time.Time) string { return fmt.Sprint(roundUp(at).Unix()) }),
		"HTTP date":     separate("X-Rate-Limit", func(at time.Time) string { return roundUp(at).UTC().Format(http.TimeFormat) }),
		"RFC 3339":      separate("X-RateLimit", func(at time.Time) string { return roundUp(at).Format(time.RFC3339) }),
		"epoch ms":      separate("X-RateLimit", func(at time.Time) string { return fmt.Sprint(at.UnixMilli()) }),
	} {
		for _, parallel := range []int{1, 8} {
			bubble(t, fmt.Sprint(name, ", parallel ", parallel), func(t *testing.T) {
				time.Sleep(time.Until(time.Date(2026, 1, 5, 9, 0, 0, 333e6, time.UTC)))
				site := testsite.Stated(100, 5*time.Second, announce, testsite.Slow(time.Duration(parallel)*10*ms, testsite.Page()))
				r := newRig(t, site, limits.WithRate(50), limits.WithParallel(parallel))
				r.read(pages(401)...)
				if got := r.Arrivals(); len(got.Status(429)) > 0 || got.Span() > 26*time.Second || got.Early(20*ms) > 0 {
					t.Errorf("%d refusals in %v", len(got.Status(429)), got.Span())
				}
			})
		}
	}
}

func TestWhatStatedLimitsHold(t *testing.T) {
	const free, halved = 100 * ms, 200 * ms
	for name, c := range map[string]struct {
		status int
		header []string
		opts   []limits.Option
		want   []time.Duration
	}{
		"plenty left":      {200, []string{"RateLimit", `"a";r=9999;t=1`}, nil, []time.Duration{free, free}},
		"one left":         {200, []string{"RateLimit", `"a";r=1;t=9`}, nil, []time.Duration{free, 8900 * ms}},
		"tightest policy":  {200, []string{"RateLimit", `"day";r=80;t=900`, "RateLimit", `"a,b";r=0;t=17;pk=:YQ==:`}, nil, []time.Duration{17 * time.Second, free}},
		"policy's window":  {200, []string{"RateLimit", `"api";r=0`, "RateLimit-Policy", `"fixed window";"api";q=5;w=30`}, nil, []time.Duration{30 * time.Second, free}},
		"not a quota":      {200, []string{"RateLimit", `"c";r=0;t=9`, "RateLimit-Policy", `"c";q=1;qu="concurrent-requests"`}, nil, []time.Duration{free, free}},
		"a day at most":    {200, []string{"RateLimit", `"a";r=0;t=99999`}, nil, []time.Duration{24 * time.Hour, free}},
		"cut on request":   {200, []string{"RateLimit", `"a";r=0;t=86400`}, []limits.Option{limits.WithMaxRetryAfter(time.Minute)}, []time.Duration{time.Minute, free}},
		"malformed":        {200, []string{"RateLimit", `"a";r=-1;t=9`, "X-RateLimit-Remaining", "none"}, nil, []time.Duration{free, free}},
		"from a cache":     {200, []string{"RateLimit", `"a";r=0;t=9`, "Age", "60"}, nil, []time.Duration{free, free}},
		"switched off":     {200, []string{"RateLimit", `"a";r=0;t=9`}, []limits.Option{limits.WithoutStatedLimits()}, []time.Duration{free, free}},
		"429 with a quota": {429, []string{"RateLimit", `"api";r=0;t=40`}, nil, []time.Duration{40 * time.Second, halved, halved}},
		"Retry-After wins": {429, []string{"RateLimit", `"api";r=0;t=40`, "Retry-After", "3"}, nil, []time.Duration{3 * time.Second, halved, halved}},
		"403, quota spent": {403, []string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "20"}, nil, []time.Duration{20 * time.Second, halved, halved}},
	} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, testsite.InTurn(testsite.Reply(c.status, "", c.header...), testsite.Page()), c.opts...)
			r.read(pages(3)...)
			wantGaps(t, r.Arrivals(), c.want...)
		})
	}
}
