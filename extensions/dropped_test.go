package extensions_test

import (
	"net/http"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestADroppedHandleFreesItsLimiter(t *testing.T) {
	server, _ := serve(t, routes{"/robots.txt": testsite.Text("User-agent: *\nCrawl-delay: 0.05")})
	c := colly.NewCollector()
	c.WithTransport(&http.Transport{DisableKeepAlives: true})
	crawl, err := extensions.Polite(c)
	must(t, err)
	must(t, c.Visit(server.URL))
	limiter := weak.Make(crawl.Limiter())
	// Cleanups free it in steps, each after a collection.
	for deadline := time.Now().Add(30 * time.Second); limiter.Value() != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("something keeps the limiter alive")
		}
		runtime.GC()
	}
}
