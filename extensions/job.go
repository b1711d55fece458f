package extensions

import (
	"context"
	"errors"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/collyhook"
	"github.com/collycrawl/collycrawl/internal/fetch"
)

// Job attaches c as one of many scrapes, such as those that a service runs for its
// callers, and returns a handle for that scrape alone.
//
// What concerns a site is shared with the crawl and its other jobs: pace, holds, robots.txt and
// health. Jobs take a host's turns in rotation. The rest is the job's own: options, counters,
// progress lines, and the failures of its proxy or certificates. A job needs no closing, and
// the crawl keeps nothing of it.
//
// A job starts with the crawl's options, but for WithProgress, and adds opts to them. It may go
// slower than the crawl, and never faster. An option that concerns all jobs is an error.
//
// c must not be attached yet. It may be a plain clone, which from then on has a client
// of its own, but still shares cookies and the visited set with its original.
func (cr *Crawl) Job(c *colly.Collector, opts ...Option) (*Crawl, error) {
	if cr.isJob() {
		return nil, errors.New("extensions: a job cannot have jobs; call Job on its crawl")
	}
	job := &Crawl{hook: cr.hook.Job(), outlivesQueues: true}
	job.hook.Handle = job
	inherited := *cr.settings.Load()
	inherited.progress, inherited.showsProgress = nil, false
	inherited.Bandwidth, inherited.HostBandwidths = nil, nil // the crawl's hold whatever a job has
	inherited.Budget = fetch.Budget{}                        // the crawl's ends its jobs too
	job.settings.Store(&inherited)
	if err := job.configure(c, 0, opts); err != nil {
		return nil, err
	}
	if err := job.Attach(c); err != nil {
		return nil, err
	}
	return job, nil
}

func (cr *Crawl) isJob() bool { return cr.hook.Root() != cr.hook.Crawl }

// checkJob refuses the options that would let a job decide for others, or go faster than they do.
func (cr *Crawl) checkJob(next *settings) error {
	if cr.isJob() && next.IgnoreRobots && !cr.hook.Root().Settings().IgnoreRobots {
		return errors.New("extensions: a job cannot have WithIgnoreRobots, since all jobs share robots.txt and its Crawl-delay; use WithRobotsExempt")
	}
	return cr.hook.Limiter.Check(next.limits...)
}

// claim makes sure that c, which belongs to owner or to nobody, may be attached to cr.
func (cr *Crawl) claim(c *colly.Collector, owner *collyhook.Hook) error {
	if owner != nil && owner != cr.hook && (!cr.isJob() || owner.Root() != cr.hook.Root()) {
		return ErrOtherCrawl
	}
	if !cr.isJob() {
		return nil
	}
	if err := cr.hook.CanAdopt(c, owner); err != nil {
		return err
	}
	cr.hook.Adopt(c, owner)
	return nil
}

// Shutdown stops the crawl and all its jobs for good, or one job if it is called on that.
// Requests that wait for their turn or for a retry fail at once with [ErrInterrupted], and so do
// all later ones. A [Queue] keeps what is left, and its Run returns that error.
//
// Requests in flight finish, and reach their callbacks as usual. Shutdown returns when their bodies
// have been read, or with ctx's error if that ends first. To wait for the callbacks too, wait for
// Visit, Wait or Run to return.
func (cr *Crawl) Shutdown(ctx context.Context) error { return cr.hook.Shutdown(ctx) }
