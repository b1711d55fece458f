package crawler_test

import (
	"fmt"
	"net/http"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

func TestAHundredPagesUseThePaceOnOneConnectionAndNoneIsEarly(t *testing.T) {
	onSite(t, testsite.Routes{"*": testsite.Slow(50*time.Millisecond, testsite.Page())}, func(t *testing.T, r *rig) {
		equal(t, "read", r.crawl(testsite.Numbered(home, 100)...).stats.Read, 100)
		wantNoneEarly(t, r.net.Arrivals(), interval)
		if used := r.net.Arrivals().PaceUsed(interval); used < 0.99 {
			t.Errorf("used %.3f of the pace", used)
		}
		equal(t, "connections", r.net.Dials.Load(), 1)
	})
}

func TestTheConnectionOutlastsErrorsRedirectsAndSkips(t *testing.T) {
	site := testsite.Routes{
		"/0": http.NotFound, "/1": testsite.Redirect("/x"), "/2": testsite.InTurn(testsite.Throttle("1"), testsite.Page()),
		"/3": testsite.HTML(`<meta name="robots" content="noai">`),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.crawl(testsite.Numbered(home, 5)...)
		equal(t, "connections", r.net.Dials.Load(), 1)
	})
}

func TestCrawlDelaySpacesEveryRequestAtAnyParallel(t *testing.T) {
	for delay, want := range map[string]time.Duration{
		"0.01": interval, "0.5": 500 * time.Millisecond, "11": 11 * time.Second, "1e99": 2 * time.Minute,
	} {
		for _, parallel := range []int{1, 8} {
			onSite(t, testsite.Routes{"/robots.txt": robotsTxt("Crawl-delay: " + delay)}, func(t *testing.T, r *rig) {
				r.Parallel = parallel
				equal(t, "read", r.crawl(testsite.Numbered(home, 20)...).stats.Read, 20)
				wantNoneEarly(t, r.net.Arrivals(), want)
				equal(t, "the time for Crawl-delay "+delay, r.net.Arrivals().Span(), 21*want)
			})
		}
	}
}

func TestASiteThatTakesFifteenASecondLosesNoPageAtRateFifty(t *testing.T) {
	for _, parallel := range []int{1, 8} {
		onSite(t, testsite.Limited(testsite.TokenBucket(3), 15, testsite.Routes{}), func(t *testing.T, r *rig) {
			r.Parallel = parallel
			r.with(limits.WithRate(50))
			res, refused := r.crawl(testsite.Numbered(home, 300)...), len(r.net.Arrivals().Status(429))
			equal(t, "read", res.stats.Read, 300)
			equal(t, "throttled", res.stats.Throttled, refused)
			equal(t, "requests inside a Retry-After", r.net.Arrivals().InsideHold(time.Second), 0)
			if refused < 1 || refused > 3 {
				t.Errorf("%d refusals", refused)
			}
		})
	}
}

func TestAStatedLimitIsNeverHit(t *testing.T) {
	onSite(t, testsite.Stated(100, 5*time.Second, testsite.IETF, testsite.Routes{}), func(t *testing.T, r *rig) {
		r.with(limits.WithRate(50))
		res := r.crawl(testsite.Numbered(home, 400)...)
		equal(t, "read", res.stats.Read, 400)
		wantPaths(t, r.net.Arrivals().Status(429))
		if res.took > 26*time.Second {
			t.Errorf("took %v", res.took)
		}
	})
}

func TestParallelBoundsTheRequestsInFlight(t *testing.T) {
	for _, parallel := range []int{1, 3, 8} {
		var mu sync.Mutex
		inFlight, most := 0, 0
		add := func(n int) {
			mu.Lock()
			defer mu.Unlock()
			inFlight += n
			most = max(most, inFlight)
		}
		slow := func(http.ResponseWriter, *http.Request) {
			add(1)
			time.Sleep(2 * time.Second)
			add(-1)
		}
		onSite(t, testsite.Routes{"*": slow}, func(t *testing.T, r *rig) {
			r.Parallel = parallel
			equal(t, "read", r.crawl(testsite.Numbered(home, 30)...).stats.Read, 30)
			equal(t, "most in flight", most, parallel)
			equal(t, "connections", r.net.Dials.Load(), int64(parallel))
			wantNoneEarly(t, r.net.Arrivals(), interval)
		})
	}
}

