// Package linkcheck is the command "links". It crawls a site or reads a folder, collects every
// reference in a table, then asks other sites for theirs, and judges each link at the end.
package linkcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urlid"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/text/href"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// Check is one run: Start, then Run, then Links or a report.
type Check struct {
	// Folder, if set, is checked in place of start URLs.
	Folder string
	// Offline leaves other sites out, and OtherSitesTime bounds the time spent on them.
	Offline        bool
	OtherSitesTime time.Duration
	AcceptStatus   []int

	cfg   crawler.Config
	site  *crawler.Site
	queue *extensions.Queue
	table
	// elsewhere holds the documents of other sites. They come last, when it is known whose anchors are needed.
	elsewhere []*document
	// answered is set once any site has, and farAnswered once one has that is not on this machine.
	answered, farAnswered bool
	// gaps says why the site was not checked whole, and networkDown is set if that seems to be so.
	gaps        []string
	networkDown bool
}

// Start prepares the check of the sites at starts, or of the Folder.
func (c *Check) Start(cfg crawler.Config, starts []*url.URL) (err error) {
	c.cfg, c.documents, c.targets = cfg, map[string]*document{}, map[targetKey]*target{}
	if c.site, starts, err = crawler.NewSite(cfg, starts); err != nil {
		return err
	}
	c.site.OnRequest(c.onRequest)
	c.site.SetRedirectHandler(c.onRedirect)
	c.site.OnResponseHeaders(c.onHeaders)
	c.site.OnResponse(c.onBody)
	c.queue, err = c.site.Crawl().Queue(
		extensions.WithQueueMaxPages(cfg.MaxPages), cfg.PageCaps(), extensions.WithQueueBackPressure(), extensions.OnQueueEnd(c.onEnd),
		extensions.WithQueueFilter(c.addListed), extensions.WithQueueSitemapHeader(c.site.Header),
	)
	if err != nil {
		return err
	}
	for _, u := range starts {
		if own := cfg.For(u); !own.NoSitemaps && own.MaxDepth != 0 {
			c.queue.AddSitemaps(u)
		}
		d, isNew := c.document(u.String())
		d.named, d.onSite = true, true
		if c.target(d, ""); isNew {
			c.enqueue(d)
		}
	}
	return nil
}

// Stats returns the counts of requests so far.
func (c *Check) Stats() progress.Stats { return c.site.Crawl().Stats() }

// Run checks every link. It fails if ctx ends, or the folder cannot be read.
func (c *Check) Run(ctx context.Context) (err error) {
	defer c.site.Crawl().Close()
	if c.texts, err = newTexts(); err != nil {
		return err
	}
	defer c.texts.close()
	if c.Folder != "" {
		if err := c.readFolder(ctx); err != nil {
			return err
		}
	}
	c.site.Context = ctx
	if err := c.queue.Run(c.site.Collector); err != nil {
		return err
	}
	for _, d := range c.elsewhere {
		c.enqueue(d)
	}
	limited, cancel := context.WithTimeout(ctx, c.OtherSitesTime)
	defer cancel()
	c.site.Context = limited
	if err := c.queue.Run(c.site.Collector); err != nil && (ctx.Err() != nil || limited.Err() == nil) {
		return err
	}
	c.conclude()
	return c.readTexts()
}

func (c *Check) enqueue(d *document) {
	_, _ = c.queue.AddLink(nil, extensions.Link{URL: d.url, Depth: d.depth, Named: true}) // a queue in memory takes every URL that parses
}

