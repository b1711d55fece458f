package limits_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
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
