package crawler

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	engine "github.com/collycrawl/collycrawl/internal/queue"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// crawlPage gives a page one run: a request, and what follows from its answer.
func (c *Crawler) crawlPage(ctx context.Context, t *task) (engine.End, error) {
	if t.Work == nil {
		u, err := url.Parse(t.URL)
		if err != nil {
			return c.end(t, Record{Outcome: progress.Failed, Reason: fetch.ReasonError, Error: "not a valid URL"})
		}
		t.Work = redirect.New(c.fetcher.request(u), fetch.MaxRedirects)
		if reason := c.scope.filters(t.URL, t.Job); reason != "" {
			return c.end(t, Record{Outcome: progress.Skipped, Reason: reason})
		}
	}
	key := c.pageKey(t.Work.URL)
	if c.mayBeDuplicate(t) && t.Fetched(key) {
		return c.endAsDuplicate(t)
	}

	c.asked.Store(true)
	opts, saved := c.getOptions(t), savedPage{}
	if c.compares(t) {
		var err error
		if saved, err = c.recall(t, t.Work.URL); err != nil {
			return engine.End{}, err
		}
		c.askIfChanged(key, &saved, &opts)
	}
	got, err := c.fetcher.get(ctx, t.Work, opts)
	if err := fetch.Interruption(ctx, err); err != nil {
		return engine.End{}, err
	}
	if got.redirects() {
		return c.follow(t, &got)
	}
	if t.Named && t.Work.Hops > 0 && got.ok() {
		c.adopt(ctx, t)
	}
	if errors.Is(err, fetch.ErrPageTooLarge) && opts.lists && got.mayBeLargeList(t.Work.URL) {
		c.queue.ListFiles(t.Work.URL, []string{t.Work.URL.String()}) // a sitemap may be larger than a page
	}
	switch {
	case !t.Arrive(key, err == nil && got.ok()) && c.mayBeDuplicate(t):
		return c.endAsDuplicate(t)
	case err != nil:
		return c.end(t, errorRecord(got.status(), err))
	case !got.ok():
		return c.end(t, Record{
			Outcome: progress.Failed, Reason: fetch.ReasonHTTPStatus, Status: got.StatusCode,
			Error: fmt.Sprint(got.StatusCode, " ", http.StatusText(got.StatusCode)), Retryable: fetch.RetryableStatus(got.StatusCode),
		})
	}
	return c.deliver(ctx, t, &got, saved)
}

func (c *Crawler) getOptions(t *task) getOptions {
	leadsOn := c.cfg.MaxDepth < 0 || t.Depth < c.cfg.MaxDepth
	return getOptions{named: t.Named, lists: leadsOn && (t.Named || !c.cfg.NoSitemaps && !c.listed.Has(t.Key))}
}

// adopt takes the place where a named URL's redirects ended for the site itself, if it is in the same domain.
func (c *Crawler) adopt(ctx context.Context, t *task) {
	at, host := t.Work.URL, urls.Host(t.Work.URL)
	if c.cfg.NoParent && c.scope.folders.move(t.URL, safetext.URL(at)) {
		_ = c.queue.PutNote(topicMoved, t.URL+" "+safetext.URL(at))
	}
	joins := !c.scope.contains(host)
	if joins {
		if progress.Scope(host) != progress.Scope(t.Host) {
			return
		}
		c.scope.join(host)
		_ = c.queue.PutNote(topicJoined, host)
		c.fetcher.Note("redirect", host, "joined").Str("url", t.URL).Msg("redirects to this host, which joins the crawl")
	}
	if c.readsSitemapsOf(at) && (joins || !c.sharesSitemaps(ctx, t)) {
		c.queue.ListLate(at)
	}
}

// follow sends a job on to the front of its target's queue. A URL that the user
// named is followed anywhere; one that was found must stay in scope.
func (c *Crawler) follow(t *task, got *response) (engine.End, error) {
	if err := t.Work.Follow(got.Response); err != nil {
		return c.end(t, Record{Outcome: progress.Failed, Reason: reasonRedirect, Status: got.StatusCode, Error: err.Error()})
	}
	host, target := urls.Host(t.Work.URL), t.Work.URL.String()
	reason := c.scope.filters(target, t.Job)
	switch {
	case c.scope.contains(host):
	case t.Named && progress.Scope(host) == progress.Scope(t.Host):
	case t.Named:
		c.fetcher.Warn("redirect", t.Host, "").Str("url", safetext.URL(t.Work.URL)).
			Msg("redirects to a host outside the crawl; name that host to follow its links")
	default:
		reason = progress.OutOfScope
	}
	if reason != "" {
		return c.end(t, Record{Outcome: progress.Skipped, Reason: reason, Status: got.StatusCode})
	}
	if c.mayBeDuplicate(t) && t.Fetched(c.pageKey(t.Work.URL)) {
		return c.endAsDuplicate(t)
	}
	return engine.End{}, &retry.Later{Host: host}
}

// mayBeDuplicate reports whether another job's page can stand for this one. Under
// a depth limit none can for a start URL, whose links go further.
func (c *Crawler) mayBeDuplicate(t *task) bool { return !t.Start || c.cfg.MaxDepth <= 0 }
