// Package fetch is the way of one request: robots.txt, the host's turn, the caller's own
// transport, the body's limits and the opt-outs. chain.go lists the steps in their order.
// The package knows nothing of Colly.
package fetch

import (
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/fetch/traffic"
	"github.com/collycrawl/collycrawl/internal/text/logonce"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

const ignoreRobotsVariable = "COLLYCRAWL_IGNORE_ROBOTS"

// Rules is a set of the parts that a plugin switches on.
type Rules uint8

// The rules.
const (
	Robots Rules = 1 << iota
	Pace
	OptOuts
	AllRules = Robots | Pace | OptOuts
)

// Settings are the user's choices, but for those of the limiter.
type Settings struct {
	Rules Rules
	Log   zerolog.Logger
	// Agents are the crawler's names. Without any, the user agent gives one.
	Agents                 []string
	IgnoreRobots, FailOpen bool
	OptOut                 optout.Policy
	ObserveOnly            bool
	// RobotsExempt picks the requests that robots.txt does not stop, and Repeatable more that are safe to repeat.
	RobotsExempt, Repeatable func(*http.Request) bool
	// CannotLogIn is set if no program would act on a 403.
	CannotLogIn bool
	// NoindexLinks has a page that only noindex skips handed over, with Findings.Noindex set.
	NoindexLinks bool
	// OptOutsFirst has even a long page searched for opt-outs before its headers are handed over.
	OptOutsFirst bool
	// Copies, if set, makes requests conditional. If it is a folder, that is kept up to date and within MaxCopies bytes.
	Copies        revalidate.Store
	MaxCopies     int64
	SkipUnchanged bool
	// MaxPageSize is 0 for no limit.
	MaxPageSize int64
	// StallTimeout is the Chain's.
	StallTimeout time.Duration
	Budget       Budget
	// Bandwidth and HostBandwidths may be nil. A job must keep within its crawl's too.
	Bandwidth      *traffic.Bandwidth
	HostBandwidths map[string]*traffic.Bandwidth
	OnSend         []func(*http.Request) error
	OnSkip         []func(*Skip)
	OnSignals      []func(url string, signals optout.Signals)
	// Rendering, if set, runs the scripts of pages.
	Rendering *Rendering
	// Publish gives this package's errors the types that the user knows.
	Publish func(error) error
}

// Has reports whether a rule is on.
func (s *Settings) Has(rule Rules) bool { return s.Rules&rule != 0 }

// ObeysRobots reports whether robots.txt decides what is requested.
func (s *Settings) ObeysRobots() bool { return s.Has(Robots) && !s.IgnoreRobots }

// Crawl is what the requests of one crawl share. It is safe for concurrent use.
type Crawl struct {
	Limiter *limits.Limiter
	Tracker *progress.Tracker

	*sites
	parent   *Crawl    // nil unless it is a job
	steps    []stepFor // a field, since some steps send requests of their own down the list
	settings atomic.Pointer[Settings]
	underWay *underWay
	traffic  *traffic.Counter
	spent    atomic.Pointer[error] // set if a budget has shut it down
	once     *logonce.Log
}

// sites is what a crawl and its jobs have in common, beside the hosts of their limiters.
type sites struct {
	robots *robots.Cache
	tdmRep *optout.TDMRepCache
	memory pageMemory
	// privateHosts has the names that were found to have a private address.
	privateHosts sync.Map
	// goodProxies have brought an answer from some site.
	goodProxies proxySet

	firstClient    atomic.Uint64
	severalClients atomic.Bool
}

// New returns a Crawl with no rule on.
func New() *Crawl {
	shared := &sites{robots: robots.NewCache(), tdmRep: optout.NewTDMRepCache(), memory: pageMemory{overdraft: make(chan struct{}, 1)}}
	return newCrawl(shared, limits.New(), nil)
}

func newCrawl(shared *sites, limiter *limits.Limiter, parent *Crawl) *Crawl {
	counter := &traffic.Counter{}
	tracker := progress.NewTracker(progress.Config{
		Totals: func() progress.Totals {
			stats := limiter.Stats()
			return progress.Totals{Deferrals: stats.Deferrals, Halvings: stats.Halvings, Waited: stats.Waited, Traffic: counter.Traffic()}
		},
		Pace: func(host string) progress.Pace { return paceOf(limiter.Status(host)) },
	})
	limiter.Configure(limits.WithObserver(func(event limits.Event) {
		if event.Throttled {
			tracker.Throttle(event.Host)
		}
	}))
	c := &Crawl{
		Limiter: limiter, Tracker: tracker, sites: shared, parent: parent, steps: steps,
		underWay: newUnderWay(), traffic: counter, once: logonce.New(),
	}
	c.settings.Store(&Settings{})
	return c
}

func paceOf(status limits.HostStatus) progress.Pace {
	pace := progress.Pace{Interval: status.Interval, HoldUntil: status.HoldUntil, Reason: status.HoldReason, Asked: status.HoldFor}
	if pace.Reason == "" && status.CrawlDelay == status.Interval {
		pace.Reason = "crawl-delay"
	}
	return pace
}

// Configure replaces the settings for the requests that start from now on.
func (c *Crawl) Configure(set Settings) {
	set.IgnoreRobots = set.IgnoreRobots || os.Getenv(ignoreRobotsVariable) == "1"
	old := c.settings.Swap(&set)
	c.watchTime(old.Budget, set.Budget)
	if c.parent == nil && set.Has(Robots) && set.IgnoreRobots && (!old.Has(Robots) || !old.IgnoreRobots) {
		set.Log.Warn().Str("event", "ignore-robots").Msg("robots.txt is being ignored; do this only on sites that are yours")
	}
}

// Settings returns the settings in force, which must not be changed.
func (c *Crawl) Settings() *Settings { return c.settings.Load() }

// PinRobots keeps a host's robots.txt in memory until unpin is called.
func (c *Crawl) PinRobots(host string) (unpin func()) { return c.robots.Pin(host) }

// Warn starts a log event that is a warning the first time for a host and reason, and detail after that.
func (c *Crawl) Warn(event, host, reason string) *zerolog.Event {
	return c.once.Event(&c.Settings().Log, event, host, reason)
}

// Note is Warn for what is expected.
func (c *Crawl) Note(event, host, reason string) *zerolog.Event {
	return c.once.Note(&c.Settings().Log, event, host, reason)
}
