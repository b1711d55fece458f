package collyhook

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"sync"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/fetch"
	engine "github.com/collycrawl/collycrawl/internal/queue"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// QueueConfig is what the user can choose about a Queue.
type QueueConfig struct {
	// Engine has the store and the bounds. Its functions are set here.
	Engine   engine.Config[*QueuedState]
	Sitemaps bool
}

// Queue gives the engine's jobs to collectors. The one that Run is given has the name "".
type Queue struct {
	hook     *Hook
	engine   *engine.Queue[*QueuedState]
	codec    requestCodec
	sitemaps bool

	mu               sync.Mutex
	collectors       map[string]*colly.Collector
	running, stopped bool
}

// NewQueue returns a queue that goes on from what its store holds.
func (h *Hook) NewQueue(cfg QueueConfig) (_ *Queue, err error) {
	if err := checkStandIns(); err != nil {
		return nil, err
	}
	q := &Queue{hook: h, sitemaps: cfg.Sitemaps, collectors: map[string]*colly.Collector{}}
	q.codec.durable = cfg.Engine.Store != nil
	cfg.Engine.Page, cfg.Engine.Listing, cfg.Engine.Listed = q.runJob, q.listing, q.addListed
	cfg.Engine.Note = func(string, string) {}
	cfg.Engine.OverCap = func(job frontier.Job) (bool, error) {
		_, err := q.codec.decode(job) // frees its Ctx
		return false, err
	}
	cfg.Engine.Discard, cfg.Engine.LimitsDepth = q.discard, q.limitsDepth
	q.engine, err = engine.New(h.Crawl, cfg.Engine)
	return q, err
}

// Name lets an attached collector take the jobs that are added under name.
func (q *Queue) Name(name string, c *colly.Collector) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if known := q.collectors[name]; known != nil && known != c {
		return fmt.Errorf("extensions: the queue has another collector named %q", name)
	}
	q.collectors[name] = c
	return nil
}

// collector may return nil. Until Run is called, the crawl's first collector has the name "".
func (q *Queue) collector(name string) *colly.Collector {
	q.mu.Lock()
	defer q.mu.Unlock()
	if c := q.collectors[name]; c != nil || name != "" {
		return c
	}
	if first := q.hook.first.Load(); first != nil {
		return first.Value()
	}
	return nil
}

// NameOf returns the name of the collector that r belongs to, or "".
func (q *Queue) NameOf(r *colly.Request) string {
	owner := *field[*colly.Collector](r, "collector")
	q.mu.Lock()
	defer q.mu.Unlock()
	for name, c := range q.collectors {
		if owner != nil && c.ID == owner.ID { // a stand-in has its original's ID
			return name
		}
	}
	return ""
}

// AddRequest queues r for the named collector, as Colly's queue would store it.
func (q *Queue) AddRequest(name string, r *colly.Request) error {
	if r == nil || r.URL == nil {
		return errors.New("extensions: the request has no URL")
	}
	req, err := copyRequest(name, r)
	if err != nil {
		return err
	}
	if _, err := q.add(req, frontier.Bulk); err != nil {
		return err
	}
	if q.sitemaps && name == "" && urls.IsWeb(req.url) {
		q.engine.List(req.url)
	}
	return nil
}

// Follow queues a link on parent's page for the named collector, as parent.Visit would request it.
func (q *Queue) Follow(name string, parent *colly.Request, link string) error {
	u, err := url.Parse(parent.AbsoluteURL(link))
	if err != nil || !urls.IsWeb(u) && u.Scheme != parent.URL.Scheme {
		return nil //nolint:nilerr // Like "#top" and "mailto:", what is no URL leads to no page.
	}
	u.Fragment, u.RawFragment = "", ""
	return q.addLink(parent, request{Collector: name, url: u, depth: parent.Depth + 1, ctx: valuesOf(parent.Ctx)})
}

