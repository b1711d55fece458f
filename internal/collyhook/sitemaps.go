package collyhook

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/sitemap"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// ReadSitemaps returns the pages in site's scope that its sitemaps list, and sets the
// progress total. The sitemaps get header, which may be nil for the collector's own.
func (h *Hook) ReadSitemaps(c *colly.Collector, site *url.URL, header http.Header) (listed []string, err error) {
	chain, err := h.ChainFor(c)
	if err != nil {
		return nil, err
	}
	host, ctx := urls.Host(site), Context(c)
	h.Tracker.BeginListing(host)
	defer h.Tracker.EndListing(host)
	seen, uncounted := map[uint64]bool{}, []pageID{h.counter.identify(site, nil)}
	listing := &fetch.Listing{Site: SiteRequest(c, site, header), Wanted: sitemap.MaxURLs, Allows: AllowsHost(c)}
	listing.Entry = func(u *url.URL, _ string) bool {
		id := h.counter.identify(u, nil)
		switch {
		case seen[id.key] || len(seen) >= sitemap.MaxURLs:
			return false
		case progress.Scope(id.host) == progress.Scope(host):
			listed, uncounted = append(listed, u.String()), append(uncounted, id)
		default:
			h.dropOutOfScope(u)
		}
		seen[id.key] = true
		return true
	}
	for more := true; more && err == nil; {
		if more = chain.List(ctx, listing); more {
			err = ctx.Err()
		}
		if listing.Found() {
			h.counter.list(host, uncounted)
			uncounted = nil
		}
	}
	if len(seen) >= sitemap.MaxURLs {
		err = fmt.Errorf("the sitemaps list more than %d URLs; the rest are ignored", sitemap.MaxURLs)
	}
	return listed, errors.Join(append(listing.Problems, err)...)
}

// AllowsHost applies c's lists of domains, as Colly does. Its URL filters are about pages, and do not apply.
func AllowsHost(c *colly.Collector) func(*url.URL) bool {
	return func(u *url.URL) bool {
		host := u.Hostname()
		return !slices.Contains(c.DisallowedDomains, host) && (len(c.AllowedDomains) == 0 || slices.Contains(c.AllowedDomains, host))
	}
}

// SiteRequest returns a request for u with header, or with c's own if that is nil, and with a user agent.
func SiteRequest(c *colly.Collector, u *url.URL, header http.Header) *http.Request {
	if header == nil && c.Headers != nil {
		header = *c.Headers
	}
	req := &http.Request{URL: u, Header: http.Header{}}
	maps.Copy(req.Header, header)
	req.Header.Set("User-Agent", cmp.Or(req.UserAgent(), c.UserAgent))
	return req
}

// VisitSitemaps makes c read an origin's sitemaps when it first visits it directly.
// Their URLs go to the function that take gives or, if that is nil, to c.Visit.
func (h *Hook) VisitSitemaps(c *colly.Collector, take func() func(string)) {
	if !h.readsSitemaps.Put(c, struct{}{}) {
		return
	}
	var origins sync.Map
	isNew := func(u *url.URL) bool {
		_, known := origins.LoadOrStore(urls.Origin(u), true)
		return !known
	}
	c.OnRequest(func(r *colly.Request) {
		if r.Depth > 1 || r.IsAbort() || !urls.IsWeb(r.URL) || !isNew(r.URL) {
			return
		}
		listed, _ := h.ReadSitemaps(c, r.URL, *r.Headers) // its errors are logged
		for _, address := range listed {
			u, err := url.Parse(address)
			if err != nil || Context(c).Err() != nil {
				continue
			}
			isNew(u) // its origin's pages are in this list already
			if take := take(); take != nil {
				take(address)
			} else if address != r.URL.String() {
				h.visitListed(c, u)
			}
		}
	})
}

func (h *Hook) visitListed(c *colly.Collector, u *url.URL) {
	err := c.Visit(u.String())
	// An error from the client is about a redirect, and has been counted.
	if _, fromClient := errors.AsType[*url.Error](err); outOfScope(err) && !fromClient {
		h.counter.unlist(h.counter.identify(u, nil))
		h.dropOutOfScope(u)
	} else if errors.Is(err, colly.ErrMaxRequests) {
		h.counter.unlist(h.counter.identify(u, nil))
		h.Tracker.Drop(fetch.ReasonMaxPages, 1)
	}
}

func (h *Hook) dropOutOfScope(u *url.URL) {
	h.Tracker.Drop(progress.OutOfScope, 1)
	h.logOutOfScope(u)
}

func (h *Hook) logOutOfScope(u *url.URL) {
	h.Warn("drop", urls.Host(u), progress.OutOfScope).Str("url", safetext.URL(u)).Msg("dropping URLs that are out of scope")
}
