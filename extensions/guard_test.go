package extensions_test

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// No address in this file is ever looked up or dialled: both are fakes.
const public = "203.0.113.7"

// dns maps a host to its addresses, with spaces between them.
type dns map[string]string

func (d dns) LookupNetIP(_ context.Context, _, host string) (found []netip.Addr, _ error) {
	for address := range strings.FieldsSeq(d[host]) {
		found = append(found, netip.MustParseAddr(address))
	}
	return found, nil
}

// rebinding gives a public address once, and loopback after that.
type rebinding struct{ asked atomic.Bool }

func (d *rebinding) LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error) {
	if d.asked.Swap(true) {
		return dns{host: "127.0.0.1"}.LookupNetIP(ctx, network, host)
	}
	return dns{host: public}.LookupNetIP(ctx, network, host)
}

// guard switches the guard on, and returns the addresses given to the in-memory dialer.
func (r *rig) guard(resolver extensions.Resolver, except ...string) *list[string] {
	var dialled list[string]
	r.c.WithTransport(&http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		dialled.add(address)
		return r.Dial(ctx, network, address)
	}})
	r.polite(extensions.WithPublicAddressesOnly(except...), extensions.WithResolver(resolver))
	return &dialled
}

func TestTheGuardSkipsPrivateAddressesHoweverTheyAreReached(t *testing.T) {
	for _, address := range []string{"127.0.0.1", "10.0.0.1", "169.254.0.1", "::1", "::ffff:10.0.0.1", "fd00::1", "64:ff9b::a00:1"} {
		literal := "http://" + net.JoinHostPort(address, "80")
		simulateAs(t, address, routes{"/to-name": testsite.Redirect("http://inside.test/x"), "/to-literal": testsite.Redirect(literal + "/x")}, func(r *rig) {
			dialled := r.guard(dns{"site.test": public, "inside.test": address})
			r.visit(literal, "http://inside.test/", "/to-name", "/to-literal")
			r.wantReasons("private-address", "private-address", "private-address", "private-address")
			equal(r.T, "dialled", dialled.all(), []string{public + ":80", public + ":80", public + ":80"})
			r.wantCounts(counts{skipped: 4})
		})
	}
}

func TestTheGuardDialsOnlyThePublicAddressesOfAMixedAnswer(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		dialled := r.guard(dns{"site.test": "10.0.0.1 ::1 2001:db8::1"})
		r.visit("/a")
		r.wantRead("/a")
		equal(r.T, "dialled", dialled.all(), []string{"[2001:db8::1]:80", "[2001:db8::1]:80"})
	})
}

func TestTheGuardIsNotFooledByDNSRebinding(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		dialled := r.guard(&rebinding{})
		r.visit("/a")
		r.wantReasons("private-address")
		equal(r.T, "dialled", dialled.all(), []string{public + ":80"})
	})
}

func TestTheGuardCoversRobotsTxtRedirectsAndSitemaps(t *testing.T) {
	simulate(t, routes{
		"site.test/robots.txt":  testsite.Redirect("http://inside.test/robots.txt"),
		"other.test/robots.txt": robotsTxt("Sitemap: http://inside.test/sitemap.xml"),
	}, func(r *rig) {
		r.guard(dns{"site.test": public, "other.test": public, "inside.test": "192.168.0.1"})
		wantError(r.T, r.c.Visit(site+"/a"), "robots.txt could not be fetched", "not public")
		_, err := r.crawl.ReadSitemaps(r.c, other)
		wantError(r.T, err, "not public")
		equal(r.T, "requests inside", len(r.Arrivals().Host("inside.test")), 0)
	})
}

func TestNamedHostsMayBePrivateButLeadToNoOther(t *testing.T) {
	simulate(t, routes{"/go": testsite.Redirect("http://inside.test/x")}, func(r *rig) {
		r.guard(dns{"site.test": "10.0.0.1", "inside.test": "10.0.0.1"}, "SITE.test")
		r.polite(extensions.WithPublicAddressesOnly("::1"))
		r.visit("/a", "/go", "http://[::1]/b")
		r.wantRead("/a", "/b")
		r.wantReasons("private-address")
	})
}

