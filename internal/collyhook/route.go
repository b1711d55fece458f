package collyhook

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/guard"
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

// errUnguardable is a transport whose connections the address guard cannot check.
var errUnguardable = errors.New("extensions: WithPublicAddressesOnly cannot guard the collector's transport")

// The user cannot reach our copy of a transport to close its connections.
const defaultIdleTime = 90 * time.Second

func (b *binding) changes(g *guard.Guard) changes {
	return changes{
		// SetProxyFunc always turns keep-alives off, also when it sets a nil proxy.
		proxy:        b.shell.Proxy != nil || b.shell.DisableKeepAlives,
		noKeepAlives: b.shell.DisableKeepAlives,
		tls:          b.shell.TLSClientConfig,
		guard:        g,
	}
}

func (b *binding) chain() (fetch.Chain, error) {
	sender, err := b.sender()
	chain := b.hook.Chain(sender, unparked(b.client.Timeout))
	chain.Jar, chain.ClientID = b.client.Jar, b.id
	applyCollysTimeout(&chain, b.client)
	return chain, err
}

// sender returns the user's transport, with whatever has been set on the shell since.
func (b *binding) sender() (http.RoundTripper, error) {
	want := b.changes(b.hook.guard.Load())
	if want == (changes{}) {
		if plain, ok := b.ownTransport().(*http.Transport); ok {
			return plain, nil // a marker would copy the request, and hide it from proxyReporter
		}
		return insideMarker{b.hook, b.ownTransport()}, nil
	}
	b.routing.Lock()
	defer b.routing.Unlock()
	if b.route.changes != want {
		if old, ok := b.route.sender.(interface{ CloseIdleConnections() }); ok {
			old.CloseIdleConnections()
		}
		sender, err := b.build(want)
		b.route = route{want, sender, err}
	}
	return b.route.sender, b.route.err
}

// CheckGuard says whether g, which may be nil, could guard c's transport. It changes nothing.
func (h *Hook) CheckGuard(c *colly.Collector, g *guard.Guard) error {
	slot, err := clientSlotOf(c)
	if err != nil || g == nil {
		return err
	}
	h.setup.Lock()
	defer h.setup.Unlock()
	b := h.bindingFor(cmp.Or(*slot, http.DefaultClient))
	_, err = b.build(b.changes(g))
	return err
}

func (b *binding) build(want changes) (http.RoundTripper, error) {
	own, ok := b.ownTransport().(*http.Transport)
	if !ok && !want.proxy && want.guard != nil {
		return nil, fmt.Errorf("%w: it is a %T, not an *http.Transport", errUnguardable, b.ownTransport())
	}
	if !ok {
		own = &http.Transport{} // as Colly's SetProxy does
	}
	t := own.Clone()
	// Clone copies the TLS settings that offer HTTP/2, but not the means to speak it.
	t.ForceAttemptHTTP2 = t.ForceAttemptHTTP2 || own.TLSNextProto["h2"] != nil
	t.DisableKeepAlives = t.DisableKeepAlives || want.noKeepAlives
	t.IdleConnTimeout = cmp.Or(t.IdleConnTimeout, defaultIdleTime)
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
	if want.guard == nil {
		return t, nil
	}
	guarded, err := want.guard.Protect(t)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnguardable, err)
	}
	return guarded, nil
}

// insideKey marks a request that already has its turn.
type insideKey struct{ crawl *fetch.Crawl }

// insideMarker is a user's transport that may have been wrapped around our own shell.
// A request that comes back in must pass, or it would wait for its own turn.
type insideMarker struct {
	hook *Hook
	next http.RoundTripper
}

func (m insideMarker) RoundTrip(req *http.Request) (*http.Response, error) {
	return m.next.RoundTrip(req.WithContext(context.WithValue(req.Context(), insideKey{m.hook.Root()}, true)))
}

// proxyReporter fills in a request's ProxyURL. Colly's proxy switcher leaves it on
// the http.Request that the transport was given, which is our copy.
type proxyReporter struct {
	request *colly.Request
	next    http.RoundTripper
}

// Wrapped implements inflate.Wrapper.
func (p proxyReporter) Wrapped() http.RoundTripper { return p.next }

func (p proxyReporter) RoundTrip(req *http.Request) (*http.Response, error) {
	sent := req.Context()
	resp, err := p.next.RoundTrip(req)
	if req.Context() == sent || fetch.IsResource(req) { // the switcher would have replaced it
		return resp, err
	}
	if proxyURL, ok := req.Context().Value(colly.ProxyURLKey).(string); ok {
		p.request.ProxyURL = proxyURL
	}
	return resp, err
}
