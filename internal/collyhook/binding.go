package collyhook

import (
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch"
)

// binding puts one http.Client under a Hook.
//
// The client's transport becomes the shell: a real *http.Transport that hands
// every request to the binding. Colly's SetProxy replaces any other kind of
// transport, but only changes this one, and the binding passes the change on.
type binding struct {
	hook   *Hook
	id     uint64
	client *http.Client
	shell  *http.Transport
	// base is the user's own transport, or nil for the default.
	base    http.RoundTripper
	schemes map[string]bool // guarded by hook.setup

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
func (h *Hook) bind(slot clientSlot) *binding {
	h.setup.Lock()
	defer h.setup.Unlock()
	if *slot == nil || *slot == http.DefaultClient {
		own := *http.DefaultClient
		*slot = &own
	}
	h.ownClient(slot)
	client := *slot
	if client.Timeout > 0 {
		client.Timeout = parked(client.Timeout)
	}
	h.watchRedirects(client)
	b := h.bindingFor(client)
	if client.Transport != b.shell {
		client.Transport = b.shell
	}
	return b
}

// bindingFor returns the client's binding, or a new one that is not installed yet.
func (h *Hook) bindingFor(client *http.Client) *binding {
	b := bindingOf(client.Transport)
	if b != nil && b.client == client && b.shell == client.Transport {
		return b
	}
	fresh := newBinding(h, client)
	if b != nil { // the user copied the client or cloned the shell
		old := client.Transport.(*http.Transport)
		fresh.base = b.base
		fresh.shell.Proxy, fresh.shell.DisableKeepAlives, fresh.shell.TLSClientConfig = old.Proxy, old.DisableKeepAlives, old.TLSClientConfig
	}
	return fresh
}

func newBinding(h *Hook, client *http.Client) *binding {
	b := &binding{hook: h, id: fetch.NewClientID(), client: client, base: client.Transport, schemes: map[string]bool{}}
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
	b.hook.setup.Lock()
	defer b.hook.setup.Unlock()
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

// A client's Timeout would run while a request waits for its turn, so it is parked
// far below zero. There net/http ignores it, and we can still read it and tell it
// from a zero or negative one that the user sets.
const parking = math.MinInt64

func parked(timeout time.Duration) time.Duration { return parking + min(timeout, math.MaxInt64/2) }

func unparked(stored time.Duration) time.Duration {
	if stored < parking/2 {
		return stored - parking
	}
	return max(stored, 0)
}
