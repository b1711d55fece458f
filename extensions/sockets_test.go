package extensions_test

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"
	"github.com/gocolly/colly/v2/proxy"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// serveProxy starts an HTTP proxy that leads to target, whatever is asked for.
func serveProxy(t *testing.T, target *httptest.Server) (string, *testsite.Log) {
	address := target.Listener.Addr().String()
	forward := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Host = address },
		Transport: &http.Transport{DisableKeepAlives: true},
	}
	server, log := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodConnect {
			forward.ServeHTTP(w, req)
			return
		}
		far, err := net.Dial("tcp", address)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer far.Close()
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			defer near.Close()
			_, _ = io.Copy(near, far)
		}()
		_, _ = io.Copy(far, near)
	}))
	return server.URL, log
}

// serveTLS starts a site whose pages name the protocol that was spoken.
func serveTLS(t *testing.T) (*httptest.Server, *tls.Config) {
	server := httptest.NewUnstartedServer(routes{
		"/robots.txt": refusesPrivate,
		"*":           func(w http.ResponseWriter, req *http.Request) { _, _ = io.WriteString(w, req.Proto) },
	})
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
}

func bodyOf(t *testing.T, c *colly.Collector, address string) (body string) {
	t.Helper()
	c.OnResponse(func(r *colly.Response) { body = string(r.Body) })
	must(t, c.Visit(address))
	return body
}

func TestAProxyCarriesEveryRequestAtThePace(t *testing.T) {
	inBothOrders(t, func(t *testing.T, polite setUp) {
		for name, setter := range map[string]func(*colly.Collector) *colly.Collector{
			"set on the collector": func(c *colly.Collector) *colly.Collector { return c },
			"set on a clone":       (*colly.Collector).Clone,
		} {
			t.Run(name, func(t *testing.T) {
				server, direct := serve(t, guarded())
				proxyURL, proxied := serveProxy(t, server)
				c := colly.NewCollector()
				polite(c, func() { must(t, setter(c).SetProxy(proxyURL)) }, extensions.WithRate(20))
				start := time.Now()
				visit(c.Clone(), server.URL+"/a", server.URL+"/private")
				visit(c, server.URL+"/b")
				equal(t, "proxied", proxied.Arrivals().Paths(), []string{"/robots.txt", "/a", "/b"})
				equal(t, "arrived", direct.Arrivals().Paths(), proxied.Arrivals().Paths())
				if took := time.Since(start); took < 100*time.Millisecond-testsite.Tolerance {
					t.Errorf("three requests at 20 a second took %v", took)
				}
			})
		}
	})
}

func TestAProxyCanBeChangedAndRemoved(t *testing.T) {
	server, direct := serve(t, routes{})
	firstURL, first := serveProxy(t, server)
	secondURL, second := serveProxy(t, server)
	c := colly.NewCollector()
	must(t, c.SetProxy(firstURL))
	_, err := extensions.Polite(c, extensions.WithRate(50))
	must(t, err)
	visit(c, server.URL+"/a")
	must(t, c.SetProxy(secondURL))
	visit(c, server.URL+"/b")
	c.SetProxyFunc(nil)
	visit(c, server.URL+"/c")
	equal(t, "first proxy", first.Arrivals().Pages().Paths(), []string{"/a"})
	equal(t, "second proxy", second.Arrivals().Paths(), []string{"/b"})
	equal(t, "arrived", direct.Arrivals().Pages().Paths(), []string{"/a", "/b", "/c"})
}

func TestProxyURLIsSetWhereverStockCollySetsIt(t *testing.T) {
	inBothOrders(t, func(t *testing.T, polite setUp) {
		server, _ := serve(t, routes{})
		proxyURL, _ := serveProxy(t, server)
		stock := func(_ *colly.Collector, set func(), _ ...extensions.Option) { set() }
		for name, prepare := range map[string]setUp{"stock": stock, "polite": polite} {
			switcher, err := proxy.RoundRobinProxySwitcher(proxyURL)
			must(t, err)
			c := colly.NewCollector()
			c.SetRequestTimeout(0) // with a timeout, stock Colly leaves ProxyURL empty
			prepare(c, func() { c.SetProxyFunc(switcher) })
			var got string
			c.OnResponse(func(r *colly.Response) { got = r.Request.ProxyURL })
			must(t, c.Visit(server.URL))
			equal(t, name, got, proxyURL)
		}
	})
}