func turnsRunning() int {
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2)
	return strings.Count(stacks.String(), ".runJob(") - strings.Count(stacks.String(), ".park(")
}

func TestAThousandWaitingHostsDelayNoOtherAndTieUpNoWorker(t *testing.T) {
	var starts []string
	for i := range 500 {
		for _, kind := range []string{"held", "slow"} {
			starts = append(starts, testsite.Numbered(fmt.Sprintf("http://%s%d.test/", kind, i), 2)...)
		}
	}
	var refused sync.Map
	site := func(w http.ResponseWriter, r *http.Request) {
		switch isRobots := r.URL.Path == "/robots.txt"; {
		case isRobots && strings.HasPrefix(r.Host, "slow"):
			robotsTxt("Crawl-delay: 60")(w, r)
		case !isRobots && strings.HasPrefix(r.Host, "held"):
			if _, again := refused.LoadOrStore(r.Host, true); !again {
				testsite.Throttle("60")(w, r)
			}
		case r.URL.Path == "/inspect":
			equal(t, "turns running during the one request", turnsRunning(), 1)
		}
	}
	onSite(t, http.HandlerFunc(site), func(t *testing.T, r *rig) {
		r.MaxDepth = 0
		began := time.Now()
		res := r.crawl(slices.Concat(starts, testsite.Numbered(home, 50), []string{home + "inspect"})...)
		equal(t, "read", res.stats.Read, 2051)
		if free := r.pages().Host("a.test"); free[50].At.Sub(began) > 6*time.Second {
			t.Errorf("the free host took %v", free[50].At.Sub(began))
		}
		wantNoneEarly(t, r.net.Arrivals().Host("slow499.test"), time.Minute)
		equal(t, "requests inside the wait", r.net.Arrivals().Host("held499.test").InsideHold(time.Minute), 0)
	})
}

func TestAnInterruptEndsEveryWaitAtOnceAndKeepsTheQueuedCount(t *testing.T) {
	site := testsite.Routes{
		"a.test/0": testsite.Throttle("300"), "b.test/0": testsite.Slow(time.Hour, testsite.Page()),
		"c.test/robots.txt": testsite.Slow(time.Hour, http.NotFound), "d.test/sitemap.xml": testsite.Slow(time.Hour, http.NotFound),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.stopAfter, r.list = 5*time.Second, testsite.Numbered(home, 1000)
		res := r.crawl("http://b.test/0", "http://c.test/", "http://d.test/", "http://e.test/")
		res.want(ends{"http://e.test/": "read"})
		equal(t, "took", res.took, r.stopAfter)
		equal(t, "queued", res.stats.Queued, 1003)
		equal(t, "warnings about sitemaps", res.logged(`"level":"warn"`, "sitemap"), 0)
	})
}

func TestStatsSayWhyAHostWaits(t *testing.T) {
	onSite(t, testsite.Routes{"/": testsite.InTurn(testsite.Throttle("30"), testsite.Page())}, func(t *testing.T, r *rig) {
		r.meanwhile = func(c *crawler.Crawler) {
			time.Sleep(10 * time.Second)
			synctest.Wait()
			if waits := c.Stats().Waits; len(waits) != 1 || waits[0].Reason != "retry-after" || waits[0].Asked != 30*time.Second {
				t.Errorf("waits: %+v", waits)
			}
		}
		stats := r.crawl(home).stats
		equal(t, "halvings", stats.Halvings, 1)
		equal(t, "waited", stats.Waited.Round(time.Second), 30*time.Second)
	})
}
