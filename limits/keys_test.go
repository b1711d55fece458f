package limits_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// withKeys has the key "a" spent for the first 20 s, which it says with refusal.
func withKeys(refusal http.HandlerFunc) func() http.Handler {
	return func() http.Handler {
		start := time.Now()
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Query().Get("api_key") == "a" && time.Since(start) < 20*time.Second {
				refusal(w, req)
			}
		})
	}
}

func TestOnlyASpentQuotaHoldsAKeyInPlaceOfItsHost(t *testing.T) {
	spent := []string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "20"}
	for name, c := range map[string]struct {
		answer    http.HandlerFunc
		otherEnds time.Duration
	}{
		"429":             {testsite.Reply(429, "", spent...), time.Second},
		"403":             {testsite.Reply(403, "", spent...), time.Second},
		"the last one":    {testsite.Reply(200, "", spent...), time.Second},
		"no stated quota": {testsite.Throttle("20"), 22 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			aloneAndInFleets(t, 3, withKeys(c.answer), func(t *testing.T, members []*rig) {
				start := time.Now()
				var wg sync.WaitGroup
				for i, key := range []string{"a", "a", "b"} {
					wg.Go(func() {
						time.Sleep(time.Duration(i) * ms)
						members[i].read(testsite.Numbered(fmt.Sprint("http://a.test/?api_key=", key, "&", i, "="), 5)...)
						if key == "b" {
							within(t, "the other key's time", time.Since(start), c.otherEnds-1500*ms, c.otherEnds+1500*ms)
						}
					})
				}
				wg.Wait()
				inside := members[0].Arrivals().Where(func(a testsite.Arrival) bool {
					return a.At.Sub(start) < 20*time.Second && strings.Contains(a.Path, "key=a")
				})
				within(t, "requests with the spent key", len(inside), 1, 1)
			})
		})
	}
}

func TestWhenEveryKeyIsSpentTheHostIsHeld(t *testing.T) {
	site := func() http.Handler {
		return testsite.Reply(200, "", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "20")
	}
	aloneAndInFleets(t, 1, site, func(t *testing.T, members []*rig) {
		members[0].read(testsite.Numbered("http://a.test/?token=", 10)...)
		within(t, "the wait after nine", members[0].Arrivals().Gaps()[8], 20*time.Second, 20*time.Second)
	})
}