// add reports whether the request belongs to the crawl, as a duplicate does.
func (q *Queue) add(req request, lane string) (belongs bool, err error) {
	job := frontier.Job{Key: req.key(req.url), Host: cmp.Or(urls.Host(req.url), req.url.Scheme), Lane: lane, Depth: req.depth}
	c := q.collector(req.Collector)
	// Start URLs are left to the collector that Run is given, which may be another.
	if reason := refusalBy(c, req); reason != "" && (lane == frontier.Discovered || req.listed) {
		job.URL = safetext.URL(req.url)
		q.engine.Drop(job, reason)
		return false, nil
	}
	repeat := c != nil && c.AllowURLRevisit && !req.listed
	if err := q.codec.check(req); err != nil || !repeat && q.engine.Seen(job.Key) {
		return err == nil, err
	}
	job.URL = req.url.String()
	if job.Data, err = q.codec.encode(req); err != nil {
		return false, err
	}
	reason, err := q.engine.Add(job, repeat)
	if reason != "" && err == nil {
		_, err = q.codec.decode(job) // frees its Ctx
	}
	return reason == "" || reason == fetch.ReasonDuplicate, err
}

// refusalBy returns why c would not visit req, or "". Colly asks only when a request
// is made, by when the queue would have filled up with other sites' URLs.
func refusalBy(c *colly.Collector, req request) string {
	if c == nil {
		return ""
	}
	address, host := req.url.String(), req.url.Hostname()
	matches := func(filter *regexp.Regexp) bool { return filter.MatchString(address) }
	switch {
	case slices.ContainsFunc(c.DisallowedURLFilters, matches), len(c.URLFilters) > 0 && !slices.ContainsFunc(c.URLFilters, matches),
		slices.Contains(c.DisallowedDomains, host), len(c.AllowedDomains) > 0 && !slices.Contains(c.AllowedDomains, host):
		return progress.OutOfScope
	case c.MaxDepth > 0 && req.depth > c.MaxDepth:
		return fetch.ReasonMaxDepth
	}
	return ""
}

func (q *Queue) listing(origin *url.URL) (fetch.Chain, *fetch.Listing, error) {
	c := q.collector("")
	chain, err := q.hook.ChainFor(c)
	return chain, &fetch.Listing{Site: SiteRequest(c, origin, nil)}, err
}

func (q *Queue) addListed(origin, entry *url.URL, _ string) bool {
	req := request{url: entry, depth: 1, listed: true}
	if host := urls.Host(entry); progress.Scope(host) != progress.Scope(urls.Host(origin)) {
		q.engine.Drop(frontier.Job{Key: req.key(entry), Host: host, URL: entry.String()}, progress.OutOfScope)
		return false
	}
	belongs, _ := q.add(req, frontier.Bulk) // an error stops the queue
	return belongs
}

// Size returns how many jobs wait.
func (q *Queue) Size() int { return q.engine.Size() }

// Run runs the queue with an attached collector, until it is empty or stopped or c's context ends.
func (q *Queue) Run(c *colly.Collector) error {
	q.mu.Lock()
	if q.running {
		q.mu.Unlock()
		return errors.New("extensions: the queue is running already; to add a second collector, use For")
	}
	q.running, q.stopped, q.collectors[""] = true, false, c
	q.mu.Unlock()
	for ctx := Context(c); ; {
		err := q.engine.Run(ctx)
		q.mu.Lock()
		collectors := slices.Collect(maps.Values(q.collectors))
		q.mu.Unlock()
		for _, c := range collectors {
			c.Wait() // what Async callbacks visited on their own may add more
		}
		err = cmp.Or(err, q.engine.Sync(), ctx.Err())
		q.mu.Lock()
		q.running = err == nil && !q.stopped && q.Size() > 0
		running := q.running
		q.mu.Unlock()
		if !running {
			return err
		}
	}
}

// Stop makes Run start nothing more.
func (q *Queue) Stop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running {
		q.stopped = true
		q.engine.Stop()
	}
}
