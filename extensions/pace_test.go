package extensions_test

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

func TestTheWholeAllowedPaceIsUsedAndNoMore(t *testing.T) {
	for _, async := range []bool{false, true} {
		simulate(t, routes{"*": testsite.Slow(50*time.Millisecond, testsite.Page())}, func(r *rig) {
			r.c.Async = async
			r.polite(extensions.WithRate(10))
			r.visit(testsite.Numbered("/page", 100)...)
			wantPace(r.T, r.pages(), 100, interval)
			r.wantCounts(counts{read: 100})
		})
	}
}

func TestCrawlDelaySpacesPagesAtAnyConcurrency(t *testing.T) {
	for value, gap := range map[string]time.Duration{
		"0.5": 500 * time.Millisecond, "5": 5 * time.Second, "11": 11 * time.Second, "2,5": 2500 * time.Millisecond,
		"10s": 10 * time.Second, "1e99": 2 * time.Minute,
		"0.01": 250 * time.Millisecond, "ten": 250 * time.Millisecond, "-1": 250 * time.Millisecond,
	} {
		simulateAs(t, value, routes{"/robots.txt": robotsTxt("Crawl-delay: "+value, "Disallow: /private")}, func(r *rig) {
			r.c.Async = true
			r.polite(extensions.WithRate(4), extensions.WithParallel(8))
			r.visit("/a", "/b", "/c", "/private")
			wantPace(r.T, r.pages(), 3, gap)
			r.wantRead("/a", "/b", "/c")
		})
	}
}

func TestOptionsSetThePace(t *testing.T) {
	for name, c := range map[string]struct {
		opt extensions.Option
		gap time.Duration
	}{
		"rate above 50": {extensions.WithRate(1000), 20 * time.Millisecond},
		"rate below 1":  {extensions.WithRate(0), time.Second},
		"delay":         {extensions.WithDelay(3 * time.Second), 3 * time.Second},
		"one host":      {extensions.WithHost("site.test", extensions.HostLimits{Rate: 2}), 500 * time.Millisecond},
		"another host":  {extensions.WithHost("other.test", extensions.HostLimits{Rate: 2}), interval},
	} {
		simulateAs(t, name, routes{}, func(r *rig) {
			r.polite(c.opt)
			r.visit("/a", "/b", "/c")
			wantPace(r.T, r.pages(), 3, c.gap)
		})
	}
}

func TestASlowHostDelaysNoOther(t *testing.T) {
	simulate(t, routes{"site.test/robots.txt": robotsTxt("Crawl-delay: 30")}, func(r *rig) {
		r.c.Async = true
		r.polite()
		start := time.Now()
		r.visit(append(testsite.Numbered("/page", 3), testsite.Numbered(other+"/page", 10)...)...)
		wantPace(r.T, r.pages().Host("site.test"), 3, 30*time.Second)
		wantPace(r.T, r.Arrivals().Host("other.test"), 11, interval)
		equal(r.T, "the other host's start", r.Arrivals().Host("other.test")[0].At.Sub(start), 0)
	})
}

func TestRetryAfterHoldsTheWholeHostAndNoOther(t *testing.T) {
	once := testsite.InTurn(testsite.Reply(429, "", "retry-after", "7"), testsite.Page())
	simulate(t, routes{"*": testsite.Page(), "site.test/page0": once}, func(r *rig) {
		r.c.Async = true
		r.polite()
		must(r.T, r.c.Visit(site+"/page0"))
		time.Sleep(time.Second)
		r.visit("/a", "/b", other+"/a", other+"/b")
		held := r.pages().Host("site.test")
		equal(r.T, "the hold", held.Gaps()[0], 7*time.Second)
		wantPace(r.T, held[1:], 3, 2*interval)
		equal(r.T, "the other host went on", r.pages().Host("other.test")[1].At.Before(held[1].At), true)
		r.wantReasons()
		r.wantCounts(counts{read: 5})
		stats := r.crawl.Stats()
		equal(r.T, "throttles and halvings", [2]int{stats.Throttled, stats.Halvings}, [2]int{1, 1})
	})
}

func TestAThrottleNeverShortensACrawlDelay(t *testing.T) {
	simulate(t, routes{"/robots.txt": robotsTxt("Crawl-delay: 3"), "*": testsite.InTurn(testsite.Throttle("1"), testsite.Page())}, func(r *rig) {
		r.c.Async = true
		r.polite()
		r.visit("/a", "/b", "/c")
		wantPace(r.T, r.pages(), 4, 3*time.Second)
	})
}

