package crawler

import (
	"context"
	"net/url"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/mediatype"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urlid"
	"github.com/collycrawl/collycrawl/internal/fetch/revalidate"
	engine "github.com/collycrawl/collycrawl/internal/queue"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/progress"
)

const (
	// maxConversions bounds the memory: a page that is built to be costly takes hundreds of megabytes.
	maxConversions = 4
	// A host's next request goes out while a page of up to this size is converted.
	maxOverlappedPage = 1 << 20
)

// deliver takes in a page that was fetched: its links, its content and its record.
func (c *Crawler) deliver(ctx context.Context, t *task, got *response, saved savedPage) (engine.End, error) {
	page := c.parse(t, got)
	if !got.unwanted || got.lists {
		t.Read(t.Work.URL, got.body, mediatype.IsHTML(got.media), got.Signals)
	}
	c.addLinks(t, got, page.Links)

	record := Record{Outcome: progress.Read, Status: got.StatusCode, ContentType: safetext.Clean(got.media, 128), Signals: got.Signals}
	switch {
	case got.Noindex != nil:
		record = errorRecord(0, got.Noindex)
	case got.unwanted:
		record.Outcome, record.Reason = progress.Skipped, reasonContentType
	case !got.unchanged:
		done, err := c.beginConversion(ctx, t, len(got.body))
		if err != nil {
			return engine.End{}, err
		}
		defer done() // after the record is written, so that a slow reader holds the crawl back
		record.Title, record.Canonical, record.Charset = page.Title, page.Canonical, page.Charset
		if err := c.saveContent(ctx, t.Work.URL, got, &saved, &record); err != nil {
			return engine.End{}, err
		}
	}
	if c.state != nil && record.Outcome == progress.Read {
		if err := c.keep(t, got, saved, &record); err != nil {
			return engine.End{}, err
		}
	}
	return c.end(t, record)
}

// beginConversion waits until a page may be converted. Only then does it free the
// page's host, so that pages cannot pile up in front of the converters.
func (c *Crawler) beginConversion(ctx context.Context, t *task, size int) (done func(), err error) {
	if !c.cfg.Format.converts() {
		return func() {}, nil
	}
	select {
	case c.converting <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if size <= maxOverlappedPage {
		t.LeaveHost()
	}
	return func() { <-c.converting }, nil
}

// saveContent puts a page in its file or its record. If it cannot be converted, the record says so.
func (c *Crawler) saveContent(ctx context.Context, at *url.URL, got *response, saved *savedPage, record *Record) error {
	at = c.withoutIDs(at)
	doc, err := c.cfg.Format.apply(ctx, got, at)
	if err != nil {
		record.setUnconverted(err)
		return ctx.Err()
	}
	record.Bytes, record.SHA256 = new(len(got.body)), revalidate.ContentHash(doc.body)
	switch {
	case record.SHA256 == saved.SHA256 && c.hasFile(saved):
		record.File, record.fileSize = saved.File, saved.FileSize
	case c.pages != nil:
		record.File, err = c.pages.Save(at, doc.contentType, doc.body)
		record.fileSize = len(doc.body)
	case doc.converted:
		record.Text = string(doc.body)
	}
	return err
}

// withoutIDs gives a page's file the same name, and its links the same base, in every session.
func (c *Crawler) withoutIDs(u *url.URL) *url.URL {
	if stripped, err := url.Parse(urlid.Strip(u.String(), c.cfg.Params)); err == nil {
		return stripped
	}
	return u
}
