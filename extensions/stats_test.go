package extensions_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// onEveryCollector runs test with the attached collector and with a plain clone of it. pick must come after the plugin.
func onEveryCollector(t *testing.T, handler func() http.Handler, test func(r *rig, pick func() *colly.Collector)) {
	t.Helper()
	simulateAs(t, "attached", handler(), func(r *rig) { test(r, func() *colly.Collector { return r.c }) })
	simulateAs(t, "plain clone", handler(), func(r *rig) { test(r, func() *colly.Collector { return r.watch(r.c.Clone()) }) })
}

func always(handler http.Handler) func() http.Handler { return func() http.Handler { return handler } }

func TestTenFetchesOfOneURLAreTenReads(t *testing.T) {
	onEveryCollector(t, always(routes{}), func(r *rig, pick func() *colly.Collector) {
		r.c.Async, r.c.AllowURLRevisit = true, true
		r.polite()
		visit(pick(), slices.Repeat([]string{"/a"}, 10)...)
		r.wantCounts(counts{read: 10})
	})
}

func TestARetryTakesBackTheFailureThatItRepeats(t *testing.T) {
	pages := func() http.Handler {
		return routes{"/go": testsite.Redirect("/late"), "/late": testsite.InTurn(status(404), status(404), testsite.Page()), "/never": status(404)}
	}
	onEveryCollector(t, pages, func(r *rig, pick func() *colly.Collector) {
		r.c.Async, r.c.AllowURLRevisit = true, true
		r.polite()
		c := pick()
		c.OnError(func(resp *colly.Response, _ error) {
			if tries := resp.Ctx.Get("tries"); len(tries) < 2 {
				resp.Ctx.Put("tries", tries+"x")
				must(r.T, resp.Request.Retry())
			}
		})
		visit(c, "/go", "/never", "/never")
		equal(r.T, "requests", len(r.pages()), 10)
		r.wantCounts(counts{read: 1, failed: 2})
	})
}

func TestACancelledCollectorLeavesNothingQueued(t *testing.T) {
	onEveryCollector(t, always(routes{}), func(r *rig, pick func() *colly.Collector) {
		r.c.Async = true
		r.polite()
		ctx, cancel := context.WithCancel(r.Context())
		c := pick()
		c.Context = ctx
		time.AfterFunc(3*interval+interval/2, cancel)
		visit(c, testsite.Numbered("/", 300)...)
		r.wantCounts(counts{read: 3, failed: 297})
		equal(r.T, "failed", r.crawl.Stats().FailedBy, map[string]int{"cancelled": 297})
	})
}

func TestAPageIsCountedByHowItsBodyEnds(t *testing.T) {
	pages := routes{
		"/big": testsite.Text(strings.Repeat("x", pageLimit+1)), "/big.html": testsite.HTML(strings.Repeat("x", pageLimit+1)),
		"/cut": testsite.Reply(200, "half", "Content-Length", "8", "Content-Type", "text/plain"),
	}
	onEveryCollector(t, always(pages), func(r *rig, pick func() *colly.Collector) {
		r.polite(extensions.WithMaxPageSize(pageLimit), extensions.WithTransientRetries(0))
		c := pick()
		c.OnResponseHeaders(func(resp *colly.Response) {
			if resp.Request.URL.Path == "/unwanted" {
				resp.Request.Abort()
			}
		})
		visit(c, "/big", "/big.html", "/cut", "/unwanted", "/a")
		r.wantCounts(counts{read: 1, failed: 3, skipped: 1})
		equal(r.T, "failed", r.crawl.Stats().FailedBy, map[string]int{"too-large": 2, "error": 1})
	})
}

func TestCollysDefaultMaxBodySizeFailsAPageAndTheProgramsOwnCutsIt(t *testing.T) {
	const mib = 1 << 20
	text := strings.Repeat("x", 11*mib)
	pages := routes{"/11.html": testsite.HTML(text), "/11": testsite.Text(text), "/10": testsite.Text(text[:10*mib])}
	onEveryCollector(t, always(pages), func(r *rig, pick func() *colly.Collector) {
		r.c.AllowURLRevisit = true
		r.polite()
		c, size := pick(), 0
		c.OnResponse(func(resp *colly.Response) { size = len(resp.Body) })
		visit(c, "/11.html", "/11", "/10")
		r.wantRead("/10")
		r.wantReasons("too-large", "too-large")
		r.wantCounts(counts{read: 1, failed: 2})
		for limit, want := range map[int]int{mib: mib, 0: 11 * mib} {
			c.MaxBodySize = limit
			must(r.T, c.Visit(site+"/11"))
			equal(r.T, "size", size, want)
		}
	})
}

func TestClassifyKnowsCollysErrorForAStatus(t *testing.T) {
	for code, want := range map[int]string{204: "http-status", 404: "http-status", 500: "http-status", 599: "http-status", 429: "throttled", 503: "throttled"} {
		simulate(t, routes{"/a": status(code)}, func(r *rig) {
			r.use(extensions.NoAI)
			err := r.c.Visit(site + "/a")
			equal(r.T, fmt.Sprint(code), reasonOf(fmt.Errorf("wrapped: %w", err)), want)
			equal(r.T, "retryable", extensions.Retryable(err), want == "throttled")
			equal(r.T, "counted", r.crawl.Stats().FailedBy, map[string]int{want: 1})
		})
	}
	equal(t, "a proxy's refusal", reasonOf(&url.Error{Op: "Get", Err: errors.New("Forbidden")}), "error")
	equal(t, "another error", reasonOf(errors.New("not found")), "error")
}
