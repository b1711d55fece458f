package crawler

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/mediatype"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/sitemap"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// sniffSize is how much of a file is read to find out whether it is a sitemap or a feed.
const sniffSize = 32 << 10

var (
	listRoot = regexp.MustCompile(`(?is)^\x{FEFF}?(?:\s|<\?[^>]*>|<!--.*?-->)*<(?:\w+:)?(?:urlset|sitemapindex|rss|rdf|feed)[\s>]`)
	listName = regexp.MustCompile(`(?i)sitemap|feed|\.(?:xml|rss|atom)\b`)
)

func (c *Crawler) readsSitemapsOf(u *url.URL) bool {
	return !c.cfg.NoSitemaps && c.cfg.MaxDepth != 0 && (!c.cfg.HTTPSOnly || u.Scheme == "https")
}

func (c *Crawler) listing(origin *url.URL) (fetch.Chain, *fetch.Listing, error) {
	listing := &fetch.Listing{Site: c.fetcher.request(origin), Header: func(file *url.URL) http.Header {
		c.listed.Add(frontier.KeyOf(file.String()))
		return c.fetcher.header(file)
	}}
	if c.state != nil {
		listing.Lastmod = func(page *url.URL, lastmod string) { c.lastmods.put(c.pageKey(page), lastmod) }
	}
	return c.fetcher.chain, listing, nil
}

func (c *Crawler) addListed(origin, entry *url.URL, file string) bool {
	if entry.Host != origin.Host || entry.Scheme != origin.Scheme {
		c.listed.Add(frontier.KeyOf(urls.Origin(entry)))
	}
	job := c.foundJob(entry.String(), urls.Host(entry), frontier.Bulk, 1)
	job.FoundOn = file
	reason := c.addFound(job, false)
	return reason == "" || reason == fetch.ReasonDuplicate
}

// sharesSitemaps reports whether a job's URL and its redirects' target have the same sitemaps.
func (c *Crawler) sharesSitemaps(ctx context.Context, t *task) bool {
	namedFor := func(u *url.URL) []string {
		return c.fetcher.chain.Verdict(c.fetcher.request(u).WithContext(ctx)).Sitemaps
	}
	named := namedFor(t.Work.URL)
	if len(named) == 0 {
		return c.listed.Has(frontier.KeyOf(urls.Origin(t.Work.URL)))
	}
	first, err := url.Parse(t.URL)
	return err == nil && href.IsAbsolute(named[0]) && slices.Equal(named, namedFor(first))
}

// mayList reports whether an answer of this type is worth a look for a sitemap or a feed.
func mayList(u *url.URL, media string) bool {
	switch media {
	case "application/gzip", "application/x-gzip", "application/octet-stream":
		return listName.MatchString(u.Path)
	case "image/svg+xml":
		return false
	}
	return media == "" || strings.HasPrefix(media, "text/") || strings.HasSuffix(media, "xml")
}

// mayBeLargeList reports whether an answer that is too large for a page may be a sitemap.
// If its length was stated, none of it has been read.
func (r *response) mayBeLargeList(u *url.URL) bool {
	return r.lists || r.Response != nil && mayList(u, r.media) && strings.Contains(strings.ToLower(u.Path), "sitemap")
}

// isList reports whether a file that begins with head is a sitemap or a feed.
func isList(u *url.URL, media string, head []byte, named bool) (found bool) {
	head = head[:min(len(head), sniffSize)]
	if mediatype.IsHTML(media) || strings.HasPrefix(media, "text/") && !strings.HasSuffix(media, "xml") {
		// Any text may mention a URL, so it must also begin like a list.
		isText := !mediatype.IsHTML(media) && (named || listName.MatchString(u.Path)) && bytes.HasPrefix(bytes.TrimLeft(head, "\uFEFF \r\n"), []byte("http"))
		if !isText && !listRoot.Match(head[:min(len(head), 1024)]) {
			return false
		}
	}
	_ = sitemap.Read(bytes.NewReader(head), func(sitemap.Entry) bool { // head may end anywhere
		found = true
		return false
	})
	return found
}

// entries returns the pages in a sitemap or feed that came as a page. The sitemaps that it names are queued.
func (c *Crawler) entries(t *task, body []byte) (pages []htmlpage.Link) {
	at := t.Work.URL
	base, spent := href.NewBase(at), 0
	var files []string
	err := sitemap.Read(bytes.NewReader(body), func(entry sitemap.Entry) bool {
		spent += base.Cost(entry.URL)
		switch address, host, err := base.ResolveString(entry.URL); {
		case err != nil:
		case !entry.Sitemap:
			pages = append(pages, htmlpage.Link{URL: address, Host: host})
		case !c.scope.contains(host):
			c.drop(newJob(address, host, frontier.Bulk, 0), c.scope.refuses(host, address))
		case len(files) <= sitemap.MaxFiles: // one too many, so that the walk names its limit
			files = append(files, address)
		}
		return spent <= sitemap.MaxSize
	})
	if err != nil {
		c.fetcher.Warn("sitemap", urls.Host(at), "").Str("url", safetext.URL(at)).Msg(safetext.Clean(err.Error(), 500))
	} else if spent > sitemap.MaxSize {
		c.fetcher.Warn("limit", urls.Host(at), "links").Str("url", safetext.URL(at)).Msg("the sitemap's URLs pass the size limit; the rest are ignored")
	}
	if files != nil {
		c.queue.ListFiles(at, files)
	}
	return pages
}
