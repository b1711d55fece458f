package limits_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

// downFor is a site that answers 502 from its third second on.
func downFor(outage time.Duration) func() http.Handler {
	return func() http.Handler {
		start := time.Now()
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if age := time.Since(start) - 2*time.Second; age >= 0 && age < outage {
				w.WriteHeader(http.StatusBadGateway)
			}
		})
	}
}

// readTogether has each member read its own URLs, one after another.
func readTogether(members []*rig, urls func(member int) []string) {
	var wg sync.WaitGroup
	for i, r := range members {
		wg.Go(func() {
			for _, url := range urls(i) {
				if status, err := r.do(r.t.Context(), http.MethodGet, url, nil); status != http.StatusOK {
					r.t.Errorf("lost %s: status %d, %v", url, status, err)
				}
			}
		})
	}
	wg.Wait()
}

func TestOneProbeGoesForAllAfterWaitsThatDouble(t *testing.T) {
	const s = time.Second
	for outage, probeWaits := range map[time.Duration][]time.Duration{
		12 * s:  {s, 2 * s, 4 * s, 8 * s},
		150 * s: {s, 2 * s, 4 * s, 8 * s, 16 * s, 32 * s, 60 * s, 56900 * ms}, // the last ends the three minutes' patience
	} {
		for _, size := range []int{1, 2, 8} {
			aloneAndInFleets(t, size, downFor(outage), func(t *testing.T, members []*rig) {
				members[0].read("http://a.test/")
				readTogether(members, func(i int) []string { return testsite.Numbered(fmt.Sprint("http://a.test/", i, "/"), 200/size) })
				// Two bad answers and the first probe come at the usual pace, and so does the page after the last probe.
				want := slices.Concat([]time.Duration{50 * ms, 50 * ms}, probeWaits, []time.Duration{50 * ms})
				got := members[0].Arrivals()
				wantGaps(t, got[40:41+len(want)], want...)
				within(t, "requests while down", len(got.Status(502)), len(want)-1, len(want)-1)
				within(t, "early", got.Early(50*ms), 0, 0)
			}, limits.WithRate(20))
		}
	}
}

func TestTheHostsOfADomainShareACeilingAndTwinsAPace(t *testing.T) {
	for name, c := range map[string]struct {
		host     func(member int) string
		interval time.Duration
	}{
		"subdomains": {func(i int) string { return fmt.Sprintf("h%d.a.test", i) }, 20 * ms},
		"twins":      {func(i int) string { return []string{"a.test", "www.a.test"}[i%2] }, 50 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			aloneAndInFleets(t, 8, plainSite, func(t *testing.T, members []*rig) {
				readTogether(members, func(i int) []string { return testsite.Numbered(fmt.Sprint("http://", c.host(i), "/", i, "/"), 25) })
				within(t, "early", members[0].Arrivals().Early(c.interval), 0, 0)
				within(t, "share of the pace", members[0].Arrivals().PaceUsed(c.interval), 0.9, 1.001)
			}, limits.WithRate(20))
		})
	}
}

func TestARepeatedRetryAfterOfZeroGetsTheUsualBackOff(t *testing.T) {
	now := testsite.Throttle("0")
	aloneAndInFleets(t, 1, func() http.Handler { return testsite.InTurn(now, now, now, testsite.Page()) }, func(t *testing.T, members []*rig) {
		members[0].read(pages(1)...)
		wantGaps(t, members[0].Arrivals(), 200*ms, 5*time.Second, 15*time.Second)
	})
}

func TestRefusalsBeforeAStatedResetDoNotCountTowardsGivingUp(t *testing.T) {
	site := func() http.Handler { return testsite.Stated(60, time.Hour, testsite.IETF, testsite.Page()) }
	aloneAndInFleets(t, 1, site, func(t *testing.T, members []*rig) {
		members[0].read(pages(100)...)
		within(t, "time", members[0].Arrivals().Span(), time.Hour, time.Hour+time.Minute)
	})
}

func TestASecondHostOfADomainKeepsItsDistanceFromTheStart(t *testing.T) {
	for name, c := range map[string]struct {
		joiner          string
		answerTime, gap time.Duration
		perSecond       float64
	}{
		"a twin":                   {"www.a.test", 10 * ms, 100 * ms, 10},
		"a twin of a slow host":    {"www.a.test", 900 * ms, 900 * ms, 10},
		"a twin, with renewals":    {"www.a.test", 7 * time.Second, 7 * time.Second, 10},
		"a host under the ceiling": {"b.a.test", ms, 20 * ms, 50},
	} {
		site := func() http.Handler { return testsite.Slow(c.answerTime, testsite.Page()) }
		// The first comes while the other host's first request is in flight.
		for _, after := range []time.Duration{ms / 2, 1303 * ms, 8005 * ms} {
			t.Run(fmt.Sprint(name, " after ", after), func(t *testing.T) {
				aloneAndInFleets(t, 2, site, func(t *testing.T, members []*rig) {
					start, end := time.Now(), time.Now().Add(after+time.Second+5*c.gap)
					var wg sync.WaitGroup
					for i, host := range []string{"a.test", c.joiner} {
						wg.Go(func() {
							for time.Sleep(time.Duration(i) * after); time.Now().Before(end); {
								if err := members[i].get("http://" + host + "/"); err != nil {
									t.Error(err)
								}
							}
						})
					}
					wg.Wait()
					got := members[0].Arrivals()
					within(t, "the shortest gap", slices.Min(got.Gaps()), c.gap*9/10, c.gap*11/10)
					within(t, "the second host's first turn", got.Host(c.joiner)[0].At.Sub(start), after, after+max(3*c.gap, time.Second))
				}, limits.WithRate(c.perSecond))
			})
		}
	}
}

func TestASlowHostDoesNotStarveItsTwin(t *testing.T) {
	site := func() http.Handler { return testsite.Slow(time.Second, testsite.Page()) }
	aloneAndInFleets(t, 1, site, func(t *testing.T, members []*rig) {
		members[0].read(append(pages(20), "http://www.a.test/twin")...)
		got := members[0].Arrivals()
		within(t, "the twin's wait", got.Path("/twin")[0].At.Sub(got[0].At), time.Second, time.Second+50*ms)
	})
}
