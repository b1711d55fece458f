package limits

import (
	"time"

	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// HostStatus is the pace in force for one host.
type HostStatus struct {
	Host string
	// Interval is the time from one request's start to the next.
	Interval time.Duration
	// Parallel is how many requests may be in flight.
	Parallel int
	// Due is the earliest time for the next request. It may be past.
	Due time.Time
	// CrawlDelay is the delay that robots.txt asks for, after the cut.
	CrawlDelay time.Duration
	// HoldUntil ends the latest hold, which lasts HoldFor. HoldReason is
	// "retry-after", "back-off", "quota", or for a sick host "down", "blocked" or "challenge". All
	// are zero when no hold is running.
	HoldUntil  time.Time
	HoldFor    time.Duration
	HoldReason string
	// SlowedRate is the rate that refusals led to, or 0, and RefusedRate the
	// one that an adaptive pace stays under.
	SlowedRate, RefusedRate float64
	// GaveUp is set while requests fail with ErrGaveUp.
	GaveUp bool
	// Sick is "down", "blocked" or "challenge" while the host gets only probes. Unwell is set
	// then, and also while its latest failure may have been its own and not the URL's.
	Sick   string
	Unwell bool
	// ProbeURL is the host's page "/", once that has answered well.
	ProbeURL string
}

// Event tells an observer of a throttle or of a change to a host's pace.
type Event struct {
	HostStatus
	// Throttled is set when the site has just refused a request.
	Throttled bool
}

// Status returns a host's pace. A scheduler can use it to start only what is due.
func (l *Limiter) Status(hostName string) HostStatus {
	name := urls.HostName(hostName)
	cfg, now := l.settings.Load().forHost(name), time.Now()
	status := HostStatus{Host: name, Interval: cfg.Interval, Parallel: cfg.Parallel}
	l.hosts.ifKnown(name, func(h *host) {
		record := &h.record
		status.Interval, status.Parallel, status.Due = record.Interval(cfg), record.Parallel(now, cfg), h.due(cfg)
		status.CrawlDelay, status.GaveUp = record.CrawlDelay.Delay, h.givenUp(now, h.adjust(cfg))
		status.Sick, status.Unwell, status.ProbeURL = string(record.Health.Sick), record.Health.Unwell(), record.Root.URL
		status.SlowedRate, status.RefusedRate = record.Slowed.Rate, record.Slowed.Refused
		if hold := record.Held(); hold.Until.After(now) {
			status.HoldUntil, status.HoldFor, status.HoldReason = hold.Until, hold.Asked, hold.Reason
		}
	})
	return l.job.slow(status)
}

// Restore carries a host's health, slowed rate, Crawl-delay and any wait that it has stated over from
// an earlier run. That run may have sent a request a moment ago, so one interval passes first.
func (l *Limiter) Restore(saved HostStatus) {
	set, now := l.settings.Load(), time.Now()
	left := min(saved.HoldUntil.Sub(now), set.maxRetryAfter)
	if saved.HoldFor > 0 { // a wall clock that was set back must not stretch the hold
		left = min(left, saved.HoldFor)
	}
	state := pace.State{
		CrawlDelay: pace.CrawlDelay{Delay: min(saved.CrawlDelay, set.maxCrawlDelay), Seen: now},
		Slowed:     pace.Slowed{Rate: saved.SlowedRate, Refused: max(saved.RefusedRate, saved.SlowedRate), Since: now},
	}
	if left > 0 {
		state.Hold = pace.Hold{Until: now.Add(left), Asked: saved.HoldFor, Reason: saved.HoldReason}
	}
	state.Root = pace.Root{URL: saved.ProbeURL, Private: true} // the earlier run may have had credentials
	if saved.Sick != "" && l.WaitsOutOutages() {
		state.Health = pace.Health{Sick: pace.Trouble(saved.Sick), Outages: 1}
	}
	state.Restart()
	h := l.hosts.lock(urls.HostName(saved.Host))
	defer h.mu.Unlock()
	h.record.Merge(state)
	h.interval, h.askAgain = h.record.Interval(set.forHost(h.name)), time.Time{}
	h.noteLeft(now)
}
