package extensions_test

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// addressedConn is an in-memory connection that claims to lead to an address.
type addressedConn struct {
	net.Conn
	remote netip.AddrPort
}

func (c addressedConn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.remote) }

// pretendAddresses makes every name that begins with "inner" seem private, and all others public.
func (r *rig) pretendAddresses() {
	transport := r.Transport()
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		remote := "203.0.113.7:80"
		if strings.HasPrefix(address, "inner") {
			remote = "10.0.0.7:80"
		}
		conn, err := r.Dial(ctx, network, address)
		return addressedConn{conn, netip.MustParseAddrPort(remote)}, err
	}
	r.c.WithTransport(transport)
}

func TestASitemapOnAnotherHostIsFetchedOnlyIfThatIsAllowedAndNoMorePrivate(t *testing.T) {
	for name, c := range map[string]struct {
		site, host, proxy string
		allowed, denied   []string
		fetched           bool
	}{
		"public":                     {site: "site.test", host: "cdn.test", fetched: true},
		"allowed":                    {site: "site.test", host: "cdn.test", allowed: []string{"site.test", "cdn.test"}, fetched: true},
		"not allowed":                {site: "site.test", host: "cdn.test", allowed: []string{"site.test"}},
		"disallowed":                 {site: "site.test", host: "cdn.test", denied: []string{"cdn.test"}},
		"a private address":          {site: "site.test", host: "10.0.0.7"},
		"private although allowed":   {site: "site.test", host: "localhost", allowed: []string{"site.test", "localhost"}},
		"a name for one":             {site: "site.test", host: "inner.test"},
		"the site is private":        {site: "10.0.0.8", host: "inner.test", fetched: true},
		"the site's name is private": {site: "inner-site.test", host: "10.0.0.7", fetched: true},
		"only the proxy is private":  {site: "site.test", host: "cdn.test", proxy: "http://inner-proxy.test", fetched: true},
		"private behind a proxy":     {site: "site.test", host: "10.0.0.7", proxy: "http://inner-proxy.test"},
	} {
		home, file := "http://"+c.site, "http://"+c.host+"/sitemap-far.xml"
		pages := routes{
			c.site + "/robots.txt": robotsTxt("Sitemap: "+file, "Sitemap: "+home+"/sitemap-moved.xml", "Sitemap: "+home+"/sitemap-own.xml"),
			"/sitemap-moved.xml":   testsite.Redirect(file + "?moved"),
			"/sitemap-far.xml":     testsite.Sitemap(home + "/far"), "/sitemap-own.xml": testsite.Sitemap(home + "/own"),
		}
		for way, crawl := range map[string]func(*rig){
			"Sitemaps": func(r *rig) { r.use(extensions.Sitemaps); r.visit(home + "/") },
			"queue":    func(r *rig) { r.crawlWith(r.queue(extensions.WithQueueSitemaps()), home+"/") },
		} {
			simulateAs(t, name+"/"+way, pages, func(r *rig) {
				if r.pretendAddresses(); c.proxy != "" {
					must(r.T, r.c.SetProxy(c.proxy))
				}
				r.c.AllowedDomains, r.c.DisallowedDomains = c.allowed, c.denied
				r.polite()
				crawl(r)
				equal(r.T, "its own sitemap's page", slices.Contains(r.read.all(), "/own"), true)
				equal(r.T, "the other's page", slices.Contains(r.read.all(), "/far"), c.fetched)
				equal(r.T, "any request to the host", len(r.Arrivals().Host(c.host)) > 0, c.fetched)
				if !c.fetched {
					equal(r.T, "warnings", strings.Count(r.log.String(), `"level":"warn"`), 1)
				}
			})
		}
	}
}
