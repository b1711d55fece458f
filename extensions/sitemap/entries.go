package sitemap

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// readFile sorts the entries of f into pages, sitemaps to queue, and warnings.
func (w *Walk) readFile(ctx context.Context, f file, body io.Reader, page func(*url.URL)) error {
	links := newResolver(f.url, w.site)
	var bad, foreign errorCount
	var stop error
	spent := 0
	var latest *url.URL
	reader := &fileReader{}
	reader.dated = func(lastmod string) {
		if latest != nil && w.Lastmod != nil {
			w.Lastmod(latest, lastmod)
		}
	}
	reader.yield = func(e Entry) bool {
		latest = nil
		spent += links.base.Cost(e.URL)
		if stop = context.Cause(ctx); spent > MaxSize {
			stop = fmt.Errorf("its URLs, written in full, come to more than %d MiB", MaxSize>>20)
		}
		if stop != nil {
			return false
		}
		switch u, err := links.resolve(e.URL); {
		case err != nil:
			bad.add(fmt.Errorf("entry %d: %w", reader.count, err))
		case !e.Sitemap:
			if w.HashRoutes {
				u = urls.WithRoute(u, e.URL)
			}
			latest = u
			page(u)
		case links.isOwnHost(u.Hostname()):
			w.enqueue(file{url: u, depth: f.depth + 1})
		default:
			foreign.add(errors.New(safetext.URL(u)))
		}
		return true
	}
	err := reader.read(body)
	w.found = w.found || reader.isSitemap
	if f.guessed && errors.Is(err, errNotSitemap) {
		return fmt.Errorf("%w: %w", ErrMissing, err)
	}
	return joinErrors(err, stop, bad.summary("bad entries"), foreign.summary("sitemaps on other hosts"))
}

// A resolver makes the references in one file absolute.
type resolver struct {
	base   href.Base
	scheme string
	hosts  [2]string
}

func newResolver(file, site *url.URL) resolver {
	return resolver{href.NewBase(file), file.Scheme, [2]string{withoutWWW(file.Hostname()), withoutWWW(site.Hostname())}}
}

func withoutWWW(host string) string { return strings.TrimPrefix(urls.HostName(host), "www.") }

func (r resolver) isOwnHost(host string) bool {
	host = withoutWWW(host)
	return host == r.hosts[0] || host == r.hosts[1]
}

func (r resolver) resolve(ref string) (*url.URL, error) {
	if !href.IsAbsolute(ref) {
		first, _, _ := strings.Cut(ref, "/")
		host, _, _ := strings.Cut(first, ":")
		switch {
		case host != "" && (r.isOwnHost(host) || strings.HasPrefix(host, "www.")):
			ref = r.scheme + "://" + ref // only the scheme was left out
		case strings.ContainsAny(first, " \t\r\n"):
			return nil, errors.New("not a URL")
		}
	}
	u, err := r.base.Resolve(ref)
	if err != nil {
		return nil, err
	}
	u.User = nil
	return u, nil
}

// An errorCount folds many faults of one kind into one warning.
type errorCount struct {
	count int
	first error
}

func (t *errorCount) add(err error) {
	t.count, t.first = t.count+1, cmp.Or(t.first, err)
}

func (t *errorCount) summary(what string) error {
	if t.count == 0 {
		return nil
	}
	return fmt.Errorf("%s passed over: %d (first: %w)", what, t.count, t.first)
}

// joinErrors is errors.Join on one line.
func joinErrors(errs ...error) error {
	var all error
	for _, err := range errs {
		if all == nil {
			all = err
		} else if err != nil {
			all = fmt.Errorf("%w; %w", all, err)
		}
	}
	return all
}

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
