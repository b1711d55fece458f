package crawler

import (
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/mediatype"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// parse returns a page's title and all that it leads to: its links, its Refresh
// header, and its entries if it is a sitemap or a feed.
func (c *Crawler) parse(t *task, got *response) (page htmlpage.Page) {
	at := t.Work.URL
	switch {
	case got.lists:
		page.Links = c.entries(t, got.body)
	case mediatype.IsHTML(got.media):
		page = htmlpage.Parse(got.body, got.contentType, at)
	case mediatype.IsText(got.media):
		_, page.Charset = htmlpage.Charset(got.body, got.contentType)
	}
	if refresh := got.Header.Get("Refresh"); refresh != "" {
		if link, found := htmlpage.RefreshLink(refresh, at); found {
			page.Links = append(page.Links, link)
		}
	}
	if page.Truncated {
		c.fetcher.Warn("limit", urls.Host(at), "links").Str("url", safetext.URL(at)).
			Msg("the page has more links than the limit; the rest are ignored")
	}
	return page
}

// addLinks queues what a page leads to.
func (c *Crawler) addLinks(t *task, got *response, links []htmlpage.Link) {
	lane, noFollow := frontier.Discovered, got.Signals.NoFollow()
	if got.lists {
		lane = frontier.Bulk
	}
	if t.Start {
		c.noteOtherHost(links)
	}
	foundOn := safetext.URL(t.Work.URL)
	for _, link := range links {
		job := c.foundJob(link.URL, link.Host, lane, t.Depth+1)
		job.FoundOn = foundOn
		refused := (noFollow || link.NoFollow) && !c.cfg.IgnoreNofollow
		if reason := c.addFound(job, refused); !refused && (reason == "" || reason == fetch.ReasonDuplicate) {
			t.Linked(job.URL, reason == "")
		}
	}
}
