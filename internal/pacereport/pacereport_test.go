package pacereport_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/internal/pacereport"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

func TestStatsShowTheLimitersThrottlesAndWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := testsite.Start(t, testsite.Throttle("30"))
		limiter := limits.New(limits.WithRetries(0))
		tracker := pacereport.NewTracker(limiter, progress.Config{Totals: func() progress.Totals { return progress.Totals{Halvings: 10} }})
		limiter.SetCrawlDelay("slow.test", 5*time.Second)
		tracker.Queue("held.test")
		tracker.Queue("slow.test")
		client := &http.Client{Transport: &limits.Transport{Limiter: limiter, Base: network.Transport()}}
		if _, err := client.Get("http://held.test/"); err == nil {
			t.Fatal("the throttle gave no error")
		}

		stats := tracker.Stats()
		if stats.Throttled != 1 || stats.Halvings != 11 || len(stats.Waits) != 2 {
			t.Fatalf("got %+v", stats)
		}
		held, slow := stats.Waits[0], stats.Waits[1]
		if held.Reason != "retry-after" || held.Asked != 30*time.Second || slow.Reason != "crawl-delay" || slow.Interval != 5*time.Second {
			t.Errorf("got the waits %+v", stats.Waits)
		}
	})
}
