package extensions_test

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/gocolly/colly/v2"
	"golang.org/x/net/http2"
)

// These cases depend on what net/http does over real connections.

func TestAnUntidyOrWrongContentEncodingIsRead(t *testing.T) {
	for name, encode := range map[string]func(text string) http.HandlerFunc{
		"a comment after the gzip": func(text string) http.HandlerFunc {
			return testsite.HTML(gzipped(text)+"<!-- served in 3 ms -->", "Content-Encoding", "gzip")
		},
		"plain, labelled gzip":  func(text string) http.HandlerFunc { return testsite.HTML(text, "Content-Encoding", "gzip") },
		"brotli, labelled gzip": func(text string) http.HandlerFunc { return testsite.HTML(inBrotli(text), "Content-Encoding", "gzip") },
	} {
		for setUp, prepare := range map[string]func(*colly.Collector) []extensions.Option{
			"default": func(*colly.Collector) []extensions.Option { return nil },
			"size limit": func(*colly.Collector) []extensions.Option {
				return []extensions.Option{extensions.WithMaxPageSize(1 << 20)}
			},
			"own Accept-Encoding": func(c *colly.Collector) []extensions.Option {
				c.Headers = &http.Header{"Accept-Encoding": {"gzip, br"}}
				return nil
			},
		} {
			t.Run(name+"/"+setUp, func(t *testing.T) {
				page := "<html>" + strings.Repeat("<p>Some words.", 9000)
				server, _ := serve(t, routes{
					"/robots.txt": encode("User-agent: *\nDisallow: /private"), "/page": encode(page), "/meta": encode(noaiMeta),
					"/sitemap.xml": encode("<urlset><url><loc>/page</loc></url></urlset>"),
				})
				c := colly.NewCollector()
				crawl, err := extensions.Polite(c, append(prepare(c), extensions.WithUnpacedLoopback())...)
				must(t, err)
				equal(t, "robots.txt", reasonOf(c.Visit(server.URL+"/private")), "robots")
				equal(t, "an opt-out", reasonOf(c.Visit(server.URL+"/meta")), "noai")
				equal(t, "the page is whole", bodyOf(t, c, server.URL+"/page") == page, true)
				listed, err := crawl.ReadSitemaps(c, server.URL)
				must(t, err)
				equal(t, "listed", listed, []string{server.URL + "/page"})
				equal(t, "without Colly", robots.NewClient("bot").Check(t.Context(), server.URL+"/private").Decision, robots.Refused)
			})
		}
	}
}

// forgetful is a server's connection that it has given up on, which the client finds out only when it writes.
type forgetful struct {
	net.Conn
	stale *atomic.Bool
}

func (c forgetful) Write(p []byte) (int, error) {
	if c.stale.Load() {
		defer c.Close()
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestIdleConnectionsThatTheServerHasClosedLoseNoPage(t *testing.T) {
	var together sync.WaitGroup
	together.Add(4)
	server, log := serve(t, routes{"/first": func(http.ResponseWriter, *http.Request) {
		together.Done()
		together.Wait()
	}})
	stale, fresh := new(atomic.Bool), new(atomic.Bool)
	c := colly.NewCollector(colly.Async())
	c.WithTransport(&http.Transport{MaxIdleConnsPerHost: 8, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if stale.Load() {
			return forgetful{conn, fresh}, err
		}
		return forgetful{conn, stale}, err
	}})
	crawl, err := extensions.Polite(c, extensions.WithParallel(4), extensions.WithRate(50), extensions.WithTransientRetries(0))
	must(t, err)
	visit(c, testsite.Numbered(server.URL+"/first?", 4)...)
	stale.Store(true)
	visit(c, server.URL+"/second")
	equal(t, "read", crawl.Stats().Read, 5)
	equal(t, "requests that arrived", len(log.Arrivals().Path("/second")), 1)
}

// refuseStreams speaks just enough HTTP/2 to refuse the first streams of a connection and answer the rest with 200.
func refuseStreams(conn net.Conn, refusals int, code http2.ErrCode) {
	defer conn.Close()
	if _, err := io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface))); err != nil {
		return
	}
	frames := http2.NewFramer(conn, conn)
	for err := frames.WriteSettings(); err == nil; {
		var frame http2.Frame
		frame, err = frames.ReadFrame()
		headers, ok := frame.(*http2.HeadersFrame)
		switch {
		case ok && refusals > 0:
			refusals--
			err = frames.WriteRSTStream(headers.StreamID, code)
		case ok:
			const status200 = 0x88 // in HPACK's static table
			err = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: headers.StreamID, BlockFragment: []byte{status200}, EndHeaders: true, EndStream: true})
		}
	}
}

// visitOverHTTP2 visits one page of a server that serves each connection with serveConn.
func visitOverHTTP2(t *testing.T, serveConn func(net.Conn), opts ...extensions.Option) error {
	server := httptest.NewUnstartedServer(nil)
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
		"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) { serveConn(conn) },
	}
	server.StartTLS()
	defer server.Close()
	defer server.CloseClientConnections()
	c := colly.NewCollector()
	c.WithTransport(server.Client().Transport)
	c.SetRequestTimeout(2 * time.Second)
	_, err := extensions.RateLimit(c, opts...)
	must(t, err)
	return c.Visit(server.URL)
}

func TestAStreamThatHTTP2RefusesTwiceIsSentAgain(t *testing.T) {
	must(t, visitOverHTTP2(t, func(conn net.Conn) { refuseStreams(conn, 2, http2.ErrCodeRefusedStream) }, extensions.WithTransientRetries(0)))
}
