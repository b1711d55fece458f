package crawler

import (
	"errors"
	"net/url"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/pagestore"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/sketch"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/content"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/text/mediatype"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/progress"
)

// deliver takes in a page that was fetched: its links, its content and its record.
func (c *Crawler) deliver(p *page) error {
	if err := c.recall(p); err != nil {
		return err
	}
	done, err := c.beginConversion(p)
	if err != nil {
		return err
	}
	defer done() // after the record is written, so that a slow reader holds the crawl back
	if c.readText(p); c.asksForLogin(p) {
		return c.end(p, p.loginRecord())
	}
	if err := c.readPDF(p); err != nil {
		return err
	}
	parsed := c.parse(p)
	c.addLinks(p, parsed.Links)
	record := Record{Outcome: progress.Read, Status: p.status, ContentType: safetext.Clean(p.media, 128), Signals: p.signals}
	twin := c.twinKey(p)
	switch signal, skips := c.noindex(p); {
	case skips:
		record = Record{Outcome: progress.Skipped, Reason: signal.Name, Evidence: signal.String(), Signals: p.signals}
	case p.unwanted:
		record.Outcome, record.Reason = progress.Skipped, reasonContentType
	case !c.indexFiles.claim(twin, c.pageKey(p.at)):
		record.Outcome, record.Reason = progress.Skipped, extensions.ReasonDuplicate
	case p.unchanged:
		p.twin = twin
	default:
		p.twin, record.Title, record.Canonical, record.Charset = twin, parsed.Title, parsed.Canonical, parsed.Charset
		if err := c.takeContent(p, &record); err != nil {
			return err
		}
	}
	return c.end(p, record)
}

// readText sketches what a page says, if a later refresh or the search for a login form needs that.
func (c *Crawler) readText(p *page) {
	switch {
	case p.unchanged, c.state == nil && !c.scope.loggedIn:
	case mediatype.IsHTML(p.media):
		p.text, p.passwords = sketch.OfHTML(p.body)
	case mediatype.IsText(p.media):
		p.text = sketch.Of(p.body)
	}
}

// takeContent readies a page for its file, or puts it in its record. If it cannot be converted, the record says so.
func (c *Crawler) takeContent(p *page, record *Record) error {
	ctx, at, saved := c.collector.Context, c.withoutIDs(p.at), &p.saved
	body, contentType := p.body, p.contentType
	converts := c.cfg.Format.converts() && (mediatype.IsText(p.media) || p.media == pdfMedia) // an image, for one, stays as it is
	if converts {
		text, err := c.cfg.For(p.at).Format.convert(p, at)
		switch {
		case errors.Is(err, content.ErrEmpty), errors.Is(err, content.ErrNoMatch):
			record.Outcome, record.Reason, record.Evidence = progress.Skipped, reasonNoContent, errorText(err)
			p.noMatch = errors.Is(err, content.ErrNoMatch)
			return ctx.Err()
		case err != nil:
			record.Outcome, record.Reason, record.Error = progress.Failed, reasonNotConverted, errorText(err)
			return ctx.Err()
		case mediatype.IsHTML(p.media), p.media == pdfMedia:
			contentType = c.cfg.Format.media
		}
		body = []byte(c.textWithoutSecrets(p, text))
	}
	record.Bytes, record.SHA256 = new(len(p.body)), revalidate.ContentHash(body)
	switch {
	case record.SHA256 == saved.SHA256 && c.hasFile(p, saved):
		record.File, record.fileSize = saved.File, saved.FileSize
	case c.pages != nil:
		record.File, record.fileSize, p.content, p.hasContent = pagestore.Name(at, contentType), len(body), body, true
	case converts:
		record.Text = string(body)
	}
	return nil
}

// withoutIDs gives a page's file the same name, and its links the same base, in every session.
func (c *Crawler) withoutIDs(u *url.URL) *url.URL {
	if stripped, err := url.Parse(c.canonical(u.String())); err == nil {
		return stripped
	}
	return u
}
