// Package guard keeps requests away from loopback, private and link-local addresses.
package guard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// With more addresses left to try, one that does not answer gets only this long.
const timePerAddress = 3 * time.Second

// Resolver finds a host's addresses, as *net.Resolver does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Guard decides which addresses may be connected to.
type Guard struct {
	// Trusted holds the host names that may have any address.
	Trusted  map[string]bool
	Resolver Resolver
}

// Error is a connection that the guard did not allow.
type Error struct{ Host, Address string }

func (e *Error) Error() string {
	if e.Host == e.Address {
		return e.Host + " is not a public address"
	}
	return fmt.Sprintf("%s has the address %s, which is not public", e.Host, e.Address)
}

// Retryable reports that a later try would be refused too.
func (e *Error) Retryable() bool { return false }

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// Protect puts t, which the caller gives up, under the guard.
func (g *Guard) Protect(t *http.Transport) (http.RoundTripper, error) {
	if t.DialTLSContext != nil || t.DialTLS != nil || t.Dial != nil && t.DialContext == nil { //nolint:staticcheck // Users may still set the old fields.
		return nil, errors.New("it sets Dial, DialTLS or DialTLSContext, which hide the address; use DialContext")
	}
	dial := t.DialContext
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if viaProxy, _ := ctx.Value(viaProxyKey{}).(*atomic.Bool); viaProxy != nil && viaProxy.Load() {
			return dial(ctx, network, address)
		}
		return g.dial(ctx, dial, network, address)
	}
	if proxy := t.Proxy; proxy != nil {
		t.Proxy = func(req *http.Request) (*url.URL, error) {
			viaProxy, _ := req.Context().Value(viaProxyKey{}).(*atomic.Bool)
			proxyURL, err := proxy(req)
			if viaProxy != nil {
				viaProxy.Store(proxyURL != nil)
			}
			return proxyURL, err
		}
	}
	return &transport{t, g}, nil
}

type viaProxyKey struct{}

type transport struct {
	*http.Transport
	guard *Guard
}

// Wrapped implements inflate.Wrapper.
func (t *transport) Wrapped() http.RoundTripper { return t.Transport }

// RoundTrip checks what can be told from the URL, which is all that can be checked behind a proxy.
func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if host := urls.Host(req.URL); !t.guard.Trusted[host] && NamesPrivateAddress(host) {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, &Error{Host: host, Address: host}
	}
	if t.Proxy != nil {
		req = req.WithContext(context.WithValue(req.Context(), viaProxyKey{}, new(atomic.Bool)))
	}
	return t.Transport.RoundTrip(req)
}

// NamesPrivateAddress reports whether a host can be seen to be private without a lookup.
func NamesPrivateAddress(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return !Public(address)
	}
	// A proxy may read a name that ends in a number, such as 0x7f.1, as an address.
	last := host[strings.LastIndexByte(host, '.')+1:]
	return last == "localhost" || strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x")
}

// dial connects to the very address that it has checked, so that DNS cannot change in between.
func (g *Guard) dial(ctx context.Context, dial dialFunc, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if g.Trusted[urls.HostName(host)] {
		return dial(ctx, network, address)
	}
	public, err := g.publicAddresses(ctx, host)
	for i, ip := range public {
		attempt, cancel := ctx, context.CancelFunc(func() {})
		if i < len(public)-1 {
			attempt, cancel = context.WithTimeout(ctx, timePerAddress)
		}
		var conn net.Conn
		conn, err = dial(attempt, network, net.JoinHostPort(ip.Unmap().String(), port))
		if cancel(); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

func (g *Guard) publicAddresses(ctx context.Context, host string) ([]netip.Addr, error) {
	literal, err := netip.ParseAddr(host)
	all := []netip.Addr{literal}
	if err != nil {
		if all, err = g.Resolver.LookupNetIP(ctx, "ip", host); err != nil {
			return nil, err
		}
	}
	if len(all) == 0 {
		return nil, &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}
	}
	var public []netip.Addr
	for _, address := range all {
		if Public(address) {
			public = append(public, address)
		}
	}
	if len(public) == 0 {
		return nil, &Error{Host: urls.HostName(host), Address: all[0].Unmap().String()}
	}
	return public, nil
}

// Ranges that netip counts as global although they lead inside a network.
var inside = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"), // carrier NAT, and one cloud's metadata service
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("64:ff9b:1::/48"),
	netip.MustParsePrefix("fec0::/10"),
}

// IPv6 ranges that carry an IPv4 address, and the byte at which it starts.
var carriers = map[netip.Prefix]int{
	netip.MustParsePrefix("::/96"):           12,
	netip.MustParsePrefix("::ffff:0:0:0/96"): 12,
	netip.MustParsePrefix("64:ff9b::/96"):    12,
	netip.MustParsePrefix("2002::/16"):       2,
}

// Public reports whether an address belongs to the open internet.
func Public(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	for prefix, start := range carriers {
		if prefix.Contains(address) {
			return Public(netip.AddrFrom4([4]byte(address.AsSlice()[start:])))
		}
	}
	for _, prefix := range inside {
		if prefix.Contains(address) {
			return false
		}
	}
	return address.IsGlobalUnicast() && !address.IsPrivate()
}