func TestTLSSettingsAndHTTP2SurviveAProxy(t *testing.T) {
	for proto, h2 := range map[string]bool{"HTTP/2.0": true, "HTTP/1.1": false} {
		for politeAt := range 3 {
			server, trust := serveTLS(t)
			proxyURL, proxied := serveProxy(t, server)
			c := colly.NewCollector()
			steps := []func(){
				func() { c.WithTransport(&http.Transport{TLSClientConfig: trust, ForceAttemptHTTP2: h2}) },
				func() { must(t, c.SetProxy(proxyURL)) },
				func() {},
			}
			for i, step := range steps {
				if i == politeAt {
					_, err := extensions.Polite(c, extensions.WithRate(50))
					must(t, err)
				}
				step()
			}
			equal(t, "protocol", bodyOf(t, c, server.URL), proto)
			equal(t, "reason", reasonOf(c.Visit(server.URL+"/private")), "robots")
			equal(t, "tunnels", len(proxied.Arrivals()), 2)
		}
	}
}

func TestHTTP2ThatATransportChoseByItselfSurvivesAProxy(t *testing.T) {
	server, trust := serveTLS(t)
	proxyURL, _ := serveProxy(t, server)
	transport := &http.Transport{}
	transport.CloseIdleConnections() // which makes it set up HTTP/2
	transport.TLSClientConfig.RootCAs = trust.RootCAs
	c := colly.NewCollector()
	c.WithTransport(transport)
	_, err := extensions.Polite(c)
	must(t, err)
	must(t, c.SetProxy(proxyURL))
	equal(t, "protocol", bodyOf(t, c, server.URL), "HTTP/2.0")
}

func TestTLSSettingsAndHTTP2SurviveTheAddressGuard(t *testing.T) {
	inBothOrders(t, func(t *testing.T, polite setUp) {
		server, trust := serveTLS(t)
		var asked list[string]
		dial := func(_ context.Context, _, address string) (net.Conn, error) {
			asked.add(address)
			return net.Dial("tcp", server.Listener.Addr().String())
		}
		c := colly.NewCollector()
		polite(c, func() {
			c.WithTransport(&http.Transport{TLSClientConfig: trust, ForceAttemptHTTP2: true, DialContext: dial})
		},
			extensions.WithResolver(dns{"example.com": public}), extensions.WithPublicAddressesOnly())
		equal(t, "protocol", bodyOf(t, c, "https://example.com/"), "HTTP/2.0") // the name in the test certificate
		equal(t, "dialled", asked.all(), []string{public + ":443"})
	})
}

func TestTheDefaultClientIsNeverChanged(t *testing.T) {
	inBothOrders(t, func(t *testing.T, polite setUp) {
		server, log := serve(t, guarded())
		c := colly.NewCollector()
		polite(c, func() { c.SetClient(http.DefaultClient) })
		visit(c, server.URL+"/a", server.URL+"/private")
		equal(t, "requested", log.Arrivals().Paths(), []string{"/robots.txt", "/a"})
		equal(t, "http.DefaultClient", *http.DefaultClient, http.Client{})
	})
}

func TestAnHTTPSURLOnAPlainPortSaysWhyRobotsTxtFailed(t *testing.T) {
	server, log := serve(t, routes{})
	c := colly.NewCollector()
	_, err := extensions.Polite(c)
	must(t, err)
	err = c.Visit((&url.URL{Scheme: "https", Host: server.Listener.Addr().String()}).String())
	wantError(t, as[*extensions.RobotsError](t, err), "robots.txt could not be fetched", "TLS handshake")
	equal(t, "requests", len(log.Arrivals()), 0)
}

func TestOnRealSocketsNoPageIsLostOrEarly(t *testing.T) {
	server, log := serve(t, routes{"/page7": testsite.InTurn(testsite.Throttle("0"), testsite.Page())})
	c := colly.NewCollector(colly.Async())
	crawl, err := extensions.Polite(c, extensions.WithRate(40))
	must(t, err)
	start := time.Now()
	visit(c, testsite.Numbered(server.URL+"/page", 15)...)
	equal(t, "read", crawl.Stats().Read, 15)
	equal(t, "answered", len(log.Arrivals().Pages().Status(200)), 15)
	// Measured from the start, since a busy machine can delay one arrival towards the next.
	for i, arrival := range log.Arrivals() {
		if due := time.Duration(i)*25*time.Millisecond - testsite.Tolerance; arrival.At.Sub(start) < due {
			t.Errorf("request %d came after %v, and was due after %v", i, arrival.At.Sub(start), due)
		}
	}
}
