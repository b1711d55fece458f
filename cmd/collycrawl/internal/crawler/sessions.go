package crawler

import (
	"net/url"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urlid"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// canonical leaves out a URL's session and tracking ids.
func (c *Crawler) canonical(address string) string {
	document, route := urls.CutRoute(address)
	if route != "" { // a sitemap gives them if any site is rendered
		if u, err := url.Parse(document); err == nil && c.cfg.For(u).Renderer == nil {
			route = ""
		}
	}
	return urlid.Strip(document, c.cfg.Params, &c.sessions) + route
}

// sessionless leaves out only its session ids.
func (c *Crawler) sessionless(address string) string {
	document, route := urls.CutRoute(address)
	return urlid.StripSessions(document, c.cfg.Params, &c.sessions) + route
}

// pageKey is the same for all spellings of the page at u.
func (c *Crawler) pageKey(u *url.URL) frontier.Key {
	return frontier.KeyOf(urls.RoutedName(c.canonical(u.String())))
}

// onSessionID is told that a host's parameter has proved to be a session id.
func (c *Crawler) onSessionID(name string) {
	c.note(topicSessions, name)
	c.cfg.Log.Info().Str("event", "session-id").Str("parameter", name).Msg("this is a session id, and is left out of links; --keep-param keeps it")
}

// learnSessions looks at a page for signs that a parameter such as sid is a session id.
func (c *Crawler) learnSessions(p *page, links []htmlpage.Link) {
	if p.lists || p.unchanged {
		return
	}
	at, host := p.at.String(), urls.Host(p.at)
	cookies := func() string { return c.collector.jar.CookieHeader(p.at) }
	own := make([]string, 0, len(links))
	for _, link := range links {
		if link.Host == host {
			own = append(own, link.URL)
		}
	}
	c.sessions.See(at, p.body, own, cookies)
}
