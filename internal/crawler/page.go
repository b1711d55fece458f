package crawler

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/internal/crawler/htmlpage"
	"github.com/collycrawl/collycrawl/internal/frontier"
	"github.com/collycrawl/collycrawl/progress"
)

// crawlPage gives a page one turn.
func (c *Crawler) crawlPage(ctx context.Context, j *job) frontier.Next {
	w := &j.Work
	if w.at == nil {
		var err error
		if w.at, err = url.Parse(j.URL); err != nil {
			return c.end(j, Record{Outcome: progress.Failed, Reason: extensions.ReasonError, Error: "not a valid URL"})
		}
		if reason := c.scope.filters(j.URL, j.Start); reason != "" {
			return c.end(j, Record{Outcome: progress.Skipped, Reason: reason})
		}
	}
	if c.targetIsTaken(j) {
		return c.endAsDuplicate(j)
	}
	got, err := w.fetch(ctx, c.fetcher)
	if next, again := c.tryAgain(ctx, w, urls.Host(w.at), got.status, err); again {
		return next
	}
	switch {
	case err == nil && got.location() != "":
		return c.redirect(j, &got)
	case !c.takeTarget(j, err == nil && got.ok()):
		return c.endAsDuplicate(j)
	case err != nil:
		return c.end(j, errorRecord(got.status, err))
	case !got.ok():
		return c.end(j, Record{
			Outcome: progress.Failed, Reason: extensions.ReasonHTTPStatus, Status: got.status,
			Error:     fmt.Sprint(got.status, " ", http.StatusText(got.status)),
			Retryable: got.status >= 500 || got.status == http.StatusRequestTimeout,
		})
	}
	record := Record{Status: got.status, ContentType: safetext.Clean(mediaType(got.contentType), 128), Signals: got.signals}
	if got.unwanted {
		record.Outcome, record.Reason = progress.Skipped, reasonContentType
	} else if c.fail(c.read(j, &got, &record)) {
		return frontier.Next{}
	}
	return c.end(j, record)
}

// read takes in a page: its file, title and links.
func (c *Crawler) read(j *job, got *response, record *Record) (err error) {
	at := j.Work.at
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
	if record.Title = page.Title; got.signals.NoFollow() {
		return nil
	}
	if page.Truncated {
		c.once.Event(&c.cfg.Log, "limit", urls.Host(at), "links").Str("url", safetext.URL(at)).
			Msg("the page has more links than the limit; the rest are ignored")
	}
	for _, link := range page.Links {
		if u, err := url.Parse(link.URL); err == nil {
			c.admit(u, j.Depth+1, false)
		}
	}
	return nil
}
