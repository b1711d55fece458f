package fetch

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// Job returns a Crawl that shares with c all that concerns the sites. Its settings and counters are its own.
func (c *Crawl) Job() *Crawl {
	limiter, _ := c.Limiter.Job() // only an option can fail
	return newCrawl(c.sites, limiter, c)
}

// Root returns the Crawl that c is a job of, or else c.
func (c *Crawl) Root() *Crawl { return cmp.Or(c.parent, c) }

var lastClientID atomic.Uint64

// NewClientID returns a value for Chain.ClientID that no other client has.
func NewClientID() uint64 { return lastClientID.Add(1) }

// hasCompany reports whether c is a job's, or another client has sent requests for its crawl.
func (c Chain) hasCompany() bool {
	if c.firstClient.CompareAndSwap(0, c.ClientID); c.parent != nil || c.firstClient.Load() != c.ClientID {
		c.severalClients.Store(true)
	}
	return c.severalClients.Load()
}

var errProxyAuth = errors.New("the proxy answered 407 Proxy Authentication Required")

// blameClient marks a failure of the client's own proxy or certificates, so that other clients suffer
// neither a hold nor a missing robots.txt for it. A crawl's only client waits it out as an outage.
func blameClient(h *hop, req *http.Request, next rest) (*http.Response, error) {
	isolated, kind := h.hasCompany(), retry.MarksOf(req.Context()).Kind
	if !isolated && !isShared(kind) {
		return next.RoundTrip(req)
	}
	var atProxy atomic.Bool // a proxy that hangs leaves no other trace than this
	resp, err := next.RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		GetConn: func(address string) { atProxy.Store(!isAddressOf(req.URL, address)) },
		GotConn: func(httptrace.GotConnInfo) { atProxy.Store(false) },
	})))
	if err == nil && resp != nil && resp.StatusCode == http.StatusProxyAuthRequired && isShared(kind) {
		_ = resp.Body.Close()
		resp, err = nil, errProxyAuth // as an answer it would mean that the site has no such file
	}
	if err != nil && (atProxy.Load() || retry.OfClient(err)) {
		err = &retry.ClientError{Err: retry.ExplainTunnel(err), Isolated: isolated}
	}
	return resp, err
}

// isShared reports whether one fetch of such a file serves all clients.
func isShared(kind retry.Kind) bool { return kind == retry.Robots || kind == retry.TDMRep }

func isAddressOf(u *url.URL, address string) bool {
	host, port, _ := net.SplitHostPort(address)
	if u.Port() == "" {
		return urls.HostName(host) == urls.Host(u) && (port == "80" || port == "443")
	}
	return urls.HostName(host) == urls.Host(u) && port == u.Port()
}
