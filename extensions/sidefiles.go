package extensions

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/text/urls"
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
	return cr.hook.ReadSitemaps(c, site, nil)
}

// Client returns a client for files that are not pages, such as sitemaps. It obeys
// robots.txt and the pace, and uses c's present transport, timeout and cookies. Its
// requests are not counted or checked for opt-outs. They carry only the headers that
// the caller sets, and only User-Agent once a redirect has left the origin.
func (cr *Crawl) Client(c *colly.Collector) (*http.Client, error) {
	chain, err := cr.hook.ChainFor(c)
	if err != nil {
		return nil, err
	}
	return chain.Client(), nil
}

// CheckRobots says what robots.txt makes of req, which is not sent. The file is
// fetched through c if it is not known yet, and its Crawl-delay is applied. When
// robots.txt is ignored, nothing is fetched and every URL is allowed.
func (cr *Crawl) CheckRobots(c *colly.Collector, req *http.Request) robots.Verdict {
	chain, err := cr.hook.ChainFor(c)
	if err != nil {
		return robots.Verdict{Err: err}
	}
	req = req.Clone(req.Context())
	if req.Header == nil {
		req.Header = http.Header{}
	}
	req.Header.Set("User-Agent", cmp.Or(req.UserAgent(), c.UserAgent))
	return chain.Verdict(req)
}
