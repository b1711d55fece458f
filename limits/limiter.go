package limits

import (
	"cmp"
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
	behind      atomic.Int64  // the sum of the hosts'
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

// RobotsPatience returns how long a server error on a host's robots.txt should be waited out.
func (l *Limiter) RobotsPatience(hostName string) time.Duration {
	if !l.WaitsOutOutages() {
		return 0
	}
	cfg := l.settings.Load().forHost(urls.HostName(hostName))
	return min(cfg.Own(robotsPatience), cmp.Or(cfg.OutageLimit, robotsPatience))
}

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

// Shared reports whether the Limiter keeps its pace in a [Store].
func (l *Limiter) Shared() bool { return l.settings.Load().keeper != memory{} }
