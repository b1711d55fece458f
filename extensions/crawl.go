package extensions

import (
	"context"
	"os"
	"sync"
	"sync/atomic"

	"github.com/gocolly/colly/v2"
	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/logonce"
	"github.com/collycrawl/collycrawl/internal/pacereport"
	"github.com/collycrawl/collycrawl/internal/weakmap"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// Crawl is the handle that a plugin returns. Its collectors share hosts,
// robots.txt and counters. It is safe for concurrent use.
type Crawl struct {
	// setup guards changes to the settings and to the collectors' clients.
	setup    sync.Mutex
	settings atomic.Pointer[settings]

	limiter *limits.Limiter
	robots  *robots.Cache
	tdmRep  *optout.TDMRepCache
	tracker *progress.Tracker
	ledger  *ledger
	visits  visits
	retries retryGuard
	memory  pageMemory
	once    *logonce.Log

	attached, readsSitemaps *weakmap.Map[colly.Collector, struct{}]
	listedOrigins           sync.Map
}

func newCrawl() *Crawl {
	cr := &Crawl{
		limiter:       limits.New(),
		robots:        robots.NewCache(),
		tdmRep:        optout.NewTDMRepCache(),
		retries:       newRetryGuard(),
		memory:        pageMemory{overdraft: make(chan struct{}, 1)},
		once:          logonce.New(),
		attached:      &weakmap.Map[colly.Collector, struct{}]{},
		readsSitemaps: &weakmap.Map[colly.Collector, struct{}]{},
	}
	cr.tracker = pacereport.NewTracker(cr.limiter, progress.Config{})
	cr.ledger = newLedger(cr.tracker)
	cr.settings.Store(&settings{log: zerolog.Nop()})
	return cr
}

// configure applies all of opts or, if one is wrong, none.
func (cr *Crawl) configure(plugins plugin, opts []Option) error {
	cr.setup.Lock()
	defer cr.setup.Unlock()
	old := cr.settings.Load()
	next := *old
	next.plugins |= plugins
	for _, opt := range opts {
		opt(&next)
	}
	if next.err != nil {
		return next.err
	}
	if next.has(pluginProgress) && next.progress == nil {
		next.progress = os.Stderr
	}
	cr.tracker.SetOutput(next.progress)
	cr.limiter.Configure(next.limits...)
	next.limits = nil
	cr.settings.Store(&next)

	if next.has(pluginRobots) && next.ignoreRobots && (!old.has(pluginRobots) || !old.ignoreRobots) {
		next.log.Warn().Str("event", "ignore-robots").Msg("robots.txt is being ignored; do this only on sites that are yours")
	}
	return nil
}

// Attach puts another collector under the same rules, pace and counters. Attaching
// one twice changes nothing.
//
// A plain c.Clone() obeys the rules without this. Attach also gives it the check
// of pages in its CacheDir, a count of queued URLs, Signals, and notice of a
// transport or timeout that is set later.
func (cr *Crawl) Attach(c *colly.Collector) error {
	slot, err := clientSlotOf(c)
	if err != nil {
		return err
	}
	owner := crawlOf(c, slot)
	if owner != nil && owner != cr {
		return ErrOtherCrawl
	}
	set := cr.settings.Load()
	if _, err := cr.bind(slot).sender(set); err != nil {
		return err
	}
	if set.obeysRobots() && !c.IgnoreRobotsTxt {
		c.IgnoreRobotsTxt = true // ours replaces Colly's check, which misreads some files
	}
	if limit := int(set.maxPageSize) + 1; set.maxPageSize > 0 && c.MaxBodySize != limit {
		c.MaxBodySize = limit
	}
	if !cr.attached.Put(c, struct{}{}) {
		return nil
	}
	if ctx := contextOf(c); ctx.Value(ownerKey{slot}) == nil {
		c.Context = context.WithValue(ctx, ownerKey{slot}, cr)
	}
	if owner == nil && set.has(pluginRateLimit) && hasLimitRules(c) {
		set.log.Warn().Str("event", "limit-rule").
			Msg("a LimitRule holds its slot while a request waits, so one held host can delay others; drop it")
	}
	cr.addCallbacks(c, slot)
	return nil
}

// Clone returns c.Clone(), attached. It panics where Attach would return an
// error, which cannot happen for a collector of this Crawl with a transport that
// the options allow.
func (cr *Crawl) Clone(c *colly.Collector) *colly.Collector {
	clone := c.Clone()
	if err := cr.Attach(clone); err != nil {
		panic(err)
	}
	return clone
}

// Stats returns the counts so far. Each URL is counted once, by how it last ended.
func (cr *Crawl) Stats() progress.Stats { return cr.tracker.Stats() }

// Limiter returns the pace that the Crawl keeps, for a scheduler to consult or a
// plain http.Client to share.
func (cr *Crawl) Limiter() *limits.Limiter { return cr.limiter }

// Close writes the last progress line and returns the first error from writing
// any of them. Nothing leaks without it, and the rules still hold after it.
func (cr *Crawl) Close() error {
	// Colly calls no callback for a page whose charset it fails to detect.
	for _, v := range cr.visits.takeAnswered() {
		cr.ledger.finish(v.page, ending{progress.Failed, ReasonError})
	}
	return cr.tracker.Close()
}
