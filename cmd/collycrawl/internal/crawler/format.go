package crawler

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/content"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/mediatype"
	"github.com/collycrawl/collycrawl/progress"
)

// The reasons for which a page that was fetched gives no content.
const (
	reasonNoContent    = "no-content"
	reasonNotConverted = "not-converted"
)

// Format is the form in which pages are delivered. Its zero value is the page as it was sent.
type Format struct {
	converter *content.Converter
	// media is the type of a converted HTML page.
	media string
	// id tells a later run whether a saved page has this format.
	id string
}

// ParseFormat reads the values of --format and --select, which its errors name.
func ParseFormat(name, selector string) (Format, error) {
	var kind content.Format
	var media string
	switch name {
	case "markdown":
		kind, media = content.Markdown, "text/markdown"
	case "text":
		kind, media = content.Text, "text/plain"
	case "html":
		if selector != "" {
			return Format{}, errors.New("--select needs --format markdown or --format text")
		}
		return Format{}, nil
	default:
		return Format{}, fmt.Errorf("--format %q is not html, markdown or text", name)
	}
	converter, err := content.New(kind, selector)
	if err != nil {
		return Format{}, fmt.Errorf("--select: %w", err)
	}
	if selector != "" {
		name += " " + selector
	}
	return Format{converter: converter, media: media, id: name}, nil
}

func (f Format) converts() bool { return f.converter != nil }

// document is a page in the form in which it is delivered.
type document struct {
	body        []byte
	contentType string
	converted   bool
}

// apply converts a page. What is not text, such as a PDF, stays as it is.
func (f Format) apply(ctx context.Context, got *page, at *url.URL) (document, error) {
	asSent := document{body: got.body, contentType: got.contentType}
	if !f.converts() {
		return asSent, nil
	}
	text, err := f.converter.Convert(ctx, got.body, got.contentType, at)
	if errors.Is(err, content.ErrNotText) {
		return asSent, nil
	}
	doc := document{body: []byte(text), contentType: got.contentType, converted: true}
	if mediatype.IsHTML(got.media) {
		doc.contentType = f.media
	}
	return doc, err
}

// setUnconverted ends a record with an error of apply.
func (r *Record) setUnconverted(err error) {
	if errors.Is(err, content.ErrEmpty) || errors.Is(err, content.ErrNoMatch) {
		r.Outcome, r.Reason, r.Evidence = progress.Skipped, reasonNoContent, errorText(err)
		return
	}
	r.Outcome, r.Reason, r.Error = progress.Failed, reasonNotConverted, errorText(err)
}
