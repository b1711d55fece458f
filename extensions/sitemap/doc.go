// Package sitemap finds a site's sitemaps and streams the URLs in them.
//
// [URLs] lists a site's pages in one loop. A [Walk] does the same one file at a
// time, for a crawler that schedules its own requests. [Read] parses one file.
//
// The package neither paces its requests nor consults robots.txt: give it a
// client that does.
//
// # Entries
//
// The entries of a file are:
//
//   - in a urlset, url/loc, but not images, videos or xhtml:link;
//   - in a sitemapindex, sitemap/loc, which may be another index;
//   - in RSS, item/link, or else a guid that is a permalink;
//   - in Atom, entry/link whose rel is "alternate" or absent, with xml:base applied;
//   - in text, one absolute URL a line, apart from blank lines and # comments.
//
// XML may have any namespace, prefix or letter case, CDATA, junk around the root and
// missing end tags inside it. A bare ampersand stays as it is, and entities that a
// DTD defines are not expanded. UTF-8, UTF-16 and Latin-1 are recognised by their
// bytes; any other charset needs an XML declaration.
//
// A misplaced URL is still read if it stands directly in url or sitemap, in an
// element inside loc, in a link, location, url or uri element, in a loc or href
// attribute, or in a loc outside any entry. Other entries without a URL are passed
// over and reported together, once a file.
package sitemap

import "time"

// Limits on what a site can make this package do. Reaching one is an error
// that names it, and the entries read until then are kept.
const (
	// MaxSize is the most bytes read of one file, both as sent and inflated.
	MaxSize = 50 << 20
	// MaxEntries is the most entries read of one file: ten times what the
	// protocol allows, since real sites overstep that.
	MaxEntries = 500_000
	// MaxDepth is the most indexes that may stand above a file.
	MaxDepth = 5
	// MaxFiles is the most files fetched for one site.
	MaxFiles = 1000
	// MaxURLs is the most pages that [URLs] yields for one site.
	MaxURLs = 5_000_000
)

const (
	maxToken      = 2 << 20  // bytes of one tag, text or comment
	maxBase       = 2048     // bytes of an xml:base
	maxLine       = 64 << 10 // bytes of one line of a text sitemap
	maxName       = 100      // bytes of an element's name that are compared
	maxNesting    = 100
	maxGzipLayers = 3

	// A body must bring minProgress bytes in each stallTime of waiting for it,
	// and end within maxBodyTime of waiting.
	minProgress = 16 << 10
	stallTime   = 30 * time.Second
	maxBodyTime = 5 * time.Minute
)
