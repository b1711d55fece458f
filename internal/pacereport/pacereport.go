// Package pacereport connects a limiter to a progress tracker, which know nothing of each other.
package pacereport

import (
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// NewTracker returns a tracker that counts the limiter's throttles and judges the
// time left by its pace. What cfg.Totals gives is added to the limiter's totals.
func NewTracker(limiter *limits.Limiter, cfg progress.Config) *progress.Tracker {
	extra := cfg.Totals
	cfg.Totals = func() (totals progress.Totals) {
		if extra != nil {
			totals = extra()
		}
		stats := limiter.Stats()
		totals.Deferrals += stats.Deferrals
		totals.Halvings += stats.Halvings
		totals.Waited += stats.Waited
		return totals
	}
	cfg.Pace = func(host string) progress.Pace {
		status := limiter.Status(host)
		pace := progress.Pace{Interval: status.Interval, HoldUntil: status.HoldUntil, Reason: status.HoldReason, Asked: status.HoldFor}
		if pace.Reason == "" && status.CrawlDelay == status.Interval {
			pace.Reason = "crawl-delay"
		}
		return pace
	}
	tracker := progress.NewTracker(cfg)
	limiter.Configure(limits.WithObserver(func(event limits.Event) {
		if event.Throttled {
			tracker.Throttle(event.Host)
		}
	}))
	return tracker
}
