package crawler

import (
	"fmt"
	"net/url"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/internal/frontier"
	"github.com/collycrawl/collycrawl/progress"
)

// Name adds a URL that the user gave, as an argument if start is set and else in
// a list. Its host joins the crawl's scope. It must be called before Run.
func (c *Crawler) Name(u *url.URL, start bool) {
	u = c.fetcher.name(u)
	host, item := urls.Host(u), frontier.Item{URL: u.String(), Bulk: true, Named: true, Start: start}
	c.scope.name(host)
	c.planListing(u)
	if c.seen.add(item.URL) {
		c.enqueue(host, item)
	}
}

// Offer adds a URL to the running crawl, and returns "" or the reason why it did not.
func (c *Crawler) Offer(u *url.URL, bulk bool) (reason string) {
	bare := *u
	bare.User = nil
	if host := urls.Host(u); c.scope.contains(host) && c.frontier.Full(host) && !c.seen.has(bare.String()) {
		c.drop(&bare, reasonMaxPages)
		return reasonMaxPages
	}
	return c.admit(&bare, 0, bulk)
}

// Sync returns when all URLs that were accepted are safe in the state, if there is one.
func (c *Crawler) Sync() error {
	err := c.state.Sync()
	c.fail(err)
	return err
}

// admit queues a URL that was found, and returns "" or the reason why it did not.
func (c *Crawler) admit(u *url.URL, depth int, bulk bool) (reason string) {
	address := u.String()
	if c.seen.has(address) {
		return extensions.ReasonDuplicate
	}
	reason = c.scope.refuses(u, address)
	if reason == "" && c.cfg.MaxDepth >= 0 && depth > c.cfg.MaxDepth {
		reason = reasonMaxDepth
	}
	switch {
	case reason != "":
		c.drop(u, reason)
		return reason
	case !c.seen.add(address):
		return extensions.ReasonDuplicate
	case !c.enqueue(urls.Host(u), frontier.Item{URL: address, Depth: depth, Bulk: bulk}):
		return reasonEnded
	}
	return ""
}

// enqueue reports false if the crawl has ended. The state keeps the URL even
// then, because a page that ends during an interrupt must not lose its links.
func (c *Crawler) enqueue(host string, item frontier.Item) bool {
	item.ID = c.lastID.Add(1)
	c.state.PutURL(savedURL(item))
	c.fail(c.state.Relieve())
	return c.queue(host, item)
}

func (c *Crawler) queue(host string, item frontier.Item) bool {
	return c.frontier.Add(host, item, func() { c.tracker.Queue(host) })
}

// drop counts a URL that is never queued, once.
func (c *Crawler) drop(u *url.URL, reason string) {
	if !c.dropped.add(u.String()) {
		return
	}
	c.tracker.Drop(reason, 1)
	c.once.Note(&c.cfg.Log, "drop", urls.Host(u), reason).Str("url", safetext.URL(u)).Msg("leaving out URLs")
}

// overCap accounts for a queued URL that --max-pages leaves out. It stays pending
// in the state, for a run with a higher cap.
func (c *Crawler) overCap(host string, item frontier.Item) {
	c.once.Event(&c.cfg.Log, "limit", progress.Scope(host), reasonMaxPages).
		Msg(fmt.Sprintf("reached the cap of %d pages and left the rest out; --max-pages 0 lifts it", c.cfg.MaxPages))
	if item.Named {
		c.fail(c.records.write(&Record{URL: item.URL, Outcome: progress.Skipped, Reason: reasonMaxPages}))
		c.tracker.Finish(host, progress.Skipped, reasonMaxPages)
		return
	}
	c.tracker.Unqueue(host, 1)
	c.tracker.Drop(reasonMaxPages, 1)
}
