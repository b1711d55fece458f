package crawler

import (
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/mediatype"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

// parse returns a page's title and all that it leads to: its links, its Refresh
// header, and its entries if it is a sitemap or a feed.
func (c *Crawler) parse(p *page) (parsed htmlpage.Page) {
	switch {
	case p.lists:
		parsed.Links = c.entries(p)
	case mediatype.IsHTML(p.media):
		parsed = htmlpage.Parse(p.body, p.contentType, p.at)
	case mediatype.IsText(p.media):
		_, parsed.Charset = htmlpage.Charset(p.body, p.contentType)
	}
	if refresh := p.header.Get("Refresh"); refresh != "" {
		if link, found := htmlpage.RefreshLink(refresh, p.at); found {
			parsed.Links = append(parsed.Links, link)
		}
	}
	if parsed.Truncated {
		c.warn("limit", p.at, "links").Msg("the page has more links than the limit; the rest are ignored")
	}
	return parsed
}

// addLinks queues what a page leads to.
func (c *Crawler) addLinks(p *page, links []htmlpage.Link) {
	if p.Start {
		c.noteOtherHost(links)
	}
	foundOn, noFollow := safetext.URL(p.at), p.signals.NoFollow()
	for _, link := range links {
		offered := extensions.Link{URL: link.URL, FoundOn: foundOn, Depth: p.Depth + 1, Bulk: p.lists}
		if (noFollow || link.NoFollow) && !c.cfg.IgnoreNofollow {
			offered.Drop = reasonNofollow
		}
		_, _ = c.queue.AddLink(p.Task, offered)
	}
}