// addContent takes in a document of the site that has been read.
func (c *Check) addContent(from *document, at *url.URL, found content) {
	base := href.NewBase(at)
	if found.base != nil {
		if u, err := base.Resolve(*found.base); err == nil {
			base = href.NewBase(u)
		}
	}
	// Resolving is most of the work, and needs no lock.
	type resolved struct {
		address string
		err     error
	}
	all, spent := map[string]resolved{}, 0
	for _, ref := range found.references {
		before, _, _ := strings.Cut(ref.url, "#")
		if _, known := all[before]; !known && spent <= maxResolved {
			spent += base.Cost(before)
			address, _, err := base.ResolveString(href.EncodeQuery(before, found.queryCharset))
			all[before] = resolved{address, err}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if spent > maxResolved {
		c.gaps = append(c.gaps, c.shown(from.url)+" has more links than the limit")
	}
	page := c.addPage(from.url)
	for _, ref := range found.references {
		before, fragment, _ := strings.Cut(ref.url, "#")
		scheme := href.Scheme(ref.url)
		switch to, known := all[before]; {
		case !known, errors.Is(to.err, urls.ErrNotWeb), scheme != "" && scheme != "http" && scheme != "https":
		case to.err != nil:
			d, _ := c.document(ref.url)
			d.verdict = broken("invalid-url")
			c.addSource(c.target(d, ""), page, ref.text)
		default:
			if d, isDue := c.admit(to.address, from.depth+1); d != nil {
				if c.addSource(c.target(d, fragment), page, ref.text); isDue {
					c.enqueue(d)
				}
			}
		}
	}
}

// maxResolved bounds the bytes of one document's URLs, written in full.
const maxResolved = 64 << 20

// admit returns the document at an address, or nil if that is not checked. isDue is set if it is to be queued now. It needs c.mu.
func (c *Check) admit(address string, depth int) (d *document, isDue bool) {
	if d = c.documents[address]; d != nil {
		return d, false
	}
	u, err := url.Parse(address)
	inFolder := strings.HasPrefix(address, folderOrigin+"/")
	if err != nil || u.Path == "/cdn-cgi/l/email-protection" || c.Offline && !inFolder && !c.site.Contains(u) {
		return nil, false
	}
	d, _ = c.document(address)
	d.depth, d.onSite = depth, c.crawls(u, depth)
	switch reason := c.refusal(u); {
	case reason != "":
		d.verdict = unchecked(reason)
	case inFolder: // readFolder looks for it
	case c.site.Contains(u) && d.onSite:
		return d, true
	default:
		c.elsewhere = append(c.elsewhere, d)
	}
	return d, false
}

// crawls reports whether the links of a document at u are checked too.
func (c *Check) crawls(u *url.URL, depth int) bool {
	return c.site.Crawls(u) && !c.cfg.For(u).IsTooDeep(depth)
}

// refusal returns why u must not be requested, or "".
func (c *Check) refusal(u *url.URL) string {
	switch address := c.shownInFull(u.String()); {
	case slices.ContainsFunc(c.cfg.For(u).Exclude, func(pattern *regexp.Regexp) bool { return pattern.MatchString(address) }):
		return reasonExcluded
	case c.cfg.HTTPSOnly && u.Scheme != "https":
		return "not-https"
	case c.site.Acts(u):
		return "action"
	case c.site.Contains(u) && urlid.IsRunaway(u.EscapedPath()):
		return extensions.ReasonTrap
	}
	return ""
}

// addListed is the queue's filter, which only sitemap entries reach.
func (c *Check) addListed(link extensions.Link, _ *url.URL) (reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	d, isDue := c.admit(link.URL, link.Depth)
	if d != nil {
		c.addSource(c.target(d, ""), c.addPage(link.FoundOn), "<loc>")
	}
	if !isDue {
		return progress.OutOfScope
	}
	return ""
}

// conclude gives a verdict to what has none, and takes back those that our own network may have caused.
func (c *Check) conclude() {
	doubtful, ours := map[string]bool{}, false
	for _, d := range c.documents {
		if u, err := url.Parse(d.url); d.doubtful && err == nil && (d.ours || !isLoopback(u)) {
			doubtful[urls.Host(u)], ours = true, ours || d.ours
		}
	}
	const mostThatMayAllBeGone = 2
	c.networkDown = !c.farAnswered && (ours || len(doubtful) > mostThatMayAllBeGone || len(doubtful) > 0 && !c.answered && c.Folder == "")
	missed := 0
	for _, d := range c.documents {
		switch {
		case d.Result == "" && d.final == nil && d.onSite:
			d.verdict = unchecked(extensions.ReasonMaxPages)
		case d.Result == "" && d.final == nil:
			d.verdict = unchecked(reasonTime)
		case d.doubtful && c.networkDown:
			d.verdict = unchecked(reasonOffline)
		}
		// What the site or the user keeps from us is no gap, unless the check was to begin there.
		isKept := slices.Contains([]string{extensions.ReasonRobots, extensions.ReasonPrivateAddress, reasonExcluded, reasonLogin, "forbidden", "action", "not-https"}, d.Reason)
		if d.onSite && d.final == nil && (d.Result == Unchecked && !isKept || d.isPage && d.Status/100 == 2 && !d.read) {
			missed++
		}
	}
	for _, d := range c.documents {
		if end := cmp.Or(d.final, d); d.named && (!end.onSite || c.target(d, "").judge().Result == Unchecked) {
			c.gaps = append(c.gaps, c.shown(d.url)+" could not be read, or leads to another site")
		}
	}
	if missed > 0 {
		c.gaps = append(c.gaps, fmt.Sprintf("%d of the site's own URLs could not be read", missed))
	}
	if len(c.queue.SitemapFaults()) > 0 {
		c.gaps = append(c.gaps, "a sitemap could not be read")
	}
	if c.networkDown {
		c.gaps = append(c.gaps, "our own network seems to be down, so no link is called broken for want of an answer")
	}
	slices.Sort(c.gaps)
}

func isLoopback(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname())
	return address.IsLoopback() || u.Hostname() == "localhost"
}
