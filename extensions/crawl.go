package extensions

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"sync/atomic"

	"github.com/gocolly/colly/v2"
	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/collyhook"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// Crawl is the handle that a plugin returns. Its collectors share hosts,
// robots.txt and counters. It is safe for concurrent use.
type Crawl struct {
	hook        *collyhook.Hook
	configuring sync.Mutex
	settings    atomic.Pointer[settings]
	// outlivesQueues is set for a service's handle and its jobs, which drop a queue once it is cancelled.
	outlivesQueues bool
}

// New returns the handle that [Polite] would, with no collector yet. A service calls it
// once, and then [Crawl.Job] for each scrape, so that all of them keep one pace.
func New(opts ...Option) (*Crawl, error) {
	cr := newCrawl()
	cr.outlivesQueues = true
	if err := cr.configure(nil, fetch.AllRules, opts); err != nil {
		return nil, err
	}
	return cr, nil
}

func newCrawl() *Crawl {
	cr := &Crawl{hook: collyhook.New(fetch.New())}
	cr.hook.Handle = cr
	cr.settings.Store(&settings{Settings: fetch.Settings{Log: zerolog.Nop(), Publish: publish}})
	return cr
}

// crawlOf returns the Crawl that c or its original already belongs to, or nil.
func crawlOf(c *colly.Collector) (*Crawl, error) {
	hook, err := collyhook.Find(c)
	if hook == nil {
		return nil, err
	}
	return hook.Handle.(*Crawl), nil
}

// configure applies all of opts or, if one is wrong or does not suit c, none. c may be nil.
func (cr *Crawl) configure(c *colly.Collector, rules fetch.Rules, opts []Option) error {
	cr.configuring.Lock()
	defer cr.configuring.Unlock()
	next := *cr.settings.Load()
	next.Rules |= rules
	for _, opt := range opts {
		if opt == nil {
			return errors.New("extensions: an option is nil")
		}
		opt(&next)
	}
	if next.err == nil {
		next.err = cr.checkJob(&next)
	}
	if next.err == nil && c != nil {
		next.err = cr.hook.CheckGuard(c, next.guard)
	}
	if next.err != nil {
		return next.err
	}
	if next.showsProgress && next.progress == nil {
		next.progress = os.Stderr
	}
	cr.hook.Tracker.SetOutput(next.progress)
	cr.hook.Limiter.Configure(next.limits...)
	cr.hook.SetGuard(next.guard)
	cr.hook.Configure(next.Settings)
	next.limits = nil
	cr.settings.Store(&next)
	return nil
}

// Attach puts another collector under the same rules, pace and counters. Attaching
// one twice changes nothing.
//
// A plain c.Clone() obeys the rules without this. Attach also gives it the check
// of pages in its CacheDir, a count of queued URLs, Signals, and a refusal's ThrottleError.
func (cr *Crawl) Attach(c *colly.Collector) error {
	owner, err := collyhook.Find(c)
	if err != nil {
		return err
	}
	if err := cr.hook.CheckGuard(c, cr.settings.Load().guard); err != nil {
		return err
	}
	if err := cr.claim(c, owner); err != nil {
		return err
	}
	cr.hook.Attach(c)
	return nil
}

// Clone returns c.Clone(), attached. A clone shares its original's client, so if c
// belongs to another Crawl, the clone joins that one, with a warning. If c has a
// transport that the options do not allow, the clone's requests fail with that error.
func (cr *Crawl) Clone(c *colly.Collector) *colly.Collector {
	clone := c.Clone()
	owner, err := collyhook.Find(clone)
	if err != nil {
		return clone // c was never set up, and neither can make a request
	}
	if cr.claim(clone, owner) == nil {
		owner = cr.hook
	} else if owner.Root() != cr.hook.Root() {
		cr.settings.Load().Log.Warn().Str("event", "other-crawl").Msg("the collector belongs to another Crawl, and so does its clone")
	}
	owner.Attach(clone)
	return clone
}

// Signals returns what the site said about reuse of a page that was not skipped,
// such as nofollow. Call it from OnResponse, OnHTML or OnXML of an attached collector.
func (cr *Crawl) Signals(r *colly.Response) optout.Signals { return cr.hook.Signals(r.Request) }

// Peek returns the first n bytes of a page, so that OnResponseHeaders can decide by them whether
// to Abort the download. It returns fewer if the page ends or fails, and none for one from CacheDir.
func (cr *Crawl) Peek(r *colly.Response, n int) []byte { return cr.hook.Peek(r.Request, n) }

// Stats returns the counts so far. Each visit is counted once, by how it last ended.
// Those of a job are counted only in its own Stats, but its requests and bytes in its crawl's too.
func (cr *Crawl) Stats() progress.Stats { return cr.hook.Tracker.Stats() }

// Limiter returns the pace that the Crawl keeps, for a scheduler to consult or a
// plain http.Client to share.
func (cr *Crawl) Limiter() *limits.Limiter { return cr.hook.Limiter }

// Close writes the last progress line and returns the first error from writing
// any of them. Nothing leaks without it, and the rules still hold after it.
func (cr *Crawl) Close() error {
	cr.hook.CountUnfinished()
	return cr.hook.Tracker.Close()
}

// ReadSitemaps returns the pages that a site's sitemaps list, each once, and sets
// the progress total. The sitemaps are those that robots.txt names, or else
// /sitemap.xml. Pages outside the site's registrable domain are dropped and counted.
//
// A site without sitemaps gives no pages and no error. After a broken sitemap,
// the pages that could be read are returned with the error.
func (cr *Crawl) ReadSitemaps(c *colly.Collector, siteURL string) ([]string, error) {
	site, err := urls.Resolve("", siteURL)
	if err != nil {
		return nil, fmt.Errorf("extensions: the site's URL: %w", err)
	}
	return cr.hook.ReadSitemaps(c, site, nil)
}

// Client returns a client for files that are not pages, such as sitemaps. It obeys
// robots.txt and the pace, and uses c's present transport, timeout and cookies. Its
// requests are not counted or checked for opt-outs. They carry only the headers that
// the caller sets, and only User-Agent once a redirect has left the origin.
func (cr *Crawl) Client(c *colly.Collector) (*http.Client, error) {
	chain, err := cr.hook.ChainFor(c)
	if err != nil {
		return nil, err
	}
	return chain.Client(), nil
}

// CheckRobots says what robots.txt makes of req, which is not sent. The file is
// fetched through c if it is not known yet, and its Crawl-delay is applied. When
// robots.txt is ignored, nothing is fetched and every URL is allowed.
func (cr *Crawl) CheckRobots(c *colly.Collector, req *http.Request) robots.Verdict {
	chain, err := cr.hook.ChainFor(c)
	if err != nil {
		return robots.Verdict{Err: err}
	}
	req = req.Clone(req.Context())
	if req.Header == nil {
		req.Header = http.Header{}
	}
	req.Header.Set("User-Agent", cmp.Or(req.UserAgent(), c.UserAgent))
	return chain.Verdict(req)
}
