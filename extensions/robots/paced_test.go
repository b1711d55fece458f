package robots_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

func TestAHoldLongerThanTheRetriesIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := testsite.Start(t, testsite.Throttle("200"))
		client := robots.NewClient("bot")
		client.Transport = &limits.Transport{Limiter: limits.New(limits.WithRetries(0)), Base: site.Transport()}
		start := time.Now()
		if v := client.Check(t.Context(), "http://a.test/"); v.Decision != robots.Unknown || time.Since(start) != 0 {
			t.Errorf("%v after %v, want unknown at once", v.Decision, time.Since(start))
		}
	})
}
