package extensions

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync"

	"github.com/collycrawl/collycrawl/internal/base/safetext"
	"github.com/collycrawl/collycrawl/internal/base/urls"
)

// binding puts one http.Client under a Crawl.
//
// The client's transport becomes the shell: a real *http.Transport that hands
// every request to the binding. Colly's SetProxy replaces any other kind of
// transport, but only changes this one, and the binding passes the change on.
type binding struct {
	crawl  *Crawl
	client *http.Client
	shell  *http.Transport
	// base is the user's own transport, or nil for the default.
	base    http.RoundTripper
	schemes map[string]bool // guarded by crawl.setup

	routing sync.Mutex
	route   route
}

// A shell names its binding under this key of TLSNextProto. No handshake ever
// reads it, and a non-nil map also keeps net/http from claiming "https".
const shellMark = "collycrawl"

func bindingOf(transport http.RoundTripper) *binding {
	if shell, ok := transport.(*http.Transport); ok && shell != nil && shell.TLSNextProto[shellMark] != nil {
		b, _ := shell.TLSNextProto[shellMark]("", nil).(*binding)
		return b
	}
	return nil
}

// bind takes over whatever client, transport and timeout the slot holds now. It
// changes the client in place, as Colly's setters do, so that collectors that
// share a client go on sharing it.
func (cr *Crawl) bind(slot clientSlot) *binding {
	cr.setup.Lock()
	defer cr.setup.Unlock()
	if *slot == nil || *slot == http.DefaultClient {
		own := *http.DefaultClient
		*slot = &own
	}
	client := *slot
	if client.Timeout > 0 {
		client.Timeout = parked(client.Timeout)
	}
	cr.watchRedirects(client)
	b := cr.bindingFor(client)
	if client.Transport != b.shell {
		client.Transport = b.shell
	}
	return b
}

// bindingFor returns the client's binding, or a new one that is not installed yet.
func (cr *Crawl) bindingFor(client *http.Client) *binding {
	b := bindingOf(client.Transport)
	if b != nil && b.client == client && b.shell == client.Transport {
		return b
	}
	fresh := newBinding(cr, client)
	if b != nil { // the user copied the client or cloned the shell
		old := client.Transport.(*http.Transport)
		fresh.base = b.base
		fresh.shell.Proxy, fresh.shell.DisableKeepAlives, fresh.shell.TLSClientConfig = old.Proxy, old.DisableKeepAlives, old.TLSClientConfig
	}
	return fresh
}

func newBinding(cr *Crawl, client *http.Client) *binding {
	b := &binding{crawl: cr, client: client, base: client.Transport, schemes: map[string]bool{}}
	b.shell = &http.Transport{
		TLSNextProto: map[string]func(string, *tls.Conn) http.RoundTripper{
			shellMark: func(string, *tls.Conn) http.RoundTripper { return b },
		},
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return nil, errors.New("extensions: a polite collector cannot upgrade a connection")
		},
	}
	for _, scheme := range []string{"http", "https", "file", "ftp"} {
		b.schemes[scheme] = true
		b.shell.RegisterProtocol(scheme, b)
	}
	return b
}

// admit lets a scheme that the user's transport may know through the shell.
func (b *binding) admit(scheme string) {
	b.crawl.setup.Lock()
	defer b.crawl.setup.Unlock()
	if !b.schemes[scheme] {
		b.schemes[scheme] = true
		b.shell.RegisterProtocol(scheme, b)
	}
}

func (b *binding) ownTransport() http.RoundTripper {
	if b.base == nil {
		return http.DefaultTransport
	}
	return b.base
}

// RoundTrip is where every request of the client arrives.
func (b *binding) RoundTrip(req *http.Request) (*http.Response, error) {
	set := b.crawl.settings.Load()
	sender, err := b.sender(set)
	switch {
	case urls.IsWeb(req.URL):
		if err == nil && req.Context().Value(insideKey{b.crawl}) != nil {
			return sender.RoundTrip(req)
		}
	case set.guard != nil && urls.IsWeb(firstHop(req).URL):
		err = &SkipError{URL: safetext.URL(req.URL), Reason: ReasonPrivateAddress, Evidence: "a redirect leaves the web"}
	default:
		return b.ownTransport().RoundTrip(req)
	}
	return rules{b.crawl, set, sender, unparked(b.client.Timeout)}.page(req, err)
}

func closeBody(req *http.Request) {
	if req.Body != nil {
		_ = req.Body.Close()
	}
}
