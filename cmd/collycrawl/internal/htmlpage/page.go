// Package htmlpage reads the title and the links of an HTML page.
package htmlpage

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"github.com/collycrawl/collycrawl/internal/text/markup"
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
	// Charset is the name that the function Charset gives.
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
}

// Parse reads body, which was served from pageURL as contentType. It accepts
// any bytes and does not change them.
func Parse(body []byte, contentType string, pageURL *url.URL) Page {
	encoding, charset := Charset(body, contentType)
	if charset != "utf-8" || !utf8.Valid(body) { // needless decoding would take a quarter of the time
		body, _ = encoding.NewDecoder().Bytes(body) // replaces what it cannot read, and never fails
	}
	p := parser{tokens: markup.New(body, "href", "src", "rel", "type", "http-equiv", "content")}
	if !strings.HasPrefix(charset, "utf-") {
		p.links.queryCharset = encoding
	}
	p.run()
	base := p.links.baseFor(pageURL)
	page := Page{Title: p.title, Charset: charset}
	page.Links, page.Truncated = p.links.resolve(base)
	if p.canonical != "" {
		page.Canonical, _, _ = base.ResolveString(encodeQuery(p.canonical, p.links.queryCharset))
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
}

func (p *parser) run() {
	for {
		switch kind := p.tokens.Next(); kind {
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
			p.links.add(refreshTarget(p.tokens.Attr("content")), "")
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

// Charset returns the encoding of a page and its standard name. It goes by the HTML
// standard's rules, but a page that is valid UTF-8 and declares no charset is UTF-8.
func Charset(body []byte, contentType string) (encoding.Encoding, string) {
	ofPage, name, _ := charset.DetermineEncoding(body, contentType)
	// The library returns charmap.Windows1252 itself only as a guess from the first KiB.
	// A declared charset, like one from Lookup, has an encoder that encodeQuery can use.
	if ofPage != charmap.Windows1252 {
		return ofPage, name
	}
	if utf8.Valid(body) {
		name = "utf-8"
	}
	return charset.Lookup(name)
}

var (
	nonASCII     = regexp.MustCompile(`[^\x00-\x7f]+`)
	notInCharset = regexp.MustCompile(`&#(\d+);`)
)

// encodeQuery spells the query of ref in the page's charset, as a browser does.
// The path stays UTF-8. whatwg-url's own override would change the path too, and
// knows only charsets of one byte a character.
func encodeQuery(ref string, charset encoding.Encoding) string {
	before, query, hasQuery := strings.Cut(ref, "?")
	if charset == nil || !hasQuery {
		return ref
	}
	return before + "?" + nonASCII.ReplaceAllStringFunc(query, func(text string) string {
		text, _ = charset.NewEncoder().String(text) // writes "&#N;" for what the charset lacks
		return escapeBytes(notInCharset.ReplaceAllString(text, "%26%23$1%3B"))
	})
}

// escapeBytes percent-encodes the bytes that a URL parser would not take for data.
func escapeBytes(s string) string {
	var out []byte
	for _, c := range []byte(s) {
		if c < ' ' || c >= utf8.RuneSelf || c == '#' {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}
