package crawler

import (
	"errors"
	"net/url"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/content"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/mediatype"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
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
func (c *Crawler) deliver(p *page) error {
	if err := c.recall(p); err != nil {
		return err
	}
	parsed := c.parse(p)
	c.addLinks(p, parsed.Links)
	record := Record{Outcome: progress.Read, Status: p.status, ContentType: safetext.Clean(p.media, 128), Signals: p.signals}
	switch signal, skips := c.noindex(p); {
	case skips:
		record = Record{Outcome: progress.Skipped, Reason: signal.Name, Evidence: signal.String(), Signals: p.signals}
	case p.unwanted:
		record.Outcome, record.Reason = progress.Skipped, reasonContentType
	case !p.unchanged:
		done, err := c.beginConversion(p)
		if err != nil {
			return err
		}
		defer done() // after the record is written, so that a slow reader holds the crawl back
		record.Title, record.Canonical, record.Charset = parsed.Title, parsed.Canonical, parsed.Charset
		if err := c.saveContent(p, &record); err != nil {
			return err
		}
	}
	if c.state != nil && record.Outcome == progress.Read {
		if err := c.keep(p, &record); err != nil {
			return err
		}
	}
	return c.end(p, record)
}

// beginConversion waits until a page may be converted. Only then does it free the
// page's host, so that pages cannot pile up in front of the converters.
func (c *Crawler) beginConversion(p *page) (done func(), err error) {
	if !c.cfg.Format.converts() {
		return func() {}, nil
	}
	select {
	case c.converting <- struct{}{}:
	case <-c.collector.Context.Done():
		return nil, c.collector.Context.Err()
	}
	if len(p.body) <= maxOverlappedPage {
		p.LeaveHost()
	}
	return func() { <-c.converting }, nil
}

// saveContent puts a page in its file or its record. If it cannot be converted, the record says so.
func (c *Crawler) saveContent(p *page, record *Record) (err error) {
	ctx, at, saved := c.collector.Context, c.withoutIDs(p.at), &p.saved
	body, contentType := p.body, p.contentType
	converts := c.cfg.Format.converts() && mediatype.IsText(p.media) // a PDF, for one, stays as it is
	if converts {
		text, err := c.cfg.Format.converter.Convert(ctx, body, contentType, at)
		switch {
		case errors.Is(err, content.ErrEmpty), errors.Is(err, content.ErrNoMatch):
			record.Outcome, record.Reason, record.Evidence = progress.Skipped, reasonNoContent, errorText(err)
			return ctx.Err()
		case err != nil:
			record.Outcome, record.Reason, record.Error = progress.Failed, reasonNotConverted, errorText(err)
			return ctx.Err()
		case mediatype.IsHTML(p.media):
			contentType = c.cfg.Format.media
		}
		body = []byte(text)
	}
	record.Bytes, record.SHA256 = new(len(p.body)), revalidate.ContentHash(body)
	switch {
	case record.SHA256 == saved.SHA256 && c.hasFile(saved):
		record.File, record.fileSize = saved.File, saved.FileSize
	case c.pages != nil:
		record.File, err = c.pages.Save(at, contentType, body)
		record.fileSize = len(body)
	case converts:
		record.Text = string(body)
	}
	return err
}

// withoutIDs gives a page's file the same name, and its links the same base, in every session.
func (c *Crawler) withoutIDs(u *url.URL) *url.URL {
	if stripped, err := url.Parse(c.canonical(u.String())); err == nil {
		return stripped
	}
	return u
}
