package fetch

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/guard"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// A site chooses where its sitemaps are, so it could send us into our own network. The address guard
// is optional, and needs a transport that it can change. So for sitemaps a host is judged by its name,
// and by where the caller's transport has connected to for it, before anything is sent there.

// publicSiteKey marks the requests for a public site's sitemaps with that site's host.
type publicSiteKey struct{}

func (c *Crawl) isPrivate(host string) bool {
	_, known := c.privateHosts.Load(host)
	return known || guard.NamesPrivateAddress(host)
}

// sitemapGate is the transport that decides where a listing may go, also by a redirect.
type sitemapGate struct {
	crawl   *Crawl
	listing *Listing
	next    http.RoundTripper
}

func (g sitemapGate) RoundTrip(req *http.Request) (*http.Response, error) {
	site := urls.Host(g.listing.Site.URL)
	if err := g.refusal(site, req.URL); err != nil {
		return nil, err
	}
	if !g.crawl.isPrivate(site) {
		req = req.WithContext(context.WithValue(req.Context(), publicSiteKey{}, site))
	}
	return g.next.RoundTrip(req)
}

func (g sitemapGate) refusal(site string, file *url.URL) error {
	switch host := urls.Host(file); {
	case host == site:
	case g.crawl.isPrivate(host) && !g.crawl.isPrivate(site):
		return notFetched(fmt.Sprintf("not fetched: %s is not a public address, as the site's is", host))
	case g.listing.Allows != nil && !g.listing.Allows(file):
		return notFetched(fmt.Sprintf("not fetched: the collector does not allow the host %s", host))
	}
	return nil
}

type notFetched string

func (e notFetched) Error() string { return string(e) }
func (notFetched) Retryable() bool { return false }

// watchAddress notes the hosts that turn out to be private, and stops a request that a public site has led to one.
func watchAddress(h *hop, req *http.Request, next rest) (*http.Response, error) {
	host := urls.Host(req.URL)
	site, mustBePublic := req.Context().Value(publicSiteKey{}).(string)
	if mustBePublic = mustBePublic && host != site; mustBePublic && h.isPrivate(host) {
		return nil, &guard.Error{Host: host, Address: host}
	}
	var proxied atomic.Bool
	var refused atomic.Pointer[guard.Error]
	ctx, cancel := context.WithCancel(req.Context()) // it ends with the attempt
	resp, err := next.RoundTrip(req.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(address string) {
			if name, _, _ := net.SplitHostPort(address); urls.HostName(name) != host {
				proxied.Store(true)
			}
		},
		GotConn: func(info httptrace.GotConnInfo) {
			if info.Conn == nil || info.Reused || proxied.Load() { // a reused one does not show whether it leads to a proxy
				return
			}
			remote, ok := info.Conn.RemoteAddr().(*net.TCPAddr)
			if !ok || guard.Public(remote.AddrPort().Addr()) {
				return
			}
			if h.privateHosts.Store(host, true); mustBePublic {
				refused.Store(&guard.Error{Host: host, Address: remote.IP.String()})
				cancel()
				closeAtOnce(info.Conn) // net/http would write the request before it looks at the context
			}
		},
	})))
	if refusal := refused.Load(); refusal != nil {
		if err == nil {
			attempt.Discard(resp.Body, cancel)
		}
		return nil, refusal
	}
	return resp, err
}

func closeAtOnce(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn() // TLS would first try to say goodbye
	}
	_ = conn.Close()
}