func TestBehindAProxyTheGuardChecksWhatTheURLShows(t *testing.T) {
	hidden := []string{"127.0.0.1", "[::1]", "localhost", "a.localhost", "0x7f.1", "2130706433", "017700000001"}
	pages := routes{"/go": func(w http.ResponseWriter, req *http.Request) {
		testsite.Redirect("http://"+req.URL.Query().Get("to")+"/x")(w, req)
	}}
	simulate(t, pages, func(r *rig) {
		dialled := r.guard(dns{})
		r.c.AllowURLRevisit = true
		must(r.T, r.c.SetProxy("http://10.0.0.9:3128"))
		for _, host := range hidden {
			equal(r.T, host, reasonOf(r.c.Visit(site+"/go?to="+host)), "private-address")
		}
		equal(r.T, "requests to other hosts", len(r.Arrivals()), len(r.Arrivals().Host("site.test")))
		equal(r.T, "dialled", dialled.all()[0], "10.0.0.9:3128")
	})
}

func TestTheGuardLetsNoRedirectLeaveTheWeb(t *testing.T) {
	simulate(t, routes{"/go": testsite.Redirect("file:///secret.txt")}, func(r *rig) {
		var skips list[string]
		transport := r.Transport()
		transport.RegisterProtocol("file", http.NewFileTransportFS(fstest.MapFS{"secret.txt": {}}))
		r.c.WithTransport(transport)
		r.polite(extensions.WithResolver(dns{"site.test": public}), extensions.WithPublicAddressesOnly(),
			extensions.OnSkip(func(skip *extensions.SkipError) { skips.add(skip.Reason) }))
		calls := alwaysRetry(r, r.c)
		r.visit("/go")
		r.wantRead()
		equal(r.T, "skips", skips.all(), []string{"private-address"})
		equal(r.T, "OnError calls", calls.Load(), 1)
	})
}

func TestATransportThatCannotBeGuardedSendsNothingAndPanicsNoClone(t *testing.T) {
	for says, transport := range map[string]func(*rig) http.RoundTripper{
		"*http.Transport": func(r *rig) http.RoundTripper { return roundTripper(r.Transport().RoundTrip) },
		"DialTLSContext":  func(r *rig) http.RoundTripper { return &http.Transport{DialContext: r.Dial, DialTLSContext: r.Dial} },
	} {
		simulateAs(t, says, routes{}, func(r *rig) {
			r.guard(dns{"site.test": public})
			r.c.WithTransport(transport(r))
			clone := r.crawl.Clone(r.c)
			calls := alwaysRetry(r, clone)
			wantError(r.T, clone.Visit(site+"/a"), says)
			equal(r.T, "requests", len(r.Arrivals()), 0)
			equal(r.T, "OnError calls", calls.Load(), 1)
		})
	}
}

type countedConn struct {
	net.Conn
	open *atomic.Int64
}

func (c countedConn) Close() error {
	c.open.Add(-1)
	return c.Conn.Close()
}

func TestTheGuardsOwnConnectionsDoNotStayOpen(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		var open atomic.Int64
		r.c.WithTransport(&http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := r.Dial(ctx, network, address)
			open.Add(1)
			return countedConn{conn, &open}, err
		}})
		for _, name := range testsite.Numbered("named", 5) {
			r.polite(extensions.WithResolver(dns{"site.test": public}), extensions.WithPublicAddressesOnly(name))
			r.visit("/" + name)
		}
		synctest.Wait()
		equal(r.T, "open after five changes", open.Load(), 1)
		time.Sleep(2 * time.Minute)
		equal(r.T, "open when idle", open.Load(), 0)
	})
}
