package crawler

import (
	"net/url"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/internal/polite"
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
	if !c.cfg.NoSitemaps && c.cfg.MaxDepth != 0 && (!c.cfg.HTTPSOnly || u.Scheme == "https") {
		c.queue.List(u)
	}
	_, _ = c.queue.Add(job, false)
}

// Offer adds a URL to the running crawl, and returns "" or the reason why it did not.
func (c *Crawler) Offer(u *url.URL, bulk bool) (reason string) {
	bare := *u
	bare.User = nil
	job := newJob(bare.String(), urls.Host(u), frontier.Discovered, 0)
	if bulk {
		job.Lane = frontier.Bulk
	}
	switch {
	case c.ended.Load():
		return reasonEnded
	case c.scope.contains(job.Host) && c.queue.Full(job.Host) && !c.queue.Seen(job.Key):
		c.queue.Drop(job, polite.ReasonMaxPages)
		return polite.ReasonMaxPages
	}
	return c.addFound(job)
}

// Sync returns when all URLs that were accepted are safe in the state, if there is one.
func (c *Crawler) Sync() error { return c.queue.Sync() }

func newJob(address, host, lane string, depth int) frontier.Job {
	return frontier.Job{Key: frontier.KeyOf(address), URL: address, Host: host, Lane: lane, Depth: depth}
}

// addFound queues a URL that was found, and returns "" or the reason why it did not.
func (c *Crawler) addFound(job frontier.Job) (reason string) {
	if c.queue.Seen(job.Key) {
		return polite.ReasonDuplicate
	}
	reason = c.scope.refuses(job.Host, job.URL)
	if reason == "" && c.cfg.MaxDepth >= 0 && job.Depth > c.cfg.MaxDepth {
		reason = polite.ReasonMaxDepth
	}
	if reason != "" {
		c.queue.Drop(job, reason)
		return reason
	}
	reason, _ = c.queue.Add(job, false)
	return reason
}

func (c *Crawler) listing(origin *url.URL) (polite.Chain, *polite.Listing, error) {
	return c.fetcher.chain, &polite.Listing{Site: c.fetcher.request(origin), Header: c.fetcher.header}, nil
}

func (c *Crawler) addListed(_, entry *url.URL) bool {
	reason := c.addFound(newJob(entry.String(), urls.Host(entry), frontier.Bulk, 1))
	return reason == "" || reason == polite.ReasonDuplicate
}

// overCap gives a named URL that --max-pages leaves out its record.
func (c *Crawler) overCap(job frontier.Job) (skipped bool, err error) {
	if job.Named {
		err = c.records.write(&Record{URL: job.URL, Outcome: progress.Skipped, Reason: polite.ReasonMaxPages})
	}
	return job.Named, err
}
