package extensions

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/sitemap"
	"github.com/collycrawl/collycrawl/internal/base/sidefile"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// ReadSitemaps returns the pages that a site's sitemaps list, each once, and sets
// the progress total. The sitemaps are those that robots.txt names, or else
// /sitemap.xml. Pages outside the site's registrable domain are dropped and counted.
//
// A site without sitemaps gives no pages and no error. After a broken sitemap,
// the pages that could be read are returned with the error.
func (cr *Crawl) ReadSitemaps(c *colly.Collector, siteURL string) ([]string, error) {
	site, err := urls.Resolve("", siteURL)
	if err != nil {
		return nil, fmt.Errorf("extensions: the site's URL: %w", err)
	}
	header := http.Header{}
	if c != nil && c.Headers != nil {
		header = c.Headers.Clone()
	}
	return cr.readSitemaps(c, site, header)
}

func (cr *Crawl) readSitemaps(c *colly.Collector, site *url.URL, header http.Header) ([]string, error) {
	client, err := cr.Client(c)
	if err != nil {
		return nil, err
	}
	if header.Get("User-Agent") == "" {
		header.Set("User-Agent", c.UserAgent)
	}
	// The same headers as for robots.txt: none that are about one page.
	header = sidefile.NewRequest(&http.Request{URL: site, Header: header}, "/").Header
	ctx, host := contextOf(c), urls.Host(site)
	cr.tracker.BeginListing(host)
	defer cr.tracker.EndListing(host)

	verdict := cr.CheckRobots(c, (&http.Request{URL: site, Header: header}).WithContext(ctx))
	walk, scope := sitemap.NewWalk(site, verdict.Sitemaps), progress.Scope(host)
	start := cr.ledger.identify(site, nil)
	var listed []string
	var problems []error
	seen := map[uint64]bool{}
	for walk.Next() != nil && ctx.Err() == nil {
		pages := []page{start}
		err := walk.Step(ctx, siteClient{client, urls.Origin(site), header}, func(u *url.URL) {
			p := cr.ledger.identify(u, nil)
			switch {
			case seen[p.key] || len(seen) >= sitemap.MaxURLs:
				return
			case progress.Scope(p.host) == scope:
				listed, pages = append(listed, u.String()), append(pages, p)
			default:
				cr.drop(u)
			}
			seen[p.key] = true
		})
		if walk.Found() {
			cr.ledger.list(host, pages)
		}
		if err == nil && len(seen) >= sitemap.MaxURLs {
			err = fmt.Errorf("the sitemaps list more than %d URLs; the rest are ignored", sitemap.MaxURLs)
		}
		if err != nil && !errors.Is(err, sitemap.ErrMissing) {
			cr.once.Event(&cr.settings.Load().log, "sitemap", host, "").Msg(err.Error())
			problems = append(problems, err)
		}
		if len(seen) >= sitemap.MaxURLs {
			break
		}
	}
	return listed, errors.Join(append(problems, ctx.Err())...)
}

// visitSitemaps is the Sitemaps plugin.
func (cr *Crawl) visitSitemaps(c *colly.Collector, r *colly.Request) {
	if r.Depth > 1 || r.IsAbort() || !urls.IsWeb(r.URL) || !cr.firstListing(r.URL) {
		return
	}
	listed, _ := cr.readSitemaps(c, r.URL, r.Headers.Clone()) // its errors are logged
	take := cr.settings.Load().onSitemapURL
	for _, address := range listed {
		u, err := url.Parse(address)
		if err != nil || contextOf(c).Err() != nil {
			continue
		}
		cr.firstListing(u) // its origin's pages are in this list already
		switch {
		case take != nil:
			take(address)
		case address == r.URL.String():
		default:
			cr.visitListed(c, u)
		}
	}
}

func (cr *Crawl) visitListed(c *colly.Collector, u *url.URL) {
	err := c.Visit(u.String())
	// An error from the client is about a redirect, and has been counted.
	if _, fromClient := errors.AsType[*url.Error](err); outOfScope(err) && !fromClient {
		cr.ledger.unlist(cr.ledger.identify(u, nil))
		cr.drop(u)
	} else if errors.Is(err, colly.ErrMaxRequests) {
		cr.ledger.unlist(cr.ledger.identify(u, nil))
		cr.tracker.Drop("max-pages", 1)
	}
}

func (cr *Crawl) firstListing(u *url.URL) bool {
	_, known := cr.listedOrigins.LoadOrStore(urls.Origin(u), true)
	return !known
}

func (cr *Crawl) drop(u *url.URL) {
	cr.tracker.Drop(progress.OutOfScope, 1)
	cr.logOutOfScope(u)
}

// siteClient sends the user's headers to the site's own origin, and only the user agent elsewhere.
type siteClient struct {
	client *http.Client
	origin string
	header http.Header
}

func (s siteClient) Do(req *http.Request) (*http.Response, error) {
	req.Header = onlyUserAgent(s.header)
	if urls.Origin(req.URL) == s.origin {
		req.Header = s.header.Clone()
	}
	return s.client.Do(req)
}
