package crawler

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/logonce"
	"github.com/collycrawl/collycrawl/internal/crawler/pagestore"
	"github.com/collycrawl/collycrawl/internal/frontier"
	"github.com/collycrawl/collycrawl/internal/pacereport"
	"github.com/collycrawl/collycrawl/internal/state"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// A request that would wait longer than this for its turn goes back to the frontier.
const patience = 100 * time.Millisecond

// Crawler is one crawl: New, then Name for each of the user's URLs, then Run, then Close.
type Crawler struct {
	cfg      Config
	fetcher  *fetcher
	scope    scope
	frontier *frontier.Frontier[work]
	tracker  *progress.Tracker
	records  *recordWriter
	pages    *pagestore.Store
	state    *state.Store
	once     *logonce.Log

	// seen holds every URL that was queued or redirected to, and fetched those that gave a page.
	seen, fetched, dropped *urlSet
	lastID                 atomic.Uint64
	// toList holds the origins whose sitemaps are yet to be read, and listed the others.
	toList []string
	listed map[string]bool

	savingPace sync.Mutex

	failure struct {
		sync.Mutex
		err  error
		stop context.CancelFunc
	}
}

// work is the state of a job between its turns.
type work struct {
	trail
	// listing is set for the job that reads an origin's sitemaps.
	listing               *listing
	throttles, transients int
	// tookTarget is set once the job has marked the end of its redirects as seen.
	tookTarget bool
}

type job = frontier.Job[work]

// New prepares a crawl, and takes up the one in cfg.StateDir if there is one.
func New(cfg Config) (*Crawler, error) {
	c := &Crawler{
		cfg: cfg, records: newRecordWriter(cfg.Records), once: logonce.New(),
		seen: newURLSet(), fetched: newURLSet(), dropped: newURLSet(), listed: map[string]bool{},
	}
	c.scope = scope{cfg: &c.cfg, named: map[string]bool{}}
	var err error
	if c.fetcher, err = newFetcher(&c.cfg); err != nil {
		return nil, err
	}
	limiter := c.fetcher.crawl.Limiter()
	c.frontier = frontier.New[work](frontier.Config{
		Workers: workers, Parallel: cfg.Parallel, Cap: cfg.MaxPages, Pace: limiter.Status, OverCap: c.overCap,
	})
	c.tracker = pacereport.NewTracker(limiter, progress.Config{
		Output: cfg.Progress, Cap: cfg.MaxPages,
		Totals: func() progress.Totals { return progress.Totals{Waited: c.frontier.Waited()} },
	})
	// The state comes first: its lock keeps a second process away from the pages too.
	if cfg.StateDir != "" {
		err = c.resume()
	}
	if err == nil && cfg.OutDir != "" {
		c.pages, err = pagestore.Open(cfg.OutDir)
	}
	if err != nil {
		c.tracker.SetOutput(nil)
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// Run crawls until no URL is left, ctx ends, or the output or state cannot be
// written. Only the last is an error.
func (c *Crawler) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c.failure.Lock()
	c.failure.stop = stop
	c.failure.Unlock()

	c.fail(c.fetcher.trust(c.scope.namedHosts()))
	c.fail(c.state.Sync())
	c.startListings()

	requests := limits.WithPatience(ctx, patience)
	c.frontier.Run(ctx, func(j *job) frontier.Next {
		if j.Work.listing != nil {
			return c.listSitemap(requests, j)
		}
		return c.crawlPage(requests, j)
	})
	return c.err()
}

// Stats returns the counts so far, with those of earlier runs on the same state.
func (c *Crawler) Stats() progress.Stats { return c.tracker.Stats() }

// Close writes the last progress lines and saves the state.
func (c *Crawler) Close() error {
	err := c.state.Close()
	if c.pages != nil {
		err = cmp.Or(err, c.pages.Close())
	}
	if progressErr := c.tracker.Close(); progressErr != nil {
		err = cmp.Or(err, fmt.Errorf("cannot write the progress: %w", progressErr))
	}
	return err
}

// fail stops the crawl if err is not nil, and reports whether it is.
func (c *Crawler) fail(err error) bool {
	if err == nil {
		return false
	}
	c.failure.Lock()
	defer c.failure.Unlock()
	c.failure.err = cmp.Or(c.failure.err, err)
	if c.failure.stop != nil {
		c.failure.stop()
	}
	return true
}

func (c *Crawler) err() error {
	c.failure.Lock()
	defer c.failure.Unlock()
	return c.failure.err
}
