package sitemap

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/href"
)

// Some generators put an entry's URL beside its proper place: directly in <url>,
// in an element inside <loc>, or in an attribute. Such a URL counts if the entry
// has no proper one. An entry that gives no URL at all is reported.

var (
	errNoLocation = errors.New("no URL in a <loc>")
	errNoEntry    = errors.New("a URL outside any entry")
)

func (x *xmlReader) readStrayText() {
	depth := x.recordDepth()
	if depth >= 0 && x.emitted || len(bytes.TrimSpace(x.tokens.Raw())) == 0 {
		return
	}
	text := trim(unescape(string(x.tokens.Raw())))
	switch {
	case depth >= 0:
		x.hasText = x.hasText || text != ""
		x.addMisplaced(text)
	case len(x.open) > 0 && !x.isFeed() && href.IsAbsolute(text):
		x.lost.add(atLine(x.line, errNoEntry))
	}
}

func (x *xmlReader) readStrayAttributes() {
	// Atom's links belong in attributes, and childRole has judged them.
	if x.recordDepth() >= 0 && x.open[0].name != "feed" && x.attr("rel") == "" {
		x.addMisplaced(x.attr("loc"))
		x.addMisplaced(x.attr("href"))
	}
}

// addMisplaced keeps text if it is one URL, at a place that can only mean the entry's own.
func (x *xmlReader) addMisplaced(text string) {
	if !href.IsAbsolute(text) && !strings.HasPrefix(text, "/") || strings.ContainsAny(text, " \t\r\n") {
		return
	}
	inside := x.open[x.recordDepth()+1:]
	if slices.ContainsFunc(inside, func(e element) bool { return !x.isOwn(e) }) {
		return // an image's, or a translation's
	}
	if len(inside) == 0 || slices.Contains([]string{"loc", "location", "link", "url", "uri"}, inside[0].name) {
		x.misplaced = append(x.misplaced, text)
	}
}

// emitFallback gives the URLs of a record that has ended without a location.
func (x *xmlReader) emitFallback(e element) error {
	if len(x.misplaced) == 0 && href.IsAbsolute(x.permalink) {
		x.misplaced = append(x.misplaced, x.permalink)
	}
	if len(x.misplaced) == 0 && x.hasText && !x.isFeed() { // a feed's item needs no link
		x.lost.add(atLine(x.line, errNoLocation))
	}
	isSitemap := e.name == "sitemap" || e.name == "loc" && (x.open[0].name == "sitemapindex" || x.top().name == "sitemap")
	for _, text := range slices.Compact(x.misplaced) {
		if err := x.emitURL(text, isSitemap); err != nil {
			return err
		}
	}
	return nil
}

// recordDepth returns the place in x.open of the record being read, or -1.
func (x *xmlReader) recordDepth() int {
	return slices.IndexFunc(x.open, func(e element) bool { return e.role == record })
}

// isOwn reports whether e belongs to the file's format, not to an extension of it.
func (x *xmlReader) isOwn(e element) bool { return e.prefix == "" || e.prefix == x.open[0].prefix }

func (x *xmlReader) isFeed() bool {
	return x.open[0].name != "urlset" && x.open[0].name != "sitemapindex"
}
