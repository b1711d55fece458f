package fetch

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/apikey"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// blameClient marks what comes of the client's own proxy, certificates or credentials, so that other clients
// suffer neither a hold nor a wrong robots.txt for it. A crawl's only client waits a failure out as an outage.
func blameClient(h *hop, req *http.Request, next rest) (*http.Response, error) {
	isolated, shared := h.hasCompany(), isShared(retry.MarksOf(req.Context()).Kind)
	if !isolated && !shared {
		return next.RoundTrip(req)
	}
	var way route
	resp, err := next.RoundTrip(way.traced(req))
	proxy := way.proxy.Load()
	// Without a tunnel, a proxy's own failure looks like the site's. One that has ever worked is believed.
	doubted := isolated && proxy != nil && req.URL.Scheme == "http" && !h.goodProxies.has(*proxy)
	switch {
	case err != nil:
		if doubted || proxy != nil && !way.connected.Load() || retry.OfClient(err) {
			err = &retry.ClientError{Err: retry.ExplainTunnel(err), Isolated: isolated}
		}
	case resp == nil:
	case resp.StatusCode == http.StatusProxyAuthRequired && shared, // as an answer it would mean that the site has no such file
		doubted && (resp.StatusCode == http.StatusBadGateway || resp.StatusCode == http.StatusGatewayTimeout):
		_ = resp.Body.Close()
		return nil, &retry.ClientError{Err: proxyError(resp.StatusCode), Isolated: isolated}
	case shared && refusesClient(req, resp, proxy != nil):
		retry.MarkOwnAnswer(resp)
	case proxy != nil && resp.StatusCode < http.StatusInternalServerError && resp.StatusCode != http.StatusProxyAuthRequired:
		h.goodProxies.add(*proxy)
	}
	return resp, err
}

// isShared reports whether one fetch of such a file serves all clients.
func isShared(kind retry.Kind) bool { return kind == retry.Robots || kind == retry.TDMRep }

// refusesClient reports whether another client may be given the file.
func refusesClient(req *http.Request, resp *http.Response, viaProxy bool) bool {
	if resp.StatusCode != http.StatusForbidden {
		return resp.StatusCode == http.StatusUnauthorized
	}
	key, cookies := apikey.Sent(req, resp)
	return key || cookies || viaProxy
}

// hasOwnTimeout reports whether c is a job's that is less patient than its crawl. Its timeouts say nothing of a host.
func (c Chain) hasOwnTimeout() bool {
	const usualTimeout = 10 * time.Second
	limit := cmp.Or(c.Timeout, c.StallTimeout)
	return c.parent != nil && limit > 0 && limit < cmp.Or(c.parent.Settings().StallTimeout, usualTimeout)
}

// proxyError is the status with which a proxy answered for itself.
type proxyError int

func (e proxyError) Error() string {
	return fmt.Sprintf("the proxy answered %d %s", int(e), http.StatusText(int(e)))
}

// Retryable implements the retry policy's interface.
func (e proxyError) Retryable() bool { return e != http.StatusProxyAuthRequired }

// route is how far an attempt has come. A proxy that hangs leaves no other trace.
type route struct {
	proxy     atomic.Pointer[string] // its address, or nil without one
	connected atomic.Bool
}

func (r *route) traced(req *http.Request) *http.Request {
	return req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		GetConn: func(address string) {
			if r.connected.Store(false); !isAddressOf(req.URL, address) {
				r.proxy.Store(&address)
			}
		},
		GotConn: func(httptrace.GotConnInfo) { r.connected.Store(true) },
	}))
}

func isAddressOf(u *url.URL, address string) bool {
	host, port, _ := net.SplitHostPort(address)
	if u.Port() == "" {
		return urls.HostName(host) == urls.Host(u) && (port == "80" || port == "443")
	}
	return urls.HostName(host) == urls.Host(u) && port == u.Port()
}

// Every job may bring a proxy of its own, so they are forgotten together at this many.
const maxGoodProxies = 1000

// proxySet holds addresses.
type proxySet struct {
	mu  sync.Mutex
	all map[string]bool
}

func (s *proxySet) has(address string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.all[address]
}

func (s *proxySet) add(address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all == nil || len(s.all) >= maxGoodProxies {
		s.all = map[string]bool{}
	}
	s.all[address] = true
}
