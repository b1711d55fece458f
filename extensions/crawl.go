package extensions

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/gocolly/colly/v2"
	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/base/logonce"
	"github.com/collycrawl/collycrawl/internal/base/weakmap"
	"github.com/collycrawl/collycrawl/internal/pacereport"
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
	// lastAgent spares most requests the reading of their user agent.
	lastAgent atomic.Pointer[identified]

	attached, readsSitemaps *weakmap.Map[colly.Collector, struct{}]
	cachedSignals           *weakmap.Map[colly.Request, optout.Signals]
	tdmRepAttempts          sync.Map // origin to *atomic.Int64, while it is throttled
	listedOrigins           sync.Map
	firstRequest            sync.Once
}

func newCrawl() *Crawl {
	cr := &Crawl{
		limiter:       limits.New(),
		robots:        robots.NewCache(),
		tdmRep:        optout.NewTDMRepCache(),
		retries:       retryGuard{byHeader: &weakmap.Map[byte, refusal]{}},
		memory:        pageMemory{overdraft: make(chan struct{}, 1)},
		once:          logonce.New(),
		attached:      &weakmap.Map[colly.Collector, struct{}]{},
		readsSitemaps: &weakmap.Map[colly.Collector, struct{}]{},
		cachedSignals: &weakmap.Map[colly.Request, optout.Signals]{},
	}
	cr.tracker = pacereport.NewTracker(cr.limiter, progress.Config{})
	cr.ledger = newLedger(cr.tracker)
	cr.settings.Store(&settings{log: zerolog.Nop()})
	return cr
}

// configure applies all of opts or, if one is wrong, none.
func (cr *Crawl) configure(slot clientSlot, plugins plugin, opts []Option) error {
	cr.setup.Lock()
	defer cr.setup.Unlock()
	old := cr.settings.Load()
	next := *old
	next.plugins |= plugins
	for _, opt := range opts {
		if opt == nil {
			return errors.New("extensions: an option is nil")
		}
		opt(&next)
	}
	if next.err != nil {
		return next.err
	}
	if err := cr.checkTransport(slot, &next); err != nil {
		return err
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
	if owner := crawlOf(c, slot); owner != nil && owner != cr {
		return ErrOtherCrawl
	}
	if err := cr.checkTransport(slot, cr.settings.Load()); err != nil {
		return err
	}
	cr.attach(c, slot)
	return nil
}

func (cr *Crawl) attach(c *colly.Collector, slot clientSlot) {
	cr.bind(slot)
	set := cr.settings.Load()
	if set.obeysRobots() && !c.IgnoreRobotsTxt {
		c.IgnoreRobotsTxt = true // ours replaces Colly's check, which misreads some files
	}
	if limit := int(set.maxPageSize) + 1; set.maxPageSize > 0 && c.MaxBodySize != limit {
		c.MaxBodySize = limit
	}
	if !cr.attached.Put(c, struct{}{}) {
		return
	}
	if ctx := contextOf(c); ctx.Value(ownerKey{slot}) == nil {
		c.Context = context.WithValue(ctx, ownerKey{slot}, cr)
	}
	cr.addCallbacks(c, slot)
}

// Clone returns c.Clone(), attached. A clone shares its original's client, so if c
// belongs to another Crawl, the clone joins that one, with a warning. If c has a
// transport that the options do not allow, the clone's requests fail with that error.
func (cr *Crawl) Clone(c *colly.Collector) *colly.Collector {
	clone := c.Clone()
	slot, err := clientSlotOf(clone)
	if err != nil {
		return clone // c was never set up, and neither can make a request
	}
	owner := cmp.Or(crawlOf(clone, slot), cr)
	if owner != cr {
		cr.settings.Load().log.Warn().Str("event", "other-crawl").Msg("the collector belongs to another Crawl, and so does its clone")
	}
	owner.attach(clone, slot)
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
		cr.ledger.finish(&v.page, ending{progress.Failed, ReasonError})
	}
	return cr.tracker.Close()
}
