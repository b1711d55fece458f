package crawler

import (
	"net/url"
	"strings"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urlid"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/fetch"
	engine "github.com/collycrawl/collycrawl/internal/queue"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// An error from the queue's store is left unchecked here: it stops the queue, and Run returns it.

// AddSeed adds a URL that the user gave, as an argument if start is set and else in
// a list. Its host joins the crawl's scope. It must be called before Run.
func (c *Crawler) AddSeed(u *url.URL, start bool) {
	u = c.fetcher.addOrigin(u)
	job := newJob(u.String(), urls.Host(u), frontier.Bulk, 0)
	job.Named, job.Start = true, start
	if c.scope.name(job.Host) {
		_ = c.queue.PutNote(topicSeeds, job.Host)
	}
	if c.cfg.NoParent {
		c.scope.folders.name(job.URL)
	}
	if c.readsSitemapsOf(u) {
		c.queue.List(u)
	}
	_, _ = c.queue.Add(job, false)
}

// Offer adds a URL to the running crawl, and returns "" or the reason why it did not.
func (c *Crawler) Offer(u *url.URL, bulk bool) (reason string) {
	bare := *u
	bare.User = nil
	job := c.foundJob(bare.String(), urls.Host(u), frontier.Discovered, 0)
	if bulk {
		job.Lane = frontier.Bulk
	}
	switch {
	case c.ended.Load():
		return reasonEnded
	case c.scope.contains(job.Host) && c.queue.Full(job.Host) && !c.queue.Seen(job.Key):
		c.drop(job, fetch.ReasonMaxPages)
		return fetch.ReasonMaxPages
	}
	return c.addFound(job, false)
}

// Sync returns when all URLs that were accepted are safe in the state, if there is one.
func (c *Crawler) Sync() error { return c.queue.Sync() }

func newJob(address, host, lane string, depth int) frontier.Job {
	return frontier.Job{Key: frontier.KeyOf(address), URL: address, Host: host, Lane: lane, Depth: depth}
}

// foundJob is newJob for a URL that the user did not spell: its session and tracking ids are left out.
func (c *Crawler) foundJob(address, host, lane string, depth int) frontier.Job {
	return newJob(urlid.Strip(address, c.cfg.Params), host, lane, depth)
}

// pageKey is the same for all spellings of the page at u.
func (c *Crawler) pageKey(u *url.URL) frontier.Key {
	return frontier.KeyOf(urlid.Strip(u.String(), c.cfg.Params))
}

// addFound queues a URL that was found, and returns "" or the reason why it did not.
func (c *Crawler) addFound(job frontier.Job, noFollow bool) (reason string) {
	if c.queue.Seen(job.Key) {
		return fetch.ReasonDuplicate
	}
	switch reason = c.scope.refuses(job.Host, job.URL); {
	case reason != "":
	case c.cfg.MaxDepth >= 0 && job.Depth > c.cfg.MaxDepth:
		reason = fetch.ReasonMaxDepth
	case noFollow:
		reason = reasonNofollow
	case job.Lane == frontier.Discovered && job.Depth > 0 && isRunaway(job.URL):
		reason = engine.ReasonTrap
		c.fetcher.Warn("trap", job.Host, "repeats").Str("url", job.URL).Msg("the path repeats itself; links like it are not followed")
	}
	if reason != "" {
		c.drop(job, reason)
		return reason
	}
	reason, _ = c.queue.Add(job, false)
	return reason
}

func isRunaway(address string) bool {
	const fewestSlashes = 2 + 5 // after the scheme, and before one name five times
	beforeQuery, _, _ := strings.Cut(address, "?")
	return strings.Count(beforeQuery, "/") >= fewestSlashes && urlid.IsRunaway(strings.SplitN(beforeQuery, "/", 4)[3])
}

// overCap gives a named URL that --max-pages leaves out its record.
func (c *Crawler) overCap(job frontier.Job) (skipped bool, err error) {
	if job.Named {
		err = c.records.write(&Record{URL: job.URL, Outcome: progress.Skipped, Reason: fetch.ReasonMaxPages})
	}
	return job.Named, err
}
