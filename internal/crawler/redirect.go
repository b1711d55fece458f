package crawler

import (
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/frontier"
	"github.com/collycrawl/collycrawl/internal/safetext"
	"github.com/collycrawl/collycrawl/internal/urls"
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

// mayRepeat reports whether redirects have led a job to a URL that another could
// stand for. Under a depth limit none can for a start URL, whose links go further.
func (c *Crawler) mayRepeat(j *job) bool {
	return len(j.Work.passed) > 0 && j.Work.at.String() != j.URL && (!j.Start || c.cfg.MaxDepth <= 0)
}

func (c *Crawler) targetIsTaken(j *job) bool { return c.mayRepeat(j) && c.seen.has(j.Work.at.String()) }

// takeTarget marks where a job's redirects ended as seen, and reports false if it
// is another job's. A mere stop on the way is never marked, since many trails may pass there.
func (c *Crawler) takeTarget(j *job) bool {
	w := &j.Work
	w.tookTarget = len(w.passed) > 0 && c.seen.add(w.at.String())
	return w.tookTarget || !c.mayRepeat(j)
}

func (c *Crawler) endAsDuplicate(j *job) frontier.Next {
	return c.end(j, Record{Outcome: progress.Skipped, Reason: extensions.ReasonDuplicate, Status: j.Work.redirectStatus})
}