func TestASiteThatTakes15ASecondLosesNoPageAtRate50(t *testing.T) {
	simulate(t, routes{"*": testsite.Limited(testsite.TokenBucket(3), 15, testsite.Page())}, func(r *rig) {
		r.c.Async = true
		r.polite(extensions.WithRate(50))
		r.visit(testsite.Numbered("/page", 300)...)
		r.wantCounts(counts{read: 300})
		if refused := len(r.pages().Status(429)); refused < 1 || refused > 3 {
			r.Errorf("%d refusals, want 1 to 3", refused)
		}
		equal(r.T, "inside a Retry-After", r.pages().InsideHold(time.Second), 0)
	})
}

func TestBare503sSettleThePaceBelowTheSitesLimit(t *testing.T) {
	var mu sync.Mutex
	gate := testsite.TokenBucket(2)
	simulate(t, routes{"*": func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if _, admitted := gate(time.Now(), 4); !admitted {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}}, func(r *rig) {
		r.c.Async = true
		r.polite()
		r.visit(testsite.Numbered("/page", 100)...)
		r.wantCounts(counts{read: 100})
		pages := r.pages()
		wantPace(r.T, pages[len(pages)-50:].Status(200), 50, 4*interval)
	})
}

func TestAThrottleThatRunsOutOfRetriesCarriesItsStatus(t *testing.T) {
	simulate(t, routes{"/busy": testsite.Throttle("3600")}, func(r *rig) {
		r.polite(extensions.WithRetries(2), extensions.WithMaxRetryAfter(time.Minute))
		err := r.c.Visit(site + "/busy")
		equal(r.T, "status", as[*extensions.ThrottleError](r.T, err).StatusCode, 429)
		equal(r.T, "retryable", extensions.Retryable(err), true)
		wantPace(r.T, r.pages(), 3, time.Minute)
		r.wantCounts(counts{failed: 1})
	})
}

func TestResetsAreRetriedOnlyWhenAskedFor(t *testing.T) {
	for retries, want := range []counts{{failed: 1}, {read: 1}} {
		simulate(t, routes{"/a": testsite.InTurn(testsite.Reset, testsite.Page())}, func(r *rig) {
			r.use(extensions.RateLimit, extensions.WithTransientRetries(retries))
			r.visit("/a")
			r.wantCounts(want)
		})
	}
}

func TestCancellingEndsAThousandWaitsAtOnce(t *testing.T) {
	for name, robots := range map[string]http.HandlerFunc{
		"for a turn":     robotsTxt("Crawl-delay: 60"),
		"for robots.txt": testsite.Slow(9*time.Second, robotsTxt()),
	} {
		simulateAs(t, name, routes{"/robots.txt": robots}, func(r *rig) {
			ctx, cancel := context.WithCancel(r.Context())
			r.c.Async, r.c.Context = true, ctx
			r.polite()
			start := time.Now()
			time.AfterFunc(5*time.Second, cancel)
			r.visit(testsite.Numbered("/page", 1000)...)
			equal(r.T, "time until Wait returned", time.Since(start), 5*time.Second)
			r.wantRequested()
			r.wantCounts(counts{failed: 1000})
			equal(r.T, "cancelled", r.crawl.Stats().FailedBy["cancelled"], 1000)
		})
	}
}

func TestTheAdaptivePaceClimbsBackAndThePlainOneStaysHalved(t *testing.T) {
	for adaptive, opts := range map[bool][]extensions.Option{false: nil, true: {extensions.WithAdaptiveRateLimit()}} {
		simulate(t, routes{"*": testsite.InTurn(testsite.Throttle("1"), testsite.Page())}, func(r *rig) {
			r.polite(opts...)
			r.visit(testsite.Numbered("/page", 100)...)
			equal(r.T, "faster than half", r.pages().Gaps()[99] < 2*interval, adaptive)
			equal(r.T, "early", r.pages().Early(interval), 0)
		})
	}
}

func TestAPlainClientCanShareTheCrawlsPace(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.polite(extensions.WithRate(2))
		r.visit("/a")
		client := &http.Client{Transport: &limits.Transport{Limiter: r.crawl.Limiter(), Base: r.Transport()}}
		resp, err := client.Get(site + "/b")
		must(r.T, err)
		must(r.T, resp.Body.Close())
		r.visit("/c")
		wantPace(r.T, r.pages(), 3, 500*time.Millisecond)
	})
}
