// Package htmlpage reads the title and the links of an HTML or Markdown page.
package htmlpage

import (
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/markup"
	"github.com/collycrawl/collycrawl/internal/text/mediatype"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// Limits on what is taken from one page.
const (
	// MaxTitle is the longest title, in characters.
	MaxTitle = 300
	// MaxLinks is the most links, counting each URL once.
	MaxLinks = 50_000
	// MaxReferences is the most links, counting repeats.
	MaxReferences = 4 * MaxLinks
	// MaxLinkBytes bounds the length of all resolved links together, counting each spelling once.
	MaxLinkBytes = 16 << 20
)

// A Page is what a crawler needs of an HTML document.
type Page struct {
	// Title is one line, safe to print.
	Title string
	// Charset is the name that mediatype.Charset gives.
	Charset string
	// Canonical is the URL that its first rel="canonical" link names, if any.
	Canonical string
	// Links holds each URL once, in the order of the document.
	Links []Link
	// Truncated says that a limit left links out.
	Truncated bool
}

// A Link is a URL that a page leads to.
type Link struct {
	// URL is an http or https URL as urls.Resolve spells it, without user info.
	URL string
	// Host is the urls.Host of URL, and may share its memory.
	Host string
	// NoFollow says that every link to URL on the page has rel="nofollow".
	NoFollow bool
	// Acts says that the element or text of a link to URL shows an action, such as "Delete". Only ParseWithActions sets it.
	Acts bool
}

// Parse reads body, which was served from pageURL as contentType. It accepts
// any bytes and does not change them.
func Parse(body []byte, contentType string, pageURL *url.URL) Page {
	return parsePage(body, contentType, pageURL, nil)
}

// ParseWithActions is Parse that also sets Link.Acts, which takes longer.
func ParseWithActions(body []byte, contentType string, pageURL *url.URL) Page {
	return parsePage(body, contentType, pageURL, &anchor{})
}

func parsePage(body []byte, contentType string, pageURL *url.URL, actions *anchor) Page {
	body, encoding, charset := mediatype.Decode(body, contentType)
	wanted := []string{"href", "src", "rel", "type", "http-equiv", "content"}
	if actions != nil {
		wanted = append(wanted, actionAttributes...)
	}
	p := parser{tokens: markup.New(body, wanted...), anchor: actions}
	p.links.queryCharset = href.QueryCharset(encoding, charset)
	p.run()
	base := p.links.baseFor(pageURL)
	page := Page{Title: p.title, Charset: charset}
	page.Links, page.Truncated = p.links.resolve(base)
	if p.canonical != "" {
		page.Canonical, _, _ = base.ResolveString(href.EncodeQuery(p.canonical, p.links.queryCharset))
	}
	return page
}

type parser struct {
	tokens    *markup.Tokenizer
	links     linkSet
	title     string
	canonical string
	hasTitle  bool
	svgDepth  int
	anchor    *anchor // nil unless actions are looked for
}

func (p *parser) run() {
	for {
		kind := p.tokens.Next()
		if p.anchor != nil {
			p.anchor.see(kind, p.tokens, &p.links)
		}
		switch kind {
		case html.ErrorToken:
			return
		case html.StartTagToken, html.SelfClosingTagToken:
			p.startTag(atom.Lookup(p.tokens.Name()), kind == html.StartTagToken)
		case html.EndTagToken:
			if p.svgDepth > 0 && string(p.tokens.Name()) == "svg" {
				p.svgDepth--
			}
		}
	}
}

func (p *parser) startTag(tag atom.Atom, hasContent bool) {
	switch tag {
	case atom.A, atom.Area:
		p.links.add(p.tokens.Attr("href"), p.tokens.Attr("rel"))
	case atom.Frame, atom.Iframe:
		p.links.add(p.tokens.Attr("src"), "")
	case atom.Link:
		if p.canonical == "" && slices.Contains(relations(p.tokens.Attr("rel")), "canonical") {
			p.canonical = strings.TrimSpace(p.tokens.Attr("href"))
		}
		if linksToPage(p.tokens.Attr("rel"), p.tokens.Attr("type")) {
			p.links.add(p.tokens.Attr("href"), p.tokens.Attr("rel"))
		}
	case atom.Meta:
		if strings.EqualFold(strings.TrimSpace(p.tokens.Attr("http-equiv")), "refresh") {
			p.links.add(RefreshTarget(p.tokens.Attr("content")), "")
		}
	case atom.Base:
		if base, found := p.tokens.LookupAttr("href"); found && p.links.base == nil {
			p.links.base = &base
		}
	case atom.Noframes:
		p.tokens.NextIsNotRawText() // its markup is meant for clients like us
	case atom.Svg:
		if hasContent {
			p.svgDepth++
		}
	case atom.Title:
		if hasContent && !p.hasTitle && p.svgDepth == 0 {
			p.hasTitle = true
			if p.tokens.Next() == html.TextToken {
				p.title = foldTitle(p.tokens.Text())
			}
		}
	}
}

// foldTitle makes one line of a title. It looks only at the start, since an unclosed title holds the whole page.
func foldTitle(text string) string {
	return safetext.Clean(strings.Join(strings.Fields(text[:min(len(text), 64<<10)]), " "), MaxTitle)
}
