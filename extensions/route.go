package extensions

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"

	"github.com/collycrawl/collycrawl/internal/guard"
)

// changes are what must be applied to a copy of the user's transport.
type changes struct {
	proxy        bool
	noKeepAlives bool
	tls          *tls.Config
	guard        *guard.Guard
}

// route is the way out to the network, and the changes that it was built for.
type route struct {
	changes
	sender http.RoundTripper
	err    error
}

// sender returns the user's transport, with whatever has been set on the shell since.
func (b *binding) sender(set *settings) (http.RoundTripper, error) {
	want := changes{
		// SetProxyFunc always turns keep-alives off, also when it sets a nil proxy.
		proxy:        b.shell.Proxy != nil || b.shell.DisableKeepAlives,
		noKeepAlives: b.shell.DisableKeepAlives,
		tls:          b.shell.TLSClientConfig,
		guard:        set.guard,
	}
	if want == (changes{}) {
		if plain, ok := b.ownTransport().(*http.Transport); ok {
			return plain, nil
		}
		return marking{b.crawl, b.ownTransport()}, nil
	}
	current := b.route.Load()
	if current == nil || current.changes != want {
		b.routing.Lock()
		defer b.routing.Unlock()
		if current = b.route.Load(); current == nil || current.changes != want {
			current = &route{changes: want}
			current.sender, current.err = b.build(want)
			b.route.Store(current)
		}
	}
	return current.sender, current.err
}

func (b *binding) build(want changes) (http.RoundTripper, error) {
	own, ok := b.ownTransport().(*http.Transport)
	if !ok && !want.proxy && want.guard != nil {
		return nil, fmt.Errorf("extensions: WithPublicAddressesOnly needs an *http.Transport, and the collector has a %T", b.ownTransport())
	}
	if !ok {
		own = &http.Transport{} // as Colly's SetProxy does
	}
	t := own.Clone()
	// Clone copies the TLS settings that offer HTTP/2, but not the means to speak it.
	t.ForceAttemptHTTP2 = t.ForceAttemptHTTP2 || own.TLSNextProto["h2"] != nil
	t.DisableKeepAlives = t.DisableKeepAlives || want.noKeepAlives
	if want.proxy {
		t.Proxy = func(req *http.Request) (*url.URL, error) {
			if proxy := b.shell.Proxy; proxy != nil {
				return proxy(req)
			}
			return nil, nil
		}
	}
	if want.tls != nil {
		t.TLSClientConfig = want.tls.Clone()
	}
	if want.guard != nil {
		return want.guard.Protect(t)
	}
	return t, nil
}

// insideKey marks a request that already has its turn.
type insideKey struct{ crawl *Crawl }

// marking is a user's transport that may have been wrapped around our own shell.
// A request that comes back in must pass, or it would wait for its own turn.
type marking struct {
	crawl *Crawl
	next  http.RoundTripper
}

func (m marking) RoundTrip(req *http.Request) (*http.Response, error) {
	return m.next.RoundTrip(req.WithContext(context.WithValue(req.Context(), insideKey{m.crawl}, true)))
}
