package extensions_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestCallbacksGetTheSameBodyAsWithStockColly(t *testing.T) {
	page := "<title>caf\xe9 \xc3\xa9</title>" + strings.Repeat("<p>Gr\xfc\xdfe aus K\xf6ln, sch\xf6ne Stra\xdfe.</p>", 100)
	typed := func(status int, body, contentType string, header ...string) http.HandlerFunc {
		return testsite.Reply(status, body, append(header, "Content-Type", contentType)...)
	}
	pages := routes{
		"/utf-8":        typed(200, page, "text/html; charset=UTF-8"),
		"/bare":         typed(200, page, "text/html"),
		"/latin-1":      typed(200, page, "text/html; charset=iso-8859-1"),
		"/empty":        typed(200, "", "text/html"),
		"/missing":      typed(404, page, "text/html"),
		"/partial":      typed(206, page, "text/html"),
		"/gzip":         typed(200, gzipped(page), "text/html", "Content-Encoding", "gzip"),
		"/page.xml.gz":  typed(200, gzipped(page), "text/html"),
		"/to-gz":        testsite.Reply(302, "", "Location", "/other.xml.gz"),
		"/other.xml.gz": typed(200, gzipped(page), "text/html"),
	}
	for name, setUp := range map[string]func(*colly.Collector, string){
		"default":       func(*colly.Collector, string) {},
		"Async":         func(c *colly.Collector, _ string) { c.Async = true },
		"DetectCharset": func(c *colly.Collector, _ string) { c.DetectCharset = true },
		"error pages":   func(c *colly.Collector, _ string) { c.ParseHTTPErrorResponse = true },
		"MaxBodySize":   func(c *colly.Collector, _ string) { c.MaxBodySize = 1000 },
		"CacheDir":      func(c *colly.Collector, dir string) { c.CacheDir = dir },
		"its own gzip": func(c *colly.Collector, _ string) {
			c.OnRequest(func(r *colly.Request) { r.Headers.Set("Accept-Encoding", "gzip") })
		},
		"a charset chosen late": func(c *colly.Collector, _ string) {
			c.OnResponseHeaders(func(r *colly.Response) { r.Request.ResponseCharacterEncoding = "koi8-r" })
		},
		"a label changed late": func(c *colly.Collector, _ string) {
			c.OnResponseHeaders(func(r *colly.Response) { r.Headers.Set("Content-Type", "text/html; charset=koi8-r") })
		},
	} {
		simulateAs(t, name, pages, func(r *rig) {
			var seen [2]list[string]
			for i := range seen {
				r.c = r.collector(colly.AllowURLRevisit())
				setUp(r.c, r.TempDir())
				note := func(resp *colly.Response) { seen[i].add(fmt.Sprintf("%s %q", resp.Request.URL.Path, resp.Body)) }
				r.c.OnResponse(note)
				r.c.OnError(func(resp *colly.Response, _ error) { note(resp) })
				if i == 1 {
					r.polite()
				}
				for path := range pages {
					r.visit(path)
					r.visit(path) // from the cache, if there is one
				}
			}
			equal(r.T, "pages seen", len(seen[0].all()), 2*len(pages))
			sameSet(r.T, "bodies", seen[1].all(), seen[0].all())
		})
	}
}

func TestAProgramsOwnRequestForAPageInItsCallbackGetsTheBody(t *testing.T) {
	simulate(t, routes{"/": testsite.HTML("<title>Page</title>")}, func(r *rig) {
		client := &http.Client{Transport: r.Transport()}
		r.c.SetClient(client)
		r.polite()
		var got []byte
		r.c.OnResponse(func(page *colly.Response) {
			resp, err := client.Do(&http.Request{URL: page.Request.URL, Header: http.Header{}})
			must(r.T, err)
			defer resp.Body.Close()
			got, _ = io.ReadAll(resp.Body)
		})
		r.visit("/")
		equal(r.T, "body", string(got), "<title>Page</title>")
	})
}

func TestAQueuedPageIsCachedWholeWhateverACallbackDoesToCacheDir(t *testing.T) {
	simulate(t, routes{"/": testsite.HTML("<title>Page</title>")}, func(r *rig) {
		dir := r.TempDir()
		r.polite()
		r.visit("/first") // so that the job need not wait for robots.txt, and runs once
		time.Sleep(interval)
		r.c.CacheDir = dir
		r.c.OnRequest(func(*colly.Request) { r.c.CacheDir = "" })
		q, err := r.crawl.Queue()
		must(r.T, err)
		must(r.T, errors.Join(q.AddURL(site+"/"), q.Run(r.c)))

		var got []byte
		stock := r.collector(colly.CacheDir(dir))
		stock.OnResponse(func(resp *colly.Response) { got = resp.Body })
		visit(stock, "/")
		r.wantRequested("/first", "/")
		equal(r.T, "body", string(got), "<title>Page</title>")
	})
}

func TestMaxBodySizeCutsAPageThatWasComparedWithALargerCopy(t *testing.T) {
	size := 3000
	shrinking := func(w http.ResponseWriter, req *http.Request) { testsite.HTML(strings.Repeat("x", size))(w, req) }
	simulate(t, routes{"/": shrinking}, func(r *rig) {
		r.c.AllowURLRevisit = true
		r.polite(extensions.WithRevalidation(r.TempDir()), extensions.WithSkipUnchanged())
		r.visit("/")
		got := 0
		size, r.c.MaxBodySize = 2000, 1000
		r.c.OnResponse(func(resp *colly.Response) { got = len(resp.Body) })
		r.visit("/")
		equal(r.T, "bytes", got, 1000)
	})
}
