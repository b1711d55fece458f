package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/gocolly/colly/v2"
	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/pagestore"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/statedb"
	"github.com/collycrawl/collycrawl/internal/text/logonce"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// Crawler is one crawl: New, then AddSeed for each of the user's URLs, then Run, then Close.
type Crawler struct {
	cfg       Config
	collector *collector
	once      *logonce.Log
	scope     scope
	queue     *extensions.Queue
	store     frontier.Store // the state, the shared crawl, or nil
	records   *recordWriter
	pages     *pagestore.Store
	state     *statedb.Store
	// asked is set once a URL has had its turn in this run.
	ended, asked atomic.Bool

	round      round
	refreshing bool
	lastmods   lastmods
	// listed holds the URLs of the sitemaps that were requested, and the other origins that they list.
	listed sync.Map

	// converting holds a token for each page that is being converted.
	converting chan struct{}
	counts     counts
	ends       ends
}

// New prepares a crawl, and takes up the one in cfg.StateDir if there is one.
func New(cfg Config) (_ *Crawler, err error) {
	c := &Crawler{cfg: cfg, store: cfg.Shared, once: logonce.New(), records: newRecordWriter(cfg.Records), converting: make(chan struct{}, maxConversions)}
	c.scope = scope{cfg: &c.cfg, named: map[string]bool{}}
	opts := []extensions.Option{extensions.WithProgress(cfg.Progress)}
	if cfg.StateDir != "" {
		opts = append(opts, extensions.WithRevalidationStore(savedCopies{c}))
	}
	if c.collector, err = newCollector(&c.cfg, opts...); err != nil {
		return nil, err
	}
	c.collector.OnRequest(c.onRequest)
	c.collector.SetRedirectHandler(c.onRedirect)
	c.collector.OnResponseHeaders(c.onHeaders)
	c.collector.OnResponse(c.onBody)
	c.collector.OnError(func(r *colly.Response, _ error) { c.onBody(r) }) // Colly takes 203 to 299 for errors
	if err := c.open(); err != nil {
		_ = c.closeFiles()
		return nil, err
	}
	return c, nil
}

func (c *Crawler) open() (err error) {
	opts := []extensions.QueueOption{
		extensions.WithQueueMaxPages(c.cfg.MaxPages), extensions.WithQueueMaxDepth(c.cfg.MaxDepth),
		extensions.WithQueueFilter(c.refuses), extensions.WithQueueCanonical(c.canonical), extensions.WithQueueSitemapHeader(c.sitemapHeader),
		extensions.OnQueueEnd(c.onEnd), extensions.OnQueueResult(c.restore), extensions.OnQueueNote(c.restoreNote),
	}
	if c.cfg.SkipTraps {
		opts = append(opts, extensions.WithQueueSkipTraps())
	}
	// The state comes first: its lock keeps a second process away from the pages too.
	if c.cfg.StateDir != "" {
		if c.state, err = statedb.Open(c.cfg.StateDir); err != nil {
			return err
		}
		if err := cmp.Or(c.beginRound(), loadNote(c, topicCounts, noteTotals, "the counts", &c.counts.earlier)); err != nil {
			return err
		}
		c.store, opts = c.state, append(opts, extensions.OnQueueLastmod(func(page *url.URL, lastmod string) { c.lastmods.put(c.pageKey(page), lastmod) }))
	}
	if c.queue, err = c.collector.crawl.Queue(append(opts, extensions.WithQueueStore(c.store))...); err != nil {
		return err
	}
	if c.cfg.OutDir != "" {
		c.pages, err = pagestore.Open(c.cfg.OutDir)
	}
	return err
}

// warn starts a log event that is a warning the first time for a host and reason, and detail after that.
func (c *Crawler) warn(event string, about *url.URL, reason string) *zerolog.Event {
	return c.once.Event(&c.cfg.Log, event, urls.Host(about), reason).Str("url", safetext.URL(about))
}

// Run crawls until no URL is left, ctx ends, or the output or state cannot be
// written. Only the last is an error.
func (c *Crawler) Run(ctx context.Context) error {
	defer c.ended.Store(true)
	defer c.saveCounts(0)
	c.collector.Context = ctx
	if err := c.collector.guard(c.scope.named); err != nil {
		return err
	}
	if err := c.queue.Run(c.collector.Collector); errors.Is(err, ctx.Err()) && err != nil {
		return nil
	} else if err != nil {
		return err
	}
	if c.refreshing {
		return c.setStage("")
	}
	if c.state != nil && !c.asked.Load() {
		c.cfg.Log.Info().Str("event", "finished").Msg("the saved crawl is finished, so nothing was fetched; --refresh reads it again")
	}
	return nil
}

// Stats returns the counts so far, with those of earlier runs on the same state.
func (c *Crawler) Stats() progress.Stats { return c.collector.crawl.Stats() }

// Close writes the last progress lines and saves the state.
func (c *Crawler) Close() error {
	err := c.closeFiles()
	if progressErr := c.collector.crawl.Close(); progressErr != nil {
		err = cmp.Or(err, fmt.Errorf("cannot write the progress: %w", progressErr))
	}
	return err
}

func (c *Crawler) closeFiles() (err error) {
	if c.state != nil {
		err = c.state.Close()
	}
	if c.pages != nil {
		err = cmp.Or(err, c.pages.Close())
	}
	return err
}
