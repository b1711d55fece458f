package crawler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gocolly/colly/v2"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/pagestore"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urlid"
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
	cfg       *Config
	collector *collector
	once      *logonce.Log
	scope     scope
	queue     *extensions.Queue
	store     frontier.Store // the state, the shared crawl, or nil
	state     *statedb.Store
	pages     *pagestore.Store
	// asked is set once a URL has had its turn in this run.
	ended, asked atomic.Bool
	// budget says which budget has ended Run with work left, if any.
	budget string

	refresh
	indexFiles indexFiles
	// loginForms says, by their keys, whether the pages that looked like login forms were.
	loginForms sync.Map
	lastmods   lastmods
	// listed holds the URLs of the sitemaps that were requested, and the other origins that they list.
	listed sync.Map
	// listedHosts holds, under NoParent, the hosts of the sitemaps' entries so far.
	listedHosts sync.Map

	converters converters
	shells     shells
	tally      tally
	gaps       gaps

	sessions urlid.Sessions
	// secrets holds, by host, those in its named URLs. It does not change once the crawl runs.
	secrets map[string][]string
}

// New prepares a crawl, and takes up the one in cfg.StateDir if there is one.
func New(cfg Config) (_ *Crawler, err error) {
	cfg.Records = zerolog.SyncWriter(cfg.Records)
	c := &Crawler{
		cfg: &cfg, store: cfg.Shared, once: logonce.New(), converters: converters{room: semaphore.NewWeighted(maxConvertingBytes)},
		scope:    newScope(&cfg),
		lastmods: lastmods{pages: map[frontier.Key]uint64{}}, tally: tally{failures: map[string]Failure{}},
		gaps: gaps{places: map[string][]string{}}, secrets: map[string][]string{},
	}
	c.sessions.OnLearn = c.onSessionID
	opts := []extensions.Option{extensions.WithProgress(cfg.Progress), extensions.WithMaxTime(cfg.MaxTime), extensions.WithMaxBytes(cfg.MaxBytes)}
	if cfg.StateDir != "" {
		opts = append(opts, extensions.WithRevalidationStore(savedCopies{c}))
	}
	if c.collector, err = newCollector(c.cfg, opts...); err != nil {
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
		extensions.WithQueueMaxPages(c.cfg.MaxPages), c.cfg.PageCaps(), extensions.WithQueueMaxDepth(c.cfg.queueDepth()), extensions.WithQueueBackPressure(),
		extensions.WithQueueFilter(c.refuses), extensions.WithQueueCanonical(c.canonical), extensions.WithQueueSitemapHeader(c.sitemapHeader),
		extensions.OnQueueEnd(c.endThenList), extensions.OnQueueResult(c.restore), extensions.OnQueueNote(c.restoreNote),
	}
	if c.cfg.DefaultCap {
		opts = append(opts, extensions.WithQueueNamedPastCap())
	}
	if c.cfg.SkipTraps {
		opts = append(opts, extensions.WithQueueSkipTraps())
	}
	// The state comes first: its lock keeps a second process away from the pages too.
	if c.cfg.StateDir != "" {
		if c.state, err = statedb.Open(c.cfg.StateDir); err != nil {
			return err
		}
		c.store, opts = c.state, append(opts, extensions.OnQueueLastmod(c.noteLastmod))
	}
	if c.cfg.OutDir != "" {
		if c.pages, err = pagestore.Open(c.cfg.OutDir); err != nil {
			return err
		}
	}
	if c.state != nil {
		if err := cmp.Or(c.openCorpus(), loadNote(c, topicCounts, noteTotals, "the counts", &c.tally.earlier)); err != nil {
			return err
		}
	}
	c.queue, err = c.collector.crawl.Queue(append(opts, extensions.WithQueueStore(c.store))...)
	return err
}

// warn starts a log event that is a warning the first time for a host and reason, and detail after that.
func (c *Crawler) warn(event string, about *url.URL, reason string) *zerolog.Event {
	return c.once.Event(&c.cfg.Log, event, urls.Host(about), reason).Str("url", safetext.URL(about))
}

// Run crawls until no URL is left, ctx ends, the budget is spent, or the output or state
// cannot be written. Only the last is an error.
func (c *Crawler) Run(ctx context.Context) error {
	defer c.ended.Store(true)
	defer c.saveCounts(0)
	c.collector.Context = ctx
	if c.scope.loggedIn && c.pages != nil {
		c.pages.KeepPrivate()
	}
	if err := c.collector.guard(c.scope.named); err != nil {
		return err
	}
	if err := c.runRound(); errors.Is(err, extensions.ErrBudgetSpent) {
		c.budget = err.Error()
	} else if err != nil && !errors.Is(err, ctx.Err()) {
		return err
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
		err = cmp.Or(c.state.Close(), c.closeStaged())
	}
	if c.pages != nil {
		err = cmp.Or(err, c.pages.Close())
	}
	return err
}

// The topics of the crawler's notes in its store.
const (
	// topicSeeds has a note for each host that the user named, and topicJoined for each that their redirects brought in.
	topicSeeds  = "seeds"
	topicJoined = "joined"
	// topicMoved has a note for each named URL whose redirects changed the folders: that URL, a space and the target.
	topicMoved = "moved"
	// topicSessions has a note for each parameter that has proved to be a session id, and topicGaps one for each noteGap.
	topicSessions, topicGaps = "sessions", "gaps"
	// The queue's notes on the URLs that it dropped and the sitemaps that it read, which a refresh starts without.
	topicDropped, topicListings = "dropped", "listings"

	// These topics have one note each.
	topicCounts, noteTotals = "counts", "totals"
	topicRefresh, noteRound = "refresh", "round"
)

// restore takes in a job that ended in an earlier run.
func (c *Crawler) restore(r frontier.Result) {
	c.tally.resumed = true
	c.tally.add(r)
}

// restoreNote takes in a note of an earlier run or, at any time, of another worker of a shared crawl.
func (c *Crawler) restoreNote(topic, name string, _ []byte) error {
	switch {
	case topic == topicSeeds && c.cfg.Shared != nil:
		// Whoever can write to Redis can name a host, so that opens no private address.
		c.scope.namedInFleet.Store(strings.Clone(name), true)
	case topic == topicSeeds:
		c.scope.named[strings.Clone(name)] = true
	case topic == topicJoined:
		c.scope.join(name)
	case topic == topicSessions:
		c.sessions.Restore(name)
	case topic == topicGaps:
		reason, place, _ := strings.Cut(strings.Clone(name), " ")
		c.gaps.add(reason, place)
	case topic == topicMoved:
		from, to, _ := strings.Cut(name, " ")
		c.scope.folders.move(from, to)
	}
	return nil
}

// note saves a name for restoreNote. It leaves an error to the store's next Sync.
func (c *Crawler) note(topic, name string) {
	if c.store != nil {
		_ = c.store.PutNote(topic, name, nil)
	}
}

// loadNote reads a note of the state, if it is there. An error says what the note is about.
func loadNote[T round | savedCounts](c *Crawler, topic, name, about string, into *T) error {
	note, err := c.state.Note(topic, name)
	if note != nil && json.Unmarshal(note, into) != nil {
		return fmt.Errorf("cannot use the state in %s: its note on %s is damaged", c.cfg.StateDir, about)
	}
	return err
}
