package extensions_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

var slowDown = testsite.Reply(429, "slow down", "Retry-After", "1")

func refusalsSeenBy(c *colly.Collector) *list[string] {
	var seen list[string]
	c.OnError(func(resp *colly.Response, err error) {
		seen.add(fmt.Sprintf("%d %s %q %s", resp.StatusCode, resp.Headers.Get("Retry-After"), resp.Body, reasonOf(err)))
	})
	return &seen
}

func TestOnErrorGetsTheSitesOwnRefusal(t *testing.T) {
	pages := routes{
		"/busy": slowDown, "/go": testsite.Redirect("/busy?behind"), "/down": testsite.Reply(503, "later", "Retry-After", "2"),
		"/zipped": testsite.Reply(429, gzipped("zipped"), "Retry-After", "1", "Content-Encoding", "gzip"),
	}
	onEveryCollector(t, always(pages), func(r *rig, pick func() *colly.Collector) {
		r.c.Headers = &http.Header{"Accept-Encoding": {"gzip"}}
		r.polite(extensions.WithRetries(1))
		c := pick()
		seen := refusalsSeenBy(c)
		visit(c, "/busy", "/go", "/down", "/zipped")
		equal(r.T, "seen", seen.all(), []string{`429 1 "slow down" throttled`, `429 1 "slow down" throttled`, `503 2 "later" throttled`, `429 1 "zipped" throttled`})
		equal(r.T, "failed", r.crawl.Stats().FailedBy, map[string]int{"throttled": 4})
		r.wantRead()
	})
}

func TestAQueuedPagesOnErrorGetsTheRefusalToo(t *testing.T) {
	simulate(t, routes{"/busy": slowDown}, func(r *rig) {
		seen := refusalsSeenBy(r.c)
		r.polite()
		r.crawlWith(r.queue(), "/busy")
		equal(r.T, "seen", seen.all(), []string{`429 1 "slow down" throttled`})
		equal(r.T, "failed", r.crawl.Stats().FailedBy, map[string]int{"throttled": 1})
	})
}

func TestARefusalsBodyIsBounded(t *testing.T) {
	simulate(t, routes{"/busy": testsite.Reply(429, gzipped(strings.Repeat("x", 200_000)), "Content-Encoding", "gzip")}, func(r *rig) {
		r.c.Headers = &http.Header{"Accept-Encoding": {"gzip"}}
		r.polite(extensions.WithRetries(0))
		equal(r.T, "bytes", len(as[*extensions.ThrottleError](r.T, r.c.Visit(site+"/busy")).Body()), 64<<10)
	})
}

func TestARefusalNeverStaysInTheCache(t *testing.T) {
	pages := func() http.Handler { return routes{"/a": testsite.InTurn(slowDown, slowDown, testsite.Page())} }
	onEveryCollector(t, pages, func(r *rig, pick func() *colly.Collector) {
		r.c.AllowURLRevisit = true
		r.polite(extensions.WithRetries(0))
		r.c.CacheDir = r.TempDir()
		c := pick()
		seen := refusalsSeenBy(c)
		visit(c, "/a", "/a")
		equal(r.T, "refusals", seen.all(), []string{`429 1 "slow down" throttled`, `429 1 "slow down" throttled`})
		time.Sleep(2 * time.Second)
		equal(r.T, "cached files", len(cachedFiles(r)), 0)
		visit(c, "/a", "/a")
		r.wantRequested("/a", "/a", "/a")
		r.wantRead("/a", "/a")
	})
}

func TestNoRefusalOrChallengeReachesOnResponse(t *testing.T) {
	pages := routes{
		"/busy": slowDown, "/check": testsite.HTML("<title>Wait</title>", "Cf-Mitigated", "challenge"),
		"/check403": testsite.Reply(403, "<title>Wait</title>", "Cf-Mitigated", "challenge"),
	}
	for _, errorPages := range []bool{false, true} {
		onEveryCollector(t, always(pages), func(r *rig, pick func() *colly.Collector) {
			r.c.ParseHTTPErrorResponse = errorPages
			r.polite(extensions.WithRetries(0), extensions.WithTransientRetries(0))
			visit(pick(), "/busy", "/check", "/check403")
			r.wantRead()
			r.wantReasons("throttled", "challenge", "challenge")
		})
	}
}

func TestAPlainClonesOwnSettingsDecideHowItGetsARefusal(t *testing.T) {
	for _, async := range []bool{false, true} {
		for _, original := range []bool{false, true} {
			simulate(t, routes{"/a": testsite.InTurn(slowDown, testsite.Page()), "/busy": slowDown}, func(r *rig) {
				r.c.Async, r.c.AllowURLRevisit, r.c.ParseHTTPErrorResponse = async, true, original
				r.polite(extensions.WithRetries(0))
				caching, parsing := r.watch(r.c.Clone()), r.watch(r.c.Clone())
				caching.CacheDir, caching.ParseHTTPErrorResponse, parsing.ParseHTTPErrorResponse = r.TempDir(), false, true
				seen := refusalsSeenBy(caching)
				visit(caching, "/a")
				visit(caching, "/a")
				visit(parsing, "/busy")
				equal(r.T, "refusals", seen.all(), []string{`429 1 "slow down" throttled`})
				r.wantRead("/a")
				r.wantReasons("throttled", "throttled")
				time.Sleep(2 * time.Second)
			})
		}
	}
}
