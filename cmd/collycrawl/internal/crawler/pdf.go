package crawler

import (
	"bytes"
	"errors"
	"net/url"
	"slices"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/sketch"
	"github.com/collycrawl/collycrawl/extensions/content"
	"github.com/collycrawl/collycrawl/extensions/content/pdf"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/text/mediatype"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

const (
	pdfMedia = "application/pdf"
	pdfStart = "%PDF-"
)

// parsedPDF is what came of reading a PDF. Both fields are nil for any other page.
type parsedPDF struct {
	doc *pdf.Document
	err error
}

// recognisePDF corrects the type of a PDF that is sent as something else, such as application/octet-stream.
func (c *Crawler) recognisePDF(p *page, r *colly.Response) {
	if p.ok() && p.media != pdfMedia && !mediatype.IsText(p.media) && c.cfg.Accept.allows(pdfMedia) &&
		bytes.HasPrefix(c.collector.crawl.Peek(r, len(pdfStart)), []byte(pdfStart)) {
		p.contentType, p.media = pdfMedia, pdfMedia
	}
}

// readPDF adds the opt-outs in a PDF's metadata to its signals, and parses it if pages are converted.
func (c *Crawler) readPDF(p *page) error {
	if p.media != pdfMedia || p.unwanted || p.unchanged {
		return nil
	}
	var signals optout.Signals
	if c.cfg.Format.converts() {
		signals = c.parsePDF(p)
	} else {
		signals = c.cfg.OptOut.XMP(p.body)
	}
	if signal, wouldSkip := signals.Skip(); wouldSkip && c.cfg.ObserveOnly {
		c.warn("would-skip", p.at, signal.Name).Msg("would skip: " + signal.String())
	}
	p.signals = slices.Concat(p.signals, signals)
	return c.collector.Context.Err() // a PDF whose reading was interrupted has not failed
}

func (c *Crawler) parsePDF(p *page) optout.Signals {
	var opts []pdf.Option
	if c.cfg.OptOut.IgnoreAI || c.cfg.ObserveOnly {
		opts = append(opts, pdf.IgnoreOptOut())
	}
	doc, err := pdf.Read(c.collector.Context, p.body, c.withoutIDs(p.at), opts...)
	p.pdf = parsedPDF{doc, err}
	if optOut, optsOut := errors.AsType[*pdf.OptOutError](err); optsOut {
		return optOut.Signals
	} else if err != nil {
		return nil
	}
	p.text = sketch.Of([]byte(doc.Text()))
	if doc.Signals != nil {
		doc.Signals[0].Skips = !c.cfg.OptOut.IgnoreAI // observe-only mode reports what would skip
	}
	return doc.Signals
}

// page returns the title and the links.
func (p parsedPDF) page() htmlpage.Page {
	parsed := htmlpage.Page{Title: p.doc.Title, Truncated: len(p.doc.Links) > htmlpage.MaxLinks}
	for _, link := range p.doc.Links[:min(len(p.doc.Links), htmlpage.MaxLinks)] {
		if u, err := url.Parse(link); err == nil {
			parsed.Links = append(parsed.Links, htmlpage.Link{URL: link, Host: urls.Host(u)})
		}
	}
	return parsed
}

// convertPDF returns a PDF in this format, or the error from reading it.
func (f Format) convertPDF(p parsedPDF, at *url.URL) (string, error) {
	if p.err != nil {
		return "", p.err
	}
	stated := content.Metadata{URL: safetext.URL(at), Title: p.doc.Title, Author: p.doc.Author, Description: p.doc.Description}
	return f.headed(f.writePDF(p.doc), stated), nil
}
