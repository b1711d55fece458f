package crawler

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/pagestore"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	engine "github.com/collycrawl/collycrawl/internal/queue"
	"github.com/collycrawl/collycrawl/internal/queue/keyset"
	"github.com/collycrawl/collycrawl/internal/queue/statedb"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/progress"
)

// Crawler is one crawl: New, then AddSeed for each of the user's URLs, then Run, then Close.
type Crawler struct {
	cfg     Config
	fetcher *fetcher
	scope   scope
	queue   *engine.Queue[*redirect.Chain]
	records *recordWriter
	pages   *pagestore.Store
	state   *statedb.Store
	// asked is set once a URL has had its turn in this run.
	ended, asked atomic.Bool

	round      round
	refreshing bool
	lastmods   lastmods
	// listed holds the sitemaps that were requested, and the other origins that they list.
	listed keyset.Set[frontier.Key]

	// converting holds a token for each page that is being converted.
	converting chan struct{}
	counts     counts
	ends       ends
}

type task = engine.Task[*redirect.Chain]

// New prepares a crawl, and takes up the one in cfg.StateDir if there is one.
func New(cfg Config) (*Crawler, error) {
	c := &Crawler{cfg: cfg, records: newRecordWriter(cfg.Records), converting: make(chan struct{}, maxConversions)}
	c.scope = scope{cfg: &c.cfg, named: map[string]bool{}}
	c.fetcher = newFetcher(&c.cfg)
	c.fetcher.Tracker.SetOutput(cfg.Progress)
	if err := c.open(); err != nil {
		c.fetcher.Tracker.SetOutput(nil)
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Crawler) open() (err error) {
	queue := engine.Config[*redirect.Chain]{
		MaxPages: c.cfg.MaxPages, Page: c.crawlPage, OverCap: c.overCap, Listing: c.listing, Listed: c.addListed,
		SkipTraps: c.cfg.SkipTraps, LimitsDepth: func() bool { return c.cfg.MaxDepth >= 0 }, Discard: func(frontier.Job) {},
		Restored: c.restore, Note: c.restoreNote,
	}
	if c.cfg.Shared != nil {
		queue.Store = c.cfg.Shared
	}
	// The state comes first: its lock keeps a second process away from the pages too.
	if c.cfg.StateDir != "" {
		if c.state, err = statedb.Open(c.cfg.StateDir); err != nil {
			return err
		}
		if err := c.beginRound(); err != nil {
			return err
		}
		if err := loadNote(c, topicCounts, noteTotals, "the counts", &c.counts.earlier); err != nil {
			return err
		}
		queue.Store = c.state
	}
	if c.queue, err = engine.New(c.fetcher.Crawl, queue); err != nil {
		return err
	}
	if c.cfg.OutDir != "" {
		c.pages, err = pagestore.Open(c.cfg.OutDir)
	}
	return err
}

// Run crawls until no URL is left, ctx ends, or the output or state cannot be
// written. Only the last is an error.
func (c *Crawler) Run(ctx context.Context) error {
	defer c.ended.Store(true)
	defer c.saveCounts(0)
	if err := c.fetcher.connect(c.scope.named); err != nil {
		return err
	}
	if err := c.queue.Run(ctx); err != nil || ctx.Err() != nil {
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
func (c *Crawler) Stats() progress.Stats { return c.fetcher.Tracker.Stats() }

// Close writes the last progress lines and saves the state.
func (c *Crawler) Close() (err error) {
	if c.state != nil {
		err = c.state.Close()
	}
	if c.pages != nil {
		err = cmp.Or(err, c.pages.Close())
	}
	if progressErr := c.fetcher.Tracker.Close(); progressErr != nil {
		err = cmp.Or(err, fmt.Errorf("cannot write the progress: %w", progressErr))
	}
	return err
}
