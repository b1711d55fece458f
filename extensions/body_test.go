package extensions_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// A page that is in memory goes past Colly's reading, which must not show.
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
