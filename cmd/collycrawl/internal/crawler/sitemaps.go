package crawler

import (
	"bytes"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/sitemap"
	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/mediatype"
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
	cfg := c.cfg.For(u)
	return !cfg.NoSitemaps && cfg.MaxDepth != 0 && (!c.cfg.HTTPSOnly || u.Scheme == "https")
}

// readSitemaps has those of u's origin read, unless they were before.
func (c *Crawler) readSitemaps(u *url.URL) {
	if c.readsSitemapsOf(u) {
		c.queue.AddSitemaps(u)
	}
}

// endThenList is onEnd, and then reads the sitemaps that waited to see where a named URL leads.
func (c *Crawler) endThenList(t *extensions.Task) error {
	if !t.Named || !c.cfg.needsFolders() {
		return c.onEnd(t)
	}
	p := pageOf(t)
	wasOutside := !c.scope.folders.contain(p.at.String())
	err := c.onEnd(t)
	// If they were read for another named URL, this one's new folder was not yet wanted.
	if _, read := c.listedHosts.Load(urls.Host(p.at)); read && wasOutside && c.scope.folders.contain(p.at.String()) {
		files := c.collector.robots(p.at).Sitemaps
		if len(files) == 0 {
			files = []string{"/sitemap.xml"}
		}
		c.queue.AddSitemaps(p.at, files...)
	}
	c.readSitemaps(p.first)
	return err
}

func (c *Crawler) sitemapHeader(file *url.URL) http.Header {
	c.listed.Store(file.String(), true)
	return c.collector.header(file)
}

// noteListedOrigin remembers that a sitemap lists pages of another origin, whose own sitemaps are then probably the same.
func (c *Crawler) noteListedOrigin(entry extensions.Link, u *url.URL) {
	if c.cfg.needsFolders() {
		c.listedHosts.LoadOrStore(urls.Host(u), true)
	}
	if origin := urls.Origin(u); !strings.HasPrefix(entry.FoundOn, origin+"/") {
		c.listed.LoadOrStore(origin, true)
	}
}

func (c *Crawler) isListed(name string) bool {
	_, listed := c.listed.Load(name)
	return listed
}

// wantsList reports whether a page is of use as a sitemap or a feed, and has a type that one may have.
func (c *Crawler) wantsList(p *page) bool {
	cfg := c.cfg.For(p.at)
	return !cfg.IsTooDeep(p.Depth+1) && mayList(p.at, p.media) && (p.Named || !cfg.NoSitemaps && !c.isListed(p.URL))
}

// sharesSitemaps reports whether a job's URL and its redirects' target have the same sitemaps.
func (c *Crawler) sharesSitemaps(p *page) bool {
	named := c.collector.robots(p.at).Sitemaps
	if len(named) == 0 {
		return c.isListed(urls.Origin(p.at))
	}
	return href.IsAbsolute(named[0]) && slices.Equal(named, c.collector.robots(p.first).Sitemaps)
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

func isNamedSitemap(u *url.URL) bool { return strings.Contains(strings.ToLower(u.Path), "sitemap") }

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
func (c *Crawler) entries(p *page) (pages []htmlpage.Link) {
	at := p.at
	base, spent := href.NewBase(at), 0
	var files []string
	err := sitemap.Read(bytes.NewReader(p.body), func(entry sitemap.Entry) bool {
		spent += base.Cost(entry.URL)
		switch address, host, err := base.ResolveString(entry.URL); {
		case err != nil:
		case !entry.Sitemap, !c.scope.contains(host): // which the queue counts as dropped
			pages = append(pages, htmlpage.Link{URL: address, Host: host})
		case len(files) <= sitemap.MaxFiles: // one too many, so that the walk names its limit
			files = append(files, address)
		}
		return spent <= sitemap.MaxSize
	})
	if err != nil {
		c.warn("sitemap", at, "").Msg(safetext.Clean(err.Error(), 500))
		c.noteGap(gapSitemap, c.shown(at.String())+": "+err.Error())
	} else if spent > sitemap.MaxSize {
		c.warn("limit", at, "links").Msg("the sitemap's URLs pass the size limit; the rest are ignored")
		c.noteGap(gapLinks, c.shown(at.String()))
	}
	if files != nil {
		c.queue.AddSitemaps(at, files...)
	}
	return pages
}

// maxLastmods bounds the memory. For a page past it, only its own headers can spare a request.
const maxLastmods = 1_000_000

// lastmods holds a hash of each page's lastmod in this run's sitemaps. Sites' clocks are often
// wrong, so a lastmod is never read as a time: it only counts as the same as last time, or not.
type lastmods struct {
	mu    sync.Mutex
	pages map[frontier.Key]uint64
}

func (l *lastmods) put(page frontier.Key, lastmod string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pages) < maxLastmods {
		l.pages[page] = uint64(frontier.KeyOf("", lastmod))
	}
}

// get returns 0 for a page without one.
func (l *lastmods) get(page frontier.Key) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pages[page]
}
