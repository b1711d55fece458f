// Package content turns a fetched page into its main content, as Markdown or text.
//
// The content is what a selector names, if there is one. Otherwise it is the page's
// main landmark, or what Readability finds if the page calls itself an article or has
// no landmark. Readability's answer is refused if it loses a code block.
package content

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"codeberg.org/readeck/go-readability/v2/render"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/mediatype"
)

// A Format is a way of writing content.
type Format int

const (
	// Markdown is CommonMark with GitHub's tables and strikethrough.
	Markdown Format = iota
	// Text has no markup, link targets or images. A list item or a table row is a line.
	Text
)

// The reasons for which Convert gives no content. Test for them with errors.Is.
var (
	// ErrNotText reports a media type that is neither HTML nor text.
	ErrNotText = errors.New("the page is neither HTML nor text")
	// ErrNoMatch reports a page on which the selector matches nothing.
	ErrNoMatch = errors.New("the selector matches nothing on the page")
	// ErrEmpty reports a page with nothing to save, such as one that a script fills.
	ErrEmpty = errors.New("the page has no content")
	// ErrTooDeep reports a page that passes MaxDepth.
	ErrTooDeep = fmt.Errorf("the page's elements are nested more than %d deep", MaxDepth)
	// ErrTooComplex reports a page that passes another limit, which the error names.
	ErrTooComplex = errors.New("the page is too large or complex to convert")
	// ErrFailed reports a fault in a library.
	ErrFailed = errors.New("the page could not be converted")
)

// A Converter converts pages. It is safe for concurrent use.
type Converter struct {
	format   Format
	selector cascadia.Selector // nil to find the content unaided
	source   string            // selector as the user wrote it
}

// New returns a Converter. selector is a CSS selector for the content, or "".
// Where it matches several elements, they are all kept, in the page's order.
func New(format Format, selector string) (*Converter, error) {
	compiled, err := cascadia.Compile(selector)
	if err != nil && selector != "" {
		return nil, fmt.Errorf("%q is not a CSS selector: %w", selector, err)
	}
	return &Converter{format: format, selector: compiled, source: selector}, nil
}

// Convert returns the main content of body, which was served from pageURL as
// contentType. The result is valid UTF-8, ends in a newline, and is the same for
// the same input. body is not changed.
//
// A text page that is not HTML is only decoded, whatever the format or selector.
// An error is one of this package's, or the cause of ctx if that ended first.
func (c *Converter) Convert(ctx context.Context, body []byte, contentType string, pageURL *url.URL) (string, error) {
	media := mediatype.Of(contentType)
	switch {
	case !mediatype.IsText(media):
		return "", ErrNotText
	case len(body) > MaxBytes:
		return "", fmt.Errorf("%w: over %d MiB", ErrTooComplex, MaxBytes>>20)
	}
	text := decode(body, contentType)
	if mediatype.IsHTML(media) {
		var err error
		if text, err = c.convertHTML(ctx, text, pageURL); err != nil {
			return "", err
		}
	}
	if strings.TrimSpace(text) == "" {
		return "", ErrEmpty
	}
	return strings.ToValidUTF8(strings.TrimRight(text, "\r\n"), "\uFFFD") + "\n", nil
}

// decode goes by htmlpage's rule, so that title and content agree.
func decode(body []byte, contentType string) string {
	encoding, _ := htmlpage.Charset(body, contentType)
	text, _ := encoding.NewDecoder().Bytes(body) // replaces what it cannot read, and never fails
	return strings.TrimPrefix(string(text), "\uFEFF")
}

func (c *Converter) convertHTML(ctx context.Context, page string, pageURL *url.URL) (text string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, MaxTime, errTooSlow)
	defer cancel()
	// A panic is a library's fault or stopIfDone's. Neither may end the crawl.
	defer func() {
		switch fault := recover(); {
		case fault == nil:
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		default:
			err = fmt.Errorf("%w: %v", ErrFailed, fault)
		}
	}()

	doc, err := parse(ctx, page)
	if err != nil {
		return "", err
	}
	base := baseOf(doc, pageURL)
	var root *html.Node
	if c.selector == nil {
		root = mainContent(ctx, doc)
	} else if root = selected(ctx, doc, c.selector); root == nil {
		return "", fmt.Errorf("%w: %s", ErrNoMatch, c.source)
	}
	if c.format == Text {
		return toText(root), nil
	}
	return toMarkdown(ctx, root, base)
}

func toText(root *html.Node) string {
	root.InsertBefore(newElement("br"), root.FirstChild) // InnerText drops a space only after a line break
	for _, table := range dataTables(root) {
		for _, row := range outermost(table, isRow) {
			for i, cell := range outermost(row, isCell) {
				flattenCell(cell, func() *html.Node { return newText(" ") })
				// InnerText's tab is lost beside white space or an empty cell.
				rename(cell, "span")
				if i > 0 {
					cell.Parent.InsertBefore(newText(" | "), cell)
				}
			}
		}
	}
	return strings.TrimLeft(render.InnerText(root), "\n")
}
