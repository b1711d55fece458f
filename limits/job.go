package limits

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// Job returns a Limiter for one of many scrapes. It shares with l each host's pace, holds and
// health, and jobs take a host's turns in rotation. Its counts and its retries are its own. It
// needs no closing, and l keeps nothing of it.
//
// With WithRate, WithDelay, WithParallel or WithHost a job goes slower than l, and never
// faster. It also takes WithRetries, WithTransientRetries, WithRepeatable, WithObserver and
// WithLogger. Any other option concerns the hosts, and is an error.
func (l *Limiter) Job(opts ...Option) (*Limiter, error) {
	crawl := l.settings.Load()
	j := &Limiter{shared: l.shared, job: &job{}}
	j.job.settings.Store(&settings{
		hosts: map[string]HostLimits{}, log: crawl.log,
		retries: crawl.retries, transientRetries: crawl.transientRetries, transientChosen: crawl.transientChosen, repeatable: crawl.repeatable,
	})
	if err := j.Check(opts...); err != nil {
		return nil, err
	}
	j.Configure(opts...)
	return j, nil
}

// Check says why Configure would ignore some of opts, as it does on a job with those that concern the hosts.
func (l *Limiter) Check(opts ...Option) error {
	if l.job == nil {
		return nil
	}
	// Each field starts at a value that no option gives it.
	s := settings{hosts: map[string]HostLimits{}, maxCrawlDelay: -1, maxRetryAfter: -1, giveUpAfter: -1, domainRate: -1, statedLimits: true}
	for _, opt := range opts {
		opt(&s)
	}
	given := map[string]bool{
		"WithMaxCrawlDelay": s.maxCrawlDelay >= 0, "WithMaxRetryAfter": s.maxRetryAfter >= 0, "WithGiveUpAfter": s.giveUpAfter >= 0,
		"WithDomainRate": s.domainRate >= 0, "WithAdaptiveRateLimit": s.adaptive, "WithoutStatedLimits": !s.statedLimits,
		"WithUnpacedLoopback": s.unpacedLoopback, "WithSharedPace (limits.WithStore)": s.join != nil,
	}
	if maps.DeleteFunc(given, func(_ string, is bool) bool { return !is }); len(given) > 0 {
		return fmt.Errorf("limits: a job cannot have %s, which all jobs share; give it to the crawl", strings.Join(slices.Sorted(maps.Keys(given)), " or "))
	}
	return nil
}

// own returns the settings for what concerns the program, and not the hosts.
func (l *Limiter) own() *settings {
	if l.job != nil {
		return l.job.settings.Load()
	}
	return l.settings.Load()
}

// configureJob needs l.configure.
func (l *Limiter) configureJob(opts []Option) {
	next, crawl := l.own().with(opts), l.settings.Load()
	warnIfFaster := func(name string, own HostLimits) {
		if allowed := crawl.forHost(name); own.Rate > 0 && pace.Every(own.Rate) < allowed.Interval || own.Parallel > allowed.Parallel {
			next.log.Warn().Str("event", "clamp").Str("setting", "job").Msg("a job cannot go faster than its crawl, so it keeps the crawl's pace")
		}
	}
	warnIfFaster("", next.general)
	for name, own := range next.hosts {
		warnIfFaster(name, own)
	}
	l.job.settings.Store(next)
}

// job is a job's own pace. A nil *job has none.
type job struct {
	// settings has zero for each part of the pace that the job leaves to its crawl.
	settings atomic.Pointer[settings]

	mu    sync.Mutex // taken after a host's
	hosts map[string]jobHost
}

type jobHost struct {
	left     time.Time // when its latest request did
	inFlight int
}

// limits returns the job's own interval and number in flight for a host. Zero means no limit.
func (j *job) limits(host string) (interval time.Duration, parallel int) {
	if j == nil {
		return 0, 0
	}
	own := j.settings.Load().limitsFor(host)
	if own.Rate > 0 {
		interval = pace.Every(own.Rate)
	}
	return max(interval, own.Delay), own.Parallel
}

// due returns when the job's own pace allows its next request, and whether it may have one more in flight.
func (j *job) due(host string) (at time.Time, hasRoom bool) {
	interval, parallel := j.limits(host)
	if interval == 0 && parallel == 0 {
		return time.Time{}, true
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	h := j.hosts[host]
	return h.left.Add(interval), parallel == 0 || h.inFlight < parallel
}

// note adds to the job's requests in flight, and takes left as the time when one left, if that is later.
func (j *job) note(host string, inFlight int, left time.Time) {
	if j == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.hosts == nil {
		j.hosts = map[string]jobHost{}
	}
	h := j.hosts[host]
	j.hosts[host] = jobHost{pace.Latest(h.left, left), h.inFlight + inFlight}
}

// slow applies the job's own pace to a host's status.
func (j *job) slow(status HostStatus) HostStatus {
	interval, parallel := j.limits(status.Host)
	due, _ := j.due(status.Host)
	status.Interval, status.Due = max(status.Interval, interval), pace.Latest(status.Due, due)
	if parallel > 0 {
		status.Parallel = min(status.Parallel, parallel)
	}
	return status
}
