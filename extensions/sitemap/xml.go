package sitemap

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/markup"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// An element is known by its local name and its place, because real files
// misspell their namespaces or leave them out.
type element struct {
	prefix, name string
	base         string // its own xml:base
	role         role
}

type role int

const (
	other     role = iota
	record         // url, sitemap, item or entry; or a loc that is in none
	link           // its href is the record's URL
	location       // its text is the record's URL
	permalink      // its text is the record's URL if there is no location
	lastmod        // its text says when the record's page last changed
)

// xmlReader uses the HTML tokenizer, which reads on past any fault. encoding/xml
// stops for good at a control character or a stray "<".
type xmlReader struct {
	*fileReader
	tokens *markup.Tokenizer
	line   int
	open   []element  // from the root inwards
	lost   errorCount // entries that gave no URL

	// Of the record being read:
	text      []byte
	misplaced []string // its URLs if there is no location
	permalink string
	lastmod   string
	hasText   bool
	emitted   bool
}

func (f *fileReader) readXML(r io.Reader) (err error) {
	tokens := markup.NewStream(r, maxToken, "href", "xml:base", "rel", "type", "ispermalink", "loc")
	tokens.AllowCDATA(true)
	x := xmlReader{fileReader: f, tokens: tokens, line: 1}
	for err == nil {
		err = x.readToken()
	}
	switch {
	case errors.Is(err, errNotSitemap):
	case errors.Is(err, markup.ErrTooLong):
		err = atLine(x.line, fmt.Errorf("a tag, text or comment is longer than %d MiB", maxToken>>20))
	case !errors.Is(err, io.EOF):
		err = atLine(x.line, err)
	case !x.isSitemap:
		err = fmt.Errorf("%w: no urlset, sitemapindex, rss or feed element", errNotSitemap)
	case len(x.open) > 0:
		err = atLine(x.line, fmt.Errorf("the file ends inside <%s>", safetext.Clean(x.top().name, 40)))
	default:
		err = nil
	}
	return joinErrors(err, x.lost.summary("entries"))
}

func (x *xmlReader) readToken() error {
	x.tokens.NextIsNotRawText()
	kind := x.tokens.Next()
	if kind == html.ErrorToken {
		return x.tokens.Err()
	}
	x.line += countLineBreaks(x.tokens.Raw())
	switch kind {
	case html.DoctypeToken:
		if doctype := strings.ToLower(x.tokens.Text()); !x.isSitemap && strings.HasPrefix(doctype, "html") {
			return errHTML
		}
	case html.TextToken:
		if x.top().role < location { // the roles from location on are those that have text
			x.readStrayText()
		} else if len(x.text) <= maxToken { // anything longer is no URL
			x.text = append(x.text, unescape(string(x.tokens.Raw()))...)
		}
	case html.StartTagToken, html.SelfClosingTagToken:
		prefix, name := splitName(x.tokens.Name())
		if err := x.start(prefix, name); err != nil || kind == html.StartTagToken {
			return err
		}
		return x.end(name)
	case html.EndTagToken:
		_, name := splitName(x.tokens.Name())
		return x.end(name)
	}
	return nil
}

var errHTML = fmt.Errorf("%w: an HTML page", errNotSitemap)

func (x *xmlReader) top() element {
	if len(x.open) == 0 {
		return element{}
	}
	return x.open[len(x.open)-1]
}

func (x *xmlReader) attr(name string) string { return trim(x.tokens.Attr(name)) }

func (x *xmlReader) start(prefix, name string) error {
	if len(x.open) == 0 && !isRoot(name) {
		if !x.isSitemap && (name == "html" || name == "head" || name == "body") {
			return errHTML
		}
		return nil // a script's warning before the root, or a cache's note after it
	}
	x.isSitemap = true
	e := element{prefix: prefix, name: name}
	if len(x.open) > 0 && x.isRecord(e) {
		e.role = record
		if err := x.end(name); err != nil { // in case the last record was left open
			return err
		}
		x.misplaced, x.permalink, x.lastmod, x.hasText, x.emitted = nil, "", "", false, false
	}
	if len(x.open) == maxNesting {
		return fmt.Errorf("elements are nested more than %d deep", maxNesting)
	}
	parent := x.top()
	e.base = x.attr("xml:base")
	if len(e.base) > maxBase {
		return fmt.Errorf("xml:base is longer than %d bytes", maxBase)
	}
	if parent.role == record && (prefix == parent.prefix || prefix == x.open[0].prefix || prefix == "") {
		e.role = x.childRole(parent.name, name)
	}
	if e.role >= location {
		x.text = x.text[:0]
	}
	x.open = append(x.open, e)
	if target := x.attr("href"); e.role == link && target != "" {
		// A link stands in an entry, and that in the root.
		return x.emitURL(join(join(join(x.open[0].base, parent.base), e.base), target), false)
	}
	x.readStrayAttributes()
	return nil
}

