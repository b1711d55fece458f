package crawler

import (
	"net/http"
	"net/url"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/text/secret"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// Site is a crawl's collector and scope without its queue and records, for the link checker. It obeys
// robots.txt and the pace, but no opt-out, since its user keeps nothing of a page.
type Site struct {
	*collector
	scope scope
}

// NewSite returns the site of the named URLs, and those without their passwords.
func NewSite(cfg Config, named []*url.URL) (_ *Site, bare []*url.URL, err error) {
	s := &Site{scope: newScope(&cfg)}
	if s.collector, err = newCollectorWith(withoutOptOuts, &cfg); err != nil {
		return nil, nil, err
	}
	for _, u := range named {
		s.scope.loggedIn = s.scope.loggedIn || u.User != nil || secret.Values(u.RequestURI()) != nil
		u = s.addOrigin(u)
		s.scope.named[urls.Host(u)], bare = true, append(bare, u)
		s.scope.folders.name(u.String())
	}
	return s, bare, s.guard(s.scope.named)
}

func withoutOptOuts(c *colly.Collector, opts ...extensions.Option) (*extensions.Crawl, error) {
	if _, err := extensions.RateLimit(c); err != nil {
		return nil, err
	}
	return extensions.Robots(c, opts...)
}

// Crawl returns the plugins' handle.
func (s *Site) Crawl() *extensions.Crawl { return s.crawl }

// Header returns the headers for a request to u. The user's own go only to the named origins.
func (s *Site) Header(u *url.URL) http.Header { return s.header(u) }

// PrepareHop readies the request that follows a redirect.
func (s *Site) PrepareHop(req *http.Request, via []*http.Request) error {
	return s.prepareHop(req, via)
}

// Contains reports whether u is on one of the site's hosts.
func (s *Site) Contains(u *url.URL) bool { return s.scope.contains(urls.Host(u)) }

// Crawls reports whether a crawl would follow a link to u.
func (s *Site) Crawls(u *url.URL) bool {
	return s.Contains(u) && s.scope.filters(u.String(), frontier.Job{}) == ""
}

// Adopt takes the target of a named URL's redirect for the site, if it is in the same domain.
func (s *Site) Adopt(named, target *url.URL) {
	if progress.Scope(urls.Host(target)) == progress.Scope(urls.Host(named)) {
		s.scope.join(urls.Host(target))
		s.scope.folders.move(named.String(), target.String())
	}
}

// Acts reports whether a request for u might do something in the name of the user's login.
func (s *Site) Acts(u *url.URL) bool { return s.scope.avoidsActions() && s.scope.acts(u.String()) }

// NoteActions tells Acts of the links on a page that show an action.
func (s *Site) NoteActions(body []byte, contentType string, at *url.URL) {
	if !s.scope.avoidsActions() {
		return
	}
	for _, link := range htmlpage.ParseWithActions(body, contentType, at).Links {
		if link.Acts {
			s.scope.actions.Store(frontier.KeyOf(link.URL), true)
		}
	}
}
