package crawler

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/base/redirect"
	"github.com/collycrawl/collycrawl/internal/base/retry"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/internal/crawler/htmlpage"
	"github.com/collycrawl/collycrawl/internal/engine"
	"github.com/collycrawl/collycrawl/internal/polite"
	"github.com/collycrawl/collycrawl/progress"
)

// crawlPage gives a page one run: a request, and what follows from its answer.
func (c *Crawler) crawlPage(ctx context.Context, t *task) (engine.End, error) {
	if t.Work == nil {
		u, err := url.Parse(t.URL)
		if err != nil {
			return c.end(t, Record{Outcome: progress.Failed, Reason: polite.ReasonError, Error: "not a valid URL"})
		}
		t.Work = redirect.New(c.fetcher.request(u), polite.MaxRedirects)
		if reason := c.scope.filters(t.URL, t.Start); reason != "" {
			return c.end(t, Record{Outcome: progress.Skipped, Reason: reason})
		}
	}
	key := frontier.KeyOf(t.Work.URL.String())
	if c.mayBeDuplicate(t) && t.Fetched(key) {
		return c.endAsDuplicate(t)
	}

	got, err := c.fetcher.get(ctx, t.Work)
	if err := polite.Interruption(ctx, err); err != nil {
		return engine.End{}, err
	}
	switch {
	case got.redirects():
		return c.follow(t, &got)
	case !t.Arrive(key, err == nil && got.ok()) && c.mayBeDuplicate(t):
		return c.endAsDuplicate(t)
	case err != nil:
		return c.end(t, errorRecord(got.status(), err))
	case !got.ok():
		return c.end(t, Record{
			Outcome: progress.Failed, Reason: polite.ReasonHTTPStatus, Status: got.StatusCode,
			Error: fmt.Sprint(got.StatusCode, " ", http.StatusText(got.StatusCode)), Retryable: polite.RetryableStatus(got.StatusCode),
		})
	}
	record := Record{Status: got.StatusCode, ContentType: safetext.Clean(mediaType(got.contentType), 128), Signals: got.Signals}
	if got.unwanted {
		record.Outcome, record.Reason = progress.Skipped, reasonContentType
	} else if err := c.read(t, &got, &record); err != nil {
		return engine.End{}, err
	}
	return c.end(t, record)
}

// follow sends a job on to the front of its target's queue. A URL that the user
// named is followed anywhere; one that was found must stay in scope.
func (c *Crawler) follow(t *task, got *response) (engine.End, error) {
	if err := t.Work.Follow(got.Response); err != nil {
		return c.end(t, Record{Outcome: progress.Failed, Reason: reasonRedirect, Status: got.StatusCode, Error: err.Error()})
	}
	host, target := urls.Host(t.Work.URL), t.Work.URL.String()
	reason := c.scope.filters(target, t.Start)
	switch {
	case c.scope.contains(host):
	case t.Named:
		c.fetcher.Warn("redirect", t.Host, "").Str("url", safetext.URL(t.Work.URL)).
			Msg("redirects to a host outside the crawl; name that host to follow its links")
	default:
		reason = progress.OutOfScope
	}
	if reason != "" {
		return c.end(t, Record{Outcome: progress.Skipped, Reason: reason, Status: got.StatusCode})
	}
	if c.mayBeDuplicate(t) && t.Fetched(frontier.KeyOf(target)) {
		return c.endAsDuplicate(t)
	}
	return engine.End{}, &retry.Later{Host: host}
}

// mayBeDuplicate reports whether another job's page can stand for this one. Under
// a depth limit none can for a start URL, whose links go further.
func (c *Crawler) mayBeDuplicate(t *task) bool { return !t.Start || c.cfg.MaxDepth <= 0 }

// read takes in a page: its file, title and links.
func (c *Crawler) read(t *task, got *response, record *Record) (err error) {
	at := t.Work.URL
	record.Outcome, record.Bytes = progress.Read, new(len(got.body))
	if c.pages != nil {
		if record.File, err = c.pages.Save(at, got.contentType, got.body); err != nil {
			return err
		}
	}
	if !isHTML(record.ContentType) {
		return nil
	}
	page := htmlpage.Parse(got.body, got.contentType, at)
	record.Title = page.Title
	if got.Signals.NoFollow() {
		return nil
	}
	if page.Truncated {
		c.fetcher.Warn("limit", urls.Host(at), "links").Str("url", safetext.URL(at)).
			Msg("the page has more links than the limit; the rest are ignored")
	}
	for _, link := range page.Links {
		c.addFound(newJob(link.URL, link.Host, frontier.Discovered, t.Depth+1))
	}
	return nil
}
