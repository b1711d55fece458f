package crawler

import (
	"net/url"
	"strings"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urlid"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/text/mediatype"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// An error from the queue's store is left unchecked here: it stops the queue, and Run returns it.

// AddSeed adds a URL that the user gave, as an argument if start is set and else in
// a list. Its host joins the crawl's scope. It must be called before Run.
func (c *Crawler) AddSeed(u *url.URL, start bool) {
	c.noteCredentials(u)
	u = c.collector.addOrigin(c.cfg.routed(u, u.String()))
	address := u.String()
	if host := urls.Host(u); !c.scope.named[host] {
		c.scope.named[strings.Clone(host)] = true
		c.note(topicSeeds, host)
	}
	if c.cfg.needsFolders() {
		c.scope.folders.name(address)
	}
	reason, _ := c.queue.AddLink(nil, extensions.Link{URL: address, Bulk: true, Named: true, Start: start})
	// Under NoParent a new URL's redirects must be known first, since they decide which entries are wanted.
	if !c.cfg.needsFolders() || reason == extensions.ReasonDuplicate {
		c.readSitemaps(u)
	}
}

// Offer adds a URL to the running crawl, and returns "" or the reason why it did not.
func (c *Crawler) Offer(u *url.URL, bulk bool) (reason string) {
	if c.ended.Load() {
		return reasonEnded
	}
	bare := *c.cfg.routed(u, u.String())
	bare.User = nil
	link := extensions.Link{URL: bare.String(), Bulk: bulk}
	if c.queue.IsFull(urls.Host(u)) {
		link.Drop = extensions.ReasonMaxPages
	}
	reason, _ = c.queue.AddLink(nil, link)
	return reason
}

// Sync returns when all URLs that were accepted are safe in the state, if there is one.
func (c *Crawler) Sync() error {
	if c.store == nil {
		return nil
	}
	return c.store.Sync()
}

// refuses returns why a URL that was found is left out, or "".
func (c *Crawler) refuses(link extensions.Link, u *url.URL) string {
	if link.Bulk && link.Depth == 1 { // a sitemap's entry
		c.noteListedOrigin(link, u)
	}
	if !c.scope.contains(urls.Host(u)) {
		return progress.OutOfScope
	}
	reason := c.scope.filters(link.URL, frontier.Job{})
	if reason == "" && !link.Bulk && link.Depth > 0 && link.Drop == "" && urlid.IsRunaway(strings.TrimPrefix(u.EscapedPath(), "/")) {
		c.warn("trap", u, "repeats").Msg("the path repeats itself; links like it are not followed")
		return extensions.ReasonTrap
	}
	if reason == "" && c.cfg.For(u).IsTooDeep(link.Depth) {
		return fetch.ReasonMaxDepth
	}
	return reason
}

// parse returns a page's title and all that it leads to: its links, its Refresh
// header, and its entries if it is a sitemap or a feed.
func (c *Crawler) parse(p *page) (parsed htmlpage.Page) {
	switch {
	case p.lists:
		parsed.Links = c.entries(p)
	case mediatype.IsHTML(p.media) && c.scope.avoidsActions():
		parsed = htmlpage.ParseWithActions(p.body, p.contentType, p.at)
	case p.pdf.doc != nil:
		parsed = p.pdf.page()
	case mediatype.IsHTML(p.media):
		parsed = htmlpage.Parse(p.body, p.contentType, p.at)
	case htmlpage.IsMarkdown(p.media, p.at):
		parsed = htmlpage.ParseMarkdown(p.body, p.contentType, p.at)
	case mediatype.IsText(p.media):
		_, parsed.Charset = mediatype.Charset(p.body, p.contentType)
	}
	if c.noteShell(p, len(parsed.Links)); p.rendered {
		parsed.Links = append(parsed.Links, routeLinks(p)...)
	}
	if refresh := p.header.Get("Refresh"); refresh != "" {
		if link, found := htmlpage.RefreshLink(refresh, p.at); found {
			parsed.Links = append(parsed.Links, link)
		}
	}
	if parsed.Truncated {
		c.warn("limit", p.at, "links").Msg("the page has more links than the limit; the rest are ignored")
		c.noteGap(gapLinks, c.shown(p.at.String()))
	}
	c.learnSessions(p, parsed.Links)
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
		if link.Acts {
			c.scope.actions.Store(frontier.KeyOf(c.canonical(link.URL)), true) // for scope.filters
		}
		_, _ = c.queue.AddLink(p.Task, offered)
	}
}
