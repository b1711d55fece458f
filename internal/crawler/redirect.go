package crawler

import (
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/internal/frontier"
	"github.com/collycrawl/collycrawl/progress"
)

// redirect sends a job on to the front of its target's line. A URL that the user
// named is followed anywhere; one that was found must stay in scope.
func (c *Crawler) redirect(j *job, got *response) frontier.Next {
	w := &j.Work
	if err := w.follow(got); err != nil {
		return c.end(j, Record{Outcome: progress.Failed, Reason: reasonRedirect, Status: got.status, Error: err.Error()})
	}
	host := urls.Host(w.at)
	reason := c.scope.filters(w.at.String(), j.Start)
	switch {
	case c.scope.contains(host):
	case j.Named:
		c.once.Event(&c.cfg.Log, "redirect", j.Host, "").Str("url", safetext.URL(w.at)).
			Msg("redirects to a host outside the crawl; name that host to follow its links")
	default:
		reason = progress.OutOfScope
	}
	if reason != "" {
		return c.end(j, Record{Outcome: progress.Skipped, Reason: reason, Status: got.status})
	}
	if c.targetIsTaken(j) {
		return c.endAsDuplicate(j)
	}
	return frontier.Next{Host: host}
}

// mayRepeat reports whether another job's page can stand for this one. Under a
// depth limit none can for a start URL, whose links go further.
func (c *Crawler) mayRepeat(j *job) bool { return !j.Start || c.cfg.MaxDepth <= 0 }

// targetIsTaken reports whether the page that a job has reached was fetched already.
// A URL that is only queued does not count: the cap may drop it, or it may redirect back.
func (c *Crawler) targetIsTaken(j *job) bool {
	return c.mayRepeat(j) && c.fetched.has(j.Work.at.String())
}

// takeTarget notes where a job's redirects ended, and reports false if another job
// has fetched that page meanwhile. A mere stop on the way is never noted, since
// many trails may pass there.
func (c *Crawler) takeTarget(j *job, isPage bool) bool {
	w, address := &j.Work, j.Work.at.String()
	if isPage && !c.fetched.add(address) && c.mayRepeat(j) {
		return false
	}
	if w.tookTarget = len(w.passed) > 0; w.tookTarget {
		c.seen.add(address)
	}
	return true
}

func (c *Crawler) endAsDuplicate(j *job) frontier.Next {
	return c.end(j, Record{Outcome: progress.Skipped, Reason: extensions.ReasonDuplicate, Status: j.Work.redirectStatus})
}
