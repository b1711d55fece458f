package crawler

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/sitemap"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/internal/frontier"
	"github.com/collycrawl/collycrawl/internal/state"
	"github.com/collycrawl/collycrawl/limits"
)

const maxDrained = 64 << 10

// listing is the reading of one origin's sitemaps, a file a turn.
type listing struct {
	origin string
	walk   *sitemap.Walk
	// entries holds the different URLs of the crawl that the sitemaps have listed.
	entries *urlSet
	// partial is set if a later run might find more.
	partial bool
}

func (c *Crawler) planListing(u *url.URL) {
	origin := urls.Origin(u)
	if c.cfg.NoSitemaps || c.cfg.MaxDepth == 0 || c.listed[origin] || c.cfg.HTTPSOnly && u.Scheme != "https" {
		return
	}
	c.listed[origin], c.toList = true, append(c.toList, origin)
}

func (c *Crawler) startListings() {
	for _, origin := range c.toList {
		if site, err := url.Parse(origin + "/"); err == nil {
			c.frontier.AddWork(urls.Host(site), work{listing: &listing{origin: origin}})
		}
	}
	c.toList, c.listed = nil, nil
}

// listSitemap gives a listing one turn.
func (c *Crawler) listSitemap(ctx context.Context, j *job) frontier.Next {
	w, l := &j.Work, j.Work.listing
	client, err := c.fetcher.crawl.Client(c.fetcher.collector)
	if c.fail(err) {
		return frontier.Next{}
	}
	if l.walk == nil {
		c.tracker.BeginListing(j.Host)
		l.entries = newURLSet()
		site, _ := url.Parse(l.origin + "/") // startListings has parsed it
		l.walk = sitemap.NewWalk(site, c.fetcher.checkRobots(ctx, site).Sitemaps)
		return c.nextSitemap(j)
	}

	host, doer := urls.Host(l.walk.Next()), &sitemapClient{fetcher: c.fetcher, client: client}
	err = l.walk.Step(ctx, doer, func(u *url.URL) {
		if reason := c.admit(u, 1, true); reason == "" || reason == extensions.ReasonDuplicate {
			l.entries.add(u.String())
		}
	})
	if paced, ok := errors.AsType[*limits.Error](err); ok && paced.StatusCode == http.StatusServiceUnavailable && w.throttles > 0 {
		// A sitemap that is down must not cost the pages every hold and halving of its retries.
		w.throttles = max(w.throttles, c.cfg.Retries)
	}
	if next, again := c.tryAgain(ctx, w, host, doer.status, err); again {
		l.walk.Again()
		return next
	}
	w.throttles, w.transients = 0, 0
	if err != nil && !errors.Is(err, sitemap.ErrMissing) {
		l.partial = l.partial || extensions.Retryable(err) || doer.status >= 500
		if _, said := errors.AsType[*extensions.RobotsError](err); !said {
			c.cfg.Log.Warn().Str("event", "sitemap").Str("host", j.Host).Msg(safetext.Clean(err.Error(), 500))
		}
	}
	if l.walk.Found() {
		c.tracker.Expect(j.Host, 0) // every entry is queued, which is what makes the total
	}
	return c.nextSitemap(j)
}

// nextSitemap moves a listing on to its next file, or ends it.
func (c *Crawler) nextSitemap(j *job) frontier.Next {
	l := j.Work.listing
	entries := l.entries.len()
	// Twice the cap leaves room for entries that robots.txt refuses.
	enough := c.cfg.MaxPages > 0 && entries/2 >= c.cfg.MaxPages || entries >= sitemap.MaxURLs
	next := l.walk.Next()
	if next != nil && !enough {
		return frontier.Next{Host: urls.Host(next)}
	}
	if l.walk.Found() {
		c.cfg.Log.Info().Str("event", "sitemap").Str("host", j.Host).Int("total", entries).Msg("read the sitemaps")
	}
	if next != nil {
		c.cfg.Log.Info().Str("event", "limit").Str("host", j.Host).
			Msg("the sitemaps so far list more pages than can be requested; the rest are not read")
	} else if !l.partial && c.err() == nil {
		c.state.PutListing(state.Listing{Origin: l.origin, Found: l.walk.Found()})
	}
	c.fail(c.state.Sync())
	c.tracker.EndListing(j.Host)
	return frontier.Next{}
}

// sitemapClient adds the crawl's headers, and notes the status.
type sitemapClient struct {
	fetcher *fetcher
	client  *http.Client
	status  int
}

func (s *sitemapClient) Do(req *http.Request) (*http.Response, error) {
	req.Header = s.fetcher.header(req.URL, false)
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, err
	}
	if s.status = resp.StatusCode; s.status/100 != 2 {
		_, _ = io.CopyN(io.Discard, resp.Body, maxDrained) // keeps the connection for the pages
	}
	return resp, nil
}