func isRoot(name string) bool {
	return name == "urlset" || name == "sitemapindex" || name == "rss" || name == "rdf" || name == "feed"
}

func (x *xmlReader) isRecord(e element) bool {
	root, parent := x.open[0], x.top()
	// A record that stands directly in another of its kind means that the other's end tag is missing.
	followsUnclosed := parent.role == record && parent.name == e.name && parent.prefix == e.prefix
	switch root.name {
	case "rss", "rdf":
		return e.name == "item" && (len(x.open) == 1 || parent.name == "channel" || followsUnclosed)
	case "feed":
		return e.name == "entry" && (len(x.open) == 1 || followsUnclosed)
	}
	if e.name == "loc" {
		return x.recordDepth() < 0 && x.isOwn(e)
	}
	if parent.role == location && x.open[len(x.open)-2].name == e.name {
		followsUnclosed = trim(string(x.text)) != "" // else it wraps this record's URL
	}
	return (e.name == "url" || e.name == "sitemap") && (isRoot(parent.name) || followsUnclosed)
}

// childRole says what a child of a record is.
func (x *xmlReader) childRole(parent, name string) role {
	switch parent + "/" + name {
	case "url/loc", "sitemap/loc":
		return location
	case "url/lastmod":
		return lastmod
	case "item/link":
		if x.attr("href") == "" {
			return location
		}
	case "item/guid":
		if !strings.EqualFold(x.attr("ispermalink"), "false") {
			return permalink
		}
	case "entry/link":
		kind, _, _ := strings.Cut(strings.ToLower(x.attr("type")), "/")
		if strings.EqualFold(cmp.Or(x.attr("rel"), "alternate"), "alternate") && kind != "image" && kind != "video" && kind != "audio" {
			return link
		}
	}
	return other
}

// end closes the innermost open element of that name, if any, and all inside it.
func (x *xmlReader) end(name string) error {
	i := len(x.open) - 1
	for i >= 0 && x.open[i].name != name {
		i--
	}
	for i >= 0 && len(x.open) > i {
		if err := x.pop(); err != nil {
			return err
		}
	}
	return nil
}

func (x *xmlReader) pop() error {
	e := x.top()
	x.open = x.open[:len(x.open)-1]
	switch e.role {
	case location:
		return x.emitURL(trim(string(x.text)), x.top().name == "sitemap")
	case permalink:
		x.permalink = trim(string(x.text))
	case lastmod:
		x.lastmod = trim(string(x.text))
		x.hasText = x.hasText || x.lastmod != ""
	case record:
		if !x.emitted {
			return x.emitFallback(e)
		}
		if x.lastmod != "" {
			x.dated(x.lastmod)
		}
	}
	return nil
}

func (x *xmlReader) emitURL(text string, isSitemap bool) error {
	if text == "" {
		return nil
	}
	x.emitted = true
	return x.emit(Entry{URL: text, Sitemap: isSitemap})
}

// join applies an xml:base, which may itself be relative.
func join(base, ref string) string {
	if base == "" || ref == "" {
		return cmp.Or(ref, base)
	}
	b, err := url.Parse(base)
	if err != nil {
		return ref
	}
	if !b.IsAbs() && !strings.HasPrefix(base, "/") && href.Scheme(ref) == "" && !strings.HasPrefix(ref, "/") {
		return base[:strings.LastIndexByte(base, '/')+1] + ref
	}
	joined, err := b.Parse(ref)
	if err != nil {
		return ref
	}
	return joined.String()
}

// reference matches only what ends in a semicolon. HTML's rules for text would
// turn the "&copy=1" of a query into "©=1".
var reference = regexp.MustCompile(`&#?\w+;`)

// unescape returns the text that a raw text token stands for.
func unescape(raw string) string {
	if data, ok := strings.CutPrefix(raw, "<![CDATA["); ok {
		return strings.TrimSuffix(data, "]]>")
	}
	if strings.Count(raw, "&") == strings.Count(raw, "&amp;") { // nearly always, and far quicker
		return strings.ReplaceAll(raw, "&amp;", "&")
	}
	return reference.ReplaceAllStringFunc(raw, func(ref string) string {
		// A semicolon is left over when only the start of the name is known.
		if text := html.UnescapeString(ref); text == ";" || !strings.HasSuffix(text, ";") {
			return text
		}
		return ref
	})
}

// splitName splits a tag's name at its colon, if it has one.
func splitName(name []byte) (prefix, local string) {
	prefix, local, found := strings.Cut(string(name[:min(len(name), maxName)]), ":")
	if !found {
		return "", prefix
	}
	return prefix, local
}

func countLineBreaks(text []byte) int {
	if n := bytes.Count(text, []byte("\n")); n > 0 {
		return n
	}
	return bytes.Count(text, []byte("\r"))
}
