package limits_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

// downFor is a site that answers 502 from its third second on.
func downFor(outage time.Duration) http.HandlerFunc {
	start := time.Now()
	return func(w http.ResponseWriter, _ *http.Request) {
		if age := time.Since(start) - 2*time.Second; age >= 0 && age < outage {
			w.WriteHeader(http.StatusBadGateway)
		}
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

func TestInAFleetOneProcessProbesForAll(t *testing.T) {
	for _, size := range []int{1, 2, 8} {
		bubble(t, fmt.Sprint(size), func(t *testing.T) {
			members, _ := newFleet(t, size, downFor(15*time.Second), limits.WithRate(20))
			readTogether(members, func(i int) []string { return testsite.Numbered(fmt.Sprint("http://a.test/", i, "/"), 200/size) })
			if got := members[0].Arrivals(); len(got.Status(502)) > 7 || got.Early(50*ms) > 0 {
				t.Errorf("%d requests while down, %d early", len(got.Status(502)), got.Early(50*ms))
			}
		})
	}
}

// forgetfulStore drops from every record what a process of the first release would.
type forgetfulStore struct{ *memoryStore }

var healthField = regexp.MustCompile(`,"health":\{[^}]*\}`)

func (s forgetfulStore) Update(ctx context.Context, name string, step func([]byte, time.Time) limits.Change) error {
	return s.memoryStore.Update(ctx, name, func(record []byte, now time.Time) limits.Change {
		return step(healthField.ReplaceAll(record, nil), now)
	})
}

func TestAnOutageIsWaitedOutBesideAProcessThatKnowsNoHealth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, downFor(time.Minute), limits.WithStore(forgetfulStore{&memoryStore{records: map[string][]byte{}}}))
		r.read(pages(100)...)
		if n := len(r.Arrivals().Status(502)); n > 9 {
			t.Errorf("%d requests while down", n)
		}
	})
}

func TestAFleetSharesTheCeilingOfADomainAndThePaceOfTwins(t *testing.T) {
	for name, c := range map[string]struct {
		host     func(member int) string
		interval time.Duration
	}{
		"subdomains": {func(i int) string { return fmt.Sprintf("h%d.a.test", i) }, 20 * ms},
		"twins":      {func(i int) string { return []string{"a.test", "www.a.test"}[i%2] }, 50 * ms},
	} {
		bubble(t, name, func(t *testing.T) {
			members, store := newFleet(t, 8, testsite.Page(), limits.WithRate(20))
			readTogether(members, func(i int) []string { return testsite.Numbered(fmt.Sprint("http://", c.host(i), "/", i, "/"), 25) })
			if got := members[0].Arrivals(); got.Early(c.interval) > 0 || got.PaceUsed(c.interval) < 0.9 {
				t.Errorf("%d early, %.2f of the pace", got.Early(c.interval), got.PaceUsed(c.interval))
			}
			if store.records[c.host(1)] == nil {
				t.Error("the host has no record under its own name")
			}
		})
	}
}

func TestARepeatedRetryAfterOfZeroGetsTheUsualBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := testsite.Throttle("0")
		r := newRig(t, testsite.InTurn(now, now, now, testsite.Page()))
		r.read(pages(1)...)
		wantGaps(t, r.Arrivals(), 200*ms, 5*time.Second, 15*time.Second)
	})
}

func TestRefusalsBeforeAStatedResetDoNotCountTowardsGivingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.Stated(60, time.Hour, testsite.IETF, testsite.Page()))
		r.read(pages(100)...)
		if span := r.Arrivals().Span(); span > time.Hour+time.Minute {
			t.Errorf("took %v", span)
		}
	})
}

func TestTheSoleHostOfADomainCostsTheStoreTwoStepsATurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		members, store := newFleet(t, 1, testsite.Page())
		for _, page := range pages(1000) {
			time.Sleep(101 * ms)
			members[0].read(page)
		}
		if steps := store.stepCount(); steps > 2200 { // with the member's beats
			t.Errorf("%d steps for 1,000 turns", steps)
		}
	})
}

func TestAHostThatJoinsASoleOneKeepsItsDistanceFromTheStart(t *testing.T) {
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
		// The first comes while the sole host's first request is in flight, the last when its minute has been renewed.
		for _, after := range []time.Duration{ms / 2, 1303 * ms, 8005 * ms, 60*time.Second + 15*ms, 73 * time.Second} {
			bubble(t, fmt.Sprint(name, " after ", after), func(t *testing.T) {
				members, _ := newFleet(t, 2, testsite.Slow(c.answerTime, testsite.Page()), limits.WithRate(c.perSecond))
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
				joined := got.Where(func(a testsite.Arrival) bool { return a.Host == c.joiner })
				if shortest := slices.Min(got.Gaps()); shortest < c.gap*9/10 {
					t.Errorf("a gap of %v, want %v", shortest, c.gap)
				}
				if len(joined) == 0 || joined[0].At.Sub(start) > after+max(3*c.gap, time.Second) {
					t.Errorf("the second host had %d turns, or had to wait: %v", len(joined), joined[:min(len(joined), 1)])
				}
			})
		}
	}
}

func TestASlowHostDoesNotStarveItsTwin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testsite.Slow(time.Second, testsite.Page()))
		r.read(append(pages(20), "http://www.a.test/twin")...)
		if place := slices.Index(r.Arrivals().Paths(), "/twin"); place > 1 {
			t.Errorf("%d requests went before the twin's", place)
		}
	})
}

func TestTwinsShareOnePaceAfterTheStoreLostItsRecordsInMidRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		members, store := newFleet(t, 1, testsite.Slow(50*ms, testsite.Page()))
		time.AfterFunc(10*ms, func() {
			store.mu.Lock()
			defer store.mu.Unlock()
			clear(store.records)
		})
		members[0].read("http://a.test/")
		time.Sleep(10 * time.Second)
		members[0].read("http://www.a.test/")
		members[0].read(append(pages(5), testsite.Numbered("http://www.a.test/", 5)...)...)
		if gaps := members[0].Arrivals().Gaps(); slices.Min(gaps) < 90*ms {
			t.Errorf("gaps %v, want 100ms", gaps)
		}
	})
}
