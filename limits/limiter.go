package limits

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/filelimit"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// A Limiter keeps the pace of every host that it is asked about. A host is a
// host name in any letter case, whatever the scheme or port. A Limiter is safe
// for concurrent use and needs no closing.
type Limiter struct {
	*shared
	job *job // nil unless it is from Job

	throttles, halvings, deferrals, waited atomic.Int64
}

// shared is what a Limiter and its jobs have in common.
type shared struct {
	settings  atomic.Pointer[settings]
	configure sync.Mutex
	hosts     hostTable
	// inFlight counts the requests to all hosts, of which the file limit allows maxInFlight.
	inFlight    atomic.Int64
	maxInFlight int64
	leases      atomic.Uint64 // numbers the turns
}

// New returns a Limiter with the defaults changed by opts.
func New(opts ...Option) *Limiter {
	l := &Limiter{shared: &shared{maxInFlight: int64(filelimit.Sockets())}}
	l.settings.Store(defaultSettings())
	l.Configure(opts...)
	return l
}

// Configure applies more options. What is known about hosts is kept.
func (l *Limiter) Configure(opts ...Option) {
	l.configure.Lock()
	defer l.configure.Unlock()
	if l.job != nil {
		l.configureJob(opts)
		return
	}
	next := l.settings.Load().with(opts)
	if next.join != nil {
		fleet := joinFleet(l, next.join)
		next.keeper, next.join = fleet, nil
		defer fleet.stayUntil(time.Now()) // its first beat may need the new logger
	}
	l.settings.Store(next)
}

// WaitsOutOutages reports whether requests wait for a host that is down, as they do
// unless WithTransientRetries(0) was given.
func (l *Limiter) WaitsOutOutages() bool { return l.own().transientRetries > 0 }

// SetCrawlDelay tells the Limiter what a host's robots.txt asks for. It binds
// requests that are already waiting. Since a host's origins may disagree, a lower
// delay replaces a higher one only when that has not been set for ten minutes.
func (l *Limiter) SetCrawlDelay(hostName string, delay time.Duration) {
	set, name := l.settings.Load(), urls.HostName(hostName)
	hadOne := false
	l.hosts.ifKnown(name, func(h *host) { hadOne = h.record.CrawlDelay.Delay > 0 })
	if delay <= 0 && !hadOne {
		return
	}
	h := l.hosts.lock(name)
	before := h.record.CrawlDelay.Delay
	h.record.SetCrawlDelay(pace.CrawlDelay{Delay: min(max(delay, 0), set.maxCrawlDelay), Seen: time.Now()})
	changed := h.record.CrawlDelay.Delay != before
	if changed {
		h.wake()
	}
	warn := delay > set.maxCrawlDelay && h.firstTime(warnedCrawlDelay)
	h.mu.Unlock()

	if warn {
		set.log.Warn().Str("event", "clamp").Str("host", h.name).Float64("asked_s", delay.Seconds()).
			Float64("used_s", set.maxCrawlDelay.Seconds()).Msg("Crawl-delay is longer than the limit and was cut")
	}
	if changed {
		l.notify(Event{HostStatus: l.Status(h.name)})
	}
}

// Stats counts what a Limiter has done.
type Stats struct {
	// Throttles counts the refusals seen, and Halvings those that slowed a host.
	Throttles, Halvings int
	// Deferrals counts the requests that had to wait for their turn.
	Deferrals int
	// Waited is the time that requests spent first in a host's line.
	Waited time.Duration
}

// Stats returns the counts so far.
func (l *Limiter) Stats() Stats {
	return Stats{
		Throttles: int(l.throttles.Load()),
		Halvings:  int(l.halvings.Load()),
		Deferrals: int(l.deferrals.Load()),
		Waited:    time.Duration(l.waited.Load()),
	}
}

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
		status.CrawlDelay, status.GaveUp = record.CrawlDelay.Delay, h.givenUp(now, cfg)
		status.SlowedRate, status.RefusedRate = record.Slowed.Rate, record.Slowed.Refused
		if hold := record.Held(); hold.Until.After(now) {
			status.HoldUntil, status.HoldFor, status.HoldReason = hold.Until, hold.Asked, hold.Reason
		}
	})
	return l.job.slow(status)
}

// Restore carries a host's hold, slowed rate and Crawl-delay over from an earlier
// run. That run may have sent a request a moment ago, so one interval passes first.
func (l *Limiter) Restore(saved HostStatus) {
	set, now := l.settings.Load(), time.Now()
	// A wall clock that was set back must not stretch the hold.
	left := min(saved.HoldUntil.Sub(now), set.maxRetryAfter)
	state := pace.State{
		CrawlDelay: pace.CrawlDelay{Delay: min(saved.CrawlDelay, set.maxCrawlDelay), Seen: now},
		Slowed:     pace.Slowed{Rate: saved.SlowedRate, Refused: max(saved.RefusedRate, saved.SlowedRate), Since: now},
	}
	if left > 0 {
		state.Hold = pace.Hold{Until: now.Add(left), Asked: saved.HoldFor, Reason: saved.HoldReason}
	}
	h := l.hosts.lock(urls.HostName(saved.Host))
	defer h.mu.Unlock()
	h.record.Merge(state)
	h.interval, h.askAgain = h.record.Interval(set.forHost(h.name)), time.Time{}
	h.noteLeft(now)
}

// Shared reports whether the Limiter keeps its pace in a [Store].
func (l *Limiter) Shared() bool { return l.settings.Load().keeper != memory{} }
