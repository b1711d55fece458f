// Package content turns a response into Markdown or text that says what the page says.
//
//	c.OnResponse(func(r *colly.Response) {
//		if page, err := content.From(r); err == nil {
//			fmt.Println(page.Title, page.Markdown())
//		}
//	})
//
// It keeps the page's main content, and leaves out navigation, cookie notices and the like.
// Where it is unclear whether something is content, it stays. [Select] and [Remove] overrule
// that choice. The same input always gives the same bytes, and every limit counts work, never time.
//
// A page goes through four steps: parse.go builds its tree, normalise.go rewrites the many
// ways of marking code, formulas, tabs and notes into one, choose.go finds the content,
// and blocks.go writes it.
package content

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/text/encoding"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/mediatype"
)

// Version goes up whenever the same page may give other Markdown or text. Store it with
// what you convert, to know what is worth converting again.
const Version = 2

// The reasons for which a response gives no Page. Test for them with errors.Is.
var (
	// ErrNotText reports a media type that is neither HTML nor text.
	ErrNotText = errors.New("the page is neither HTML nor text")
	// ErrNoMatch reports a page on which no selector of Select matches.
	ErrNoMatch = errors.New("the selector matches nothing on the page")
	// ErrEmpty reports a page with no text or image, such as one that a script fills.
	ErrEmpty = errors.New("the page has no content")
	// ErrTooComplex reports a page that passes a limit, which the error names.
	ErrTooComplex = errors.New("the page is too large or complex to convert")
)

// A Page is the content of one response. It is safe for concurrent use.
type Page struct {
	Metadata
	markdown, text string
}

// Markdown returns the content as CommonMark, with GitHub's tables, formulas between dollar signs and
// absolute links. The only HTML in it is sup, sub and del, and br in tables. A response that was
// not HTML is returned as it is, less its control characters.
func (p *Page) Markdown() string { return p.markdown }

// Text returns the content without link targets or images. A list item or a table row is a line.
// It is empty for a page that has only images.
func (p *Page) Text() string { return p.text }

// An Option shapes the content of HTML pages. It can be used for many pages at once.
type Option struct {
	css     string
	matcher cascadia.Selector
	removes bool
	err     error
}

// Select takes what a CSS selector matches for the content. Given more than once, all matches
// are kept, in the page's order.
func Select(css string) Option {
	matcher, err := cascadia.Compile(css)
	if err != nil {
		err = fmt.Errorf("%q is not a CSS selector: %w", css, err)
	}
	return Option{css: css, matcher: matcher, err: err}
}

// Remove leaves out what a CSS selector matches, also inside what Select has matched.
func Remove(css string) Option {
	option := Select(css)
	option.removes = true
	return option
}

// Err reports a selector that does not parse. From and Parse return the same error.
func (o Option) Err() error { return o.err }

// Parse is From for a body that Colly has not touched, served from pageURL as contentType.
// pageURL may be nil, and relative links then become text. body is not changed.
func Parse(body []byte, contentType string, pageURL *url.URL, opts ...Option) (*Page, error) {
	if err := check(body, contentType, opts); err != nil {
		return nil, err
	}
	text, from, name := mediatype.Decode(body, contentType)
	return convert(text, mediatype.Of(contentType), pageURL, href.QueryCharset(from, name), opts)
}

func check(body []byte, contentType string, opts []Option) error {
	for _, option := range opts {
		if option.err != nil {
			return option.err
		}
	}
	switch {
	case !mediatype.IsText(mediatype.Of(contentType)):
		return ErrNotText
	case len(body) > maxBytes:
		return fmt.Errorf("%w: over %d MiB", ErrTooComplex, maxBytes>>20)
	}
	return nil
}

// convert takes a body in UTF-8.
func convert(body []byte, media string, pageURL *url.URL, queryCharset encoding.Encoding, opts []Option) (*Page, error) {
	page := &Page{}
	if pageURL != nil {
		public := *pageURL
		public.User, public.Fragment = nil, ""
		page.URL = public.String()
	}
	if mediatype.IsHTML(media) {
		doc, err := parse(body, mediatype.IsXHTML(media))
		if err != nil {
			return nil, err
		}
		if err := page.fill(doc, newResolver(doc, pageURL, queryCharset), opts); err != nil {
			return nil, err
		}
	} else {
		page.text = strings.TrimRight(withoutControls(string(body)), "\n") + "\n"
		page.markdown = page.text
	}
	if strings.TrimSpace(page.markdown) == "" {
		return nil, ErrEmpty
	}
	return page, nil
}

// fill writes both forms at once, so that a limit is an error of Parse and the tree can be freed.
func (p *Page) fill(doc *html.Node, links *resolver, opts []Option) (err error) {
	defer func() {
		if fault := recover(); fault != nil { // one page must not end a crawl
			err = fmt.Errorf("the page could not be converted: %v", fault)
		}
	}()
	stated := readStatements(doc)
	stated.copyTo(&p.Metadata)
	controls := findControls(doc)
	root, err := applySelectors(doc, opts)
	if err != nil {
		return err
	}
	isSelected := root != doc
	normalise(root, controls)
	if isSelected {
		dropNavigation(root)
	} else {
		root = mainContent(doc, stated)
	}
	if p.markdown, err = write(root, links); err != nil {
		return err
	}
	p.text, err = write(root, nil)
	return err
}

// applySelectors returns doc, or what Select matches in it. All selectors see the page as it was sent.
func applySelectors(doc *html.Node, opts []Option) (*html.Node, error) {
	matches := func(removes bool) []*html.Node {
		return outermost(doc, func(n *html.Node) bool {
			for _, option := range opts {
				if option.matcher != nil && option.removes == removes && option.matcher(n) {
					return true
				}
			}
			return false
		})
	}
	var wanted []string
	for _, option := range opts {
		if option.matcher != nil && !option.removes {
			wanted = append(wanted, option.css)
		}
	}
	selected := matches(false)
	if len(wanted) > 0 && len(selected) == 0 {
		return nil, fmt.Errorf("%w: %s", ErrNoMatch, strings.Join(wanted, ", "))
	}
	for _, n := range matches(true) {
		remove(n)
	}
	if len(wanted) == 0 {
		return doc, nil
	}
	root := newElement("div")
	for _, n := range selected {
		if isInside(n, doc) {
			root.AppendChild(asSelected(n))
		}
	}
	return root, nil
}

// asSelected puts n in a block of its own. The user asked for it, so it stays even if it is hidden or is navigation.
func asSelected(n *html.Node) *html.Node {
	deleteAttr(n, "hidden", "style", "role")
	if is(n, "nav", "dialog", "search", "button", "noscript", "template", "title", "textarea") {
		n.Data = "div"
	}
	if is(n, "code") && is(n.Parent, "pre") {
		return newElement("pre", n)
	}
	return newElement("div", n)
}
