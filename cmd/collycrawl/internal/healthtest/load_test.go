package healthtest

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

func TestASiteThatSlowsDownGetsRestUntilItRecovers(t *testing.T) {
	for _, parallel := range []int{1, 4} {
		withEachClient(t, during(2*second, 62*second, testsite.Slow(500*ms, testsite.Page())), func(r *run) {
			r.read(pages(400), limits.WithParallel(parallel))
			r.wantDelivered(pages(400))
			within(r, "share of the time busy", float64(len(r.between(2*second, 62*second)))*0.5/60, 0.45, 0.6)
			within(r, "the gap after recovery", slices.Max(r.between(68*second, forGood).Gaps()), 50*ms, 50*ms)
		})
	}
}

func TestASiteThatWasAlwaysSlowAndALargeDownloadChangeNothing(t *testing.T) {
	download := func(w http.ResponseWriter, req *http.Request) {
		testsite.HTML("<html>")(w, req)
		_ = http.NewResponseController(w).Flush()
		time.Sleep(500 * ms)
	}
	for _, site := range []func(*run) http.Handler{
		func(*run) http.Handler { return testsite.Routes{"*": testsite.Slow(500*ms, testsite.Page())} },
		during(2*second, forGood, download),
	} {
		withEachClient(t, site, func(r *run) {
			r.read(pages(100))
			within(r, "the longest gap", slices.Max(r.Arrivals().Gaps()), 500*ms, 500*ms)
		})
	}
}

func TestScattered503sDoNotWearTheAdaptivePaceDown(t *testing.T) {
	withEachClient(t, func(*run) http.Handler {
		var mu sync.Mutex
		dice := rand.New(rand.NewPCG(1, 2))
		return testsite.Routes{"*": func(w http.ResponseWriter, req *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			if dice.IntN(50) == 0 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			testsite.Page()(w, req)
		}}
	}, func(r *run) {
		r.read(pages(900), limits.WithAdaptiveRateLimit())
		r.wantDelivered(pages(900))
		gaps := r.Arrivals()[600:].Gaps()
		slices.Sort(gaps)
		within(r, "the median gap in the end", gaps[len(gaps)/2], 50*ms, 100*ms)
	})
}

func onHosts(format string, hosts, each int) (urls []string) {
	for i := range each {
		for host := range hosts {
			urls = append(urls, fmt.Sprintf("http://"+format+"/%d", host, i))
		}
	}
	return urls
}

func TestTheHostsOfADomainShareOneCeiling(t *testing.T) {
	var most sync.Map
	site := func(r *run) http.Handler {
		var inFlight, peak atomic.Int64
		most.Store(r, &peak)
		return testsite.Routes{"*": func(w http.ResponseWriter, req *http.Request) {
			peak.Store(max(peak.Load(), inFlight.Add(1)))
			time.Sleep(time.Duration(20+len(req.URL.Path)/3*400) * ms) // pages from /10 on are slow
			inFlight.Add(-1)
			testsite.Page()(w, req)
		}}
	}
	urls := onHosts("h%d.a.test", 100, 2)
	withEachClient(t, site, func(r *run) {
		r.read(urls)
		r.wantDelivered(urls)
		atMost(r, "early", r.Arrivals().Early(20*ms), 0)
		if r.client != "plain" {
			within(r, "time", r.elapsed(), 5900*ms, 7*second)
		}
	})
	withEachClient(t, site, func(r *run) {
		r.read(onHosts("h%d.a.test", 20, 13)[200:])
		peak, _ := most.Load(r)
		atMost(r, "in flight", int(peak.(*atomic.Int64).Load()), 8)
	})
}

func TestSomeHostsAreNotUnderTheCeiling(t *testing.T) {
	var own []limits.Option
	for i := range 20 {
		own = append(own, limits.WithHost(fmt.Sprintf("h%d.a.test", i), limits.HostLimits{Rate: 20}))
	}
	for name, c := range map[string]struct {
		format string
		opts   []limits.Option
	}{
		"a private suffix": {"h%d.github.io", nil},
		"addresses":        {"203.0.113.%d", nil},
		"their own limits": {"h%d.a.test", own},
		"no domain rate":   {"h%d.a.test", []limits.Option{limits.WithDomainRate(0)}},
	} {
		t.Run(name, func(t *testing.T) {
			withEachClient(t, broken(nil), func(r *run) {
				if r.read(onHosts(c.format, 20, 10), c.opts...); r.client != "plain" {
					within(r, "time", r.elapsed(), 500*ms, second)
				}
				r.wantDelivered(onHosts(c.format, 20, 10))
			})
		})
	}
}

func TestAHostAndItsWWWTwinShareOnePace(t *testing.T) {
	var urls []string
	for i := range 100 {
		urls = append(urls, fmt.Sprint(home, i), fmt.Sprint("http://www.a.test/", i))
	}
	withEachClient(t, during(2*second, 2*second+50*ms, testsite.Throttle("6")), func(r *run) {
		r.read(urls)
		r.wantDelivered(urls)
		atMost(r, "early", r.Arrivals().Early(50*ms), 0)
		atMost(r, "inside the wait", r.Arrivals().InsideHold(6*second), 0)
		within(r, "the wait", slices.Max(r.Arrivals().Gaps()), 6*second, 6*second+100*ms)
	})
	withEachClient(t, broken(nil), func(r *run) {
		r.read(urls)
		within(r, "time", r.elapsed(), 10*second, 11*second)
	})
}

func TestThrottlesFromSeveralHostsOfADomainHoldThemAll(t *testing.T) {
	urls := onHosts("h%d.a.test", 100, 3)
	withEachClient(t, during(3*second, 9*second, testsite.Throttle("6")), func(r *run) {
		r.read(urls)
		r.wantDelivered(urls)
		atMost(r, "refused", len(r.Arrivals().Status(429)), 3)
		within(r, "the wait", slices.Max(r.Arrivals().Gaps()), 6*second, 6*second+100*ms)
	})
}
