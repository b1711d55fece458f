package extensions_test

import (
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// longPage is longer than what is read before OnResponseHeaders, and then has its end.
func longPage(contentType, end string) http.HandlerFunc {
	return testsite.Reply(200, strings.Repeat(" ", 100_000)+end, "Content-Type", contentType)
}

// fourMegabytes counts what the client has taken of an HTML page.
func fourMegabytes(sent *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		chunk := strings.Repeat(" ", 40_000)
		for range 100 {
			if _, err := io.WriteString(w, chunk); err != nil {
				return
			}
			sent.Add(int64(len(chunk)))
		}
	}
}

func TestAnAbortAtTheHeadersStopsTheDownloadOfAnHTMLPage(t *testing.T) {
	var sent atomic.Int64
	test := func(r *rig, c *colly.Collector, run func()) {
		sent.Store(0)
		c.OnResponseHeaders(func(resp *colly.Response) {
			if resp.Request.URL.Path == "/long" {
				resp.Request.Abort()
			}
		})
		run()
		if sent.Load() > 500_000 {
			r.Errorf("%d bytes were downloaded", sent.Load())
		}
		r.wantReasons("aborted")
		r.wantCounts(counts{read: 1, skipped: 1})
		wantPace(r.T, r.pages(), 2, interval)
	}
	pages := routes{"/long": fourMegabytes(&sent)}
	onEveryCollector(t, always(pages), func(r *rig, pick func() *colly.Collector) {
		r.polite()
		c := pick()
		test(r, c, func() { visit(c, "/long", "/a") })
	})
	simulateAs(t, "queue", pages, func(r *rig) {
		r.polite()
		test(r, r.c, func() { r.crawlWith(r.queue(), "/long", "/a") })
	})
}

func TestALongPageThatOptsOutAtItsEndReachesNoCallbackOrCache(t *testing.T) {
	onEveryCollector(t, always(routes{"/long": longPage("text/html", noaiMeta), "/go": testsite.Redirect("/long?behind")}), func(r *rig, pick func() *colly.Collector) {
		var skips atomic.Int64
		r.c.CacheDir = r.TempDir()
		r.polite(extensions.OnSkip(func(*extensions.SkipError) { skips.Add(1) }))
		c := pick()
		c.OnResponseHeaders(func(resp *colly.Response) { resp.Headers.Set("Content-Type", "text/html; charset=utf-16le") })
		alwaysRetry(r, c)
		equal(r.T, "reason", as[*extensions.SkipError](r.T, c.Visit(site+"/long")).Reason, "noai")
		visit(c, "/go")
		r.wantRead()
		r.wantRequested("/long", "/go", "/long?behind")
		equal(r.T, "cached files", len(cachedFiles(r)), 0)
		equal(r.T, "skips", skips.Load(), 2)
		r.wantCounts(counts{skipped: 2})
	})
}

func TestSignalsAndPeekAreRightAtTheHeadersOfALongPage(t *testing.T) {
	pages := routes{
		"/nofollow": longPage("text/html", `<meta name="robots" content="nofollow">`),
		"/noai":     longPage("text/html", noaiMeta),
	}
	simulate(t, pages, func(r *rig) {
		r.c.AllowURLRevisit = true
		r.polite()
		var seen list[string]
		r.c.OnResponseHeaders(func(resp *colly.Response) {
			seen.add(r.crawl.Signals(resp)[0].Name + ":" + string(r.crawl.Peek(resp, 2)))
		})
		r.visit("/nofollow", "/noai")
		equal(r.T, "seen", seen.all(), []string{"nofollow:  ", "noai:"})
		r.polite(extensions.WithOptOutsFirst())
		r.visit("/noai")
		equal(r.T, "pages seen, with opt-outs first", len(seen.all()), 2)
		r.wantRead("/nofollow")
		r.wantReasons("noai", "noai")
	})
}

func TestALongPageArrivesWholeWhateverItsLabelSays(t *testing.T) {
	noise := make([]byte, 70_000) // so that it is long in gzip too
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := hex.EncodeToString(noise)
	zipped := gzipped(text)
	pages := routes{
		"/gzip": testsite.HTML(zipped, "Content-Encoding", "gzip"), "/mislabelled": testsite.HTML(text, "Content-Encoding", "gzip"),
		"/trailing": testsite.HTML(zipped+"junk", "Content-Encoding", "gzip"),
	}
	simulate(t, pages, func(r *rig) {
		r.c.Headers = &http.Header{"Accept-Encoding": {"gzip"}}
		r.polite()
		for path := range pages {
			equal(r.T, path+" is whole", bodyOf(r.T, r.c.Clone(), site+path) == text, true)
		}
	})
}

func TestAVisitFromOnResponseHeadersWorks(t *testing.T) {
	pages := routes{"/long": longPage("text/html", "<title>End</title>"), "/file": longPage("application/pdf", "")}
	onEveryCollector(t, always(pages), func(r *rig, pick func() *colly.Collector) {
		r.polite()
		c, start := pick(), time.Now()
		c.OnResponseHeaders(func(resp *colly.Response) {
			if path := resp.Request.URL.Path; !strings.HasPrefix(path, "/next") {
				r.crawl.Peek(resp, 10)
				must(r.T, resp.Request.Visit("/next"+path))
			}
		})
		must(r.T, errors.Join(c.Visit(site+"/short"), c.Visit(site+"/long"), c.Visit(site+"/file")))
		r.wantRead("/short", "/long", "/file", "/next/short", "/next/long", "/next/file")
		equal(r.T, "early requests", r.Arrivals().Early(interval), 0)
		equal(r.T, "within a second", time.Since(start) <= time.Second, true)
	})
}

func TestOnRequestHeadersRunsAfterTheWait(t *testing.T) {
	const stamp = "X-Signed-At"
	for name, c := range map[string]struct {
		opts  []extensions.Option
		delay string
		takes time.Duration // in the callback
		gap   time.Duration
	}{
		"rate":            {gap: interval},
		"Crawl-delay":     {delay: "Crawl-delay: 30", gap: 30 * time.Second},
		"in parallel":     {opts: []extensions.Option{extensions.WithParallel(4)}, gap: interval},
		"a slow callback": {opts: []extensions.Option{extensions.WithParallel(4)}, takes: time.Second, gap: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			sign := func(collector *colly.Collector) {
				var signed atomic.Int64
				collector.Async = true
				collector.OnRequestHeaders(func(*colly.Request) {})
				collector.OnRequestHeaders(func(req *colly.Request) {
					if signed.Load() == 10 {
						req.Abort()
						return
					}
					time.Sleep(c.takes)
					signed.Add(1)
					req.Headers.Set(stamp, time.Now().String())
				})
			}
			check := func(r *rig, collector *colly.Collector) {
				visit(collector, testsite.Numbered("/", 30)...)
				gaps := r.pages().Gaps()
				equal(r.T, "requests", len(r.pages()), 10)
				equal(r.T, "the pace holds", slices.Min(gaps) >= c.gap && slices.Max(gaps) <= c.gap+interval, true)
				for _, arrival := range r.pages() {
					equal(r.T, "signature", arrival.Header.Get(stamp), arrival.At.String())
				}
				equal(r.T, "the aborted take no turns", time.Since(r.pages()[9].At) <= c.gap, true)
			}
			pages := routes{"/robots.txt": robotsTxt(c.delay)}
			inBothOrders(t, func(t *testing.T, polite setUp) {
				simulate(t, pages, func(r *rig) {
					polite(r.c, func() { sign(r.c) }, c.opts...)
					check(r, r.c)
				})
			})
			simulateAs(t, "plain clone", pages, func(r *rig) {
				r.polite(c.opts...)
				clone := r.c.Clone()
				sign(clone)
				check(r, clone)
			})
		})
	}
}

func TestAnOnRequestHeadersThatVisitsOrIsRefusedHoldsUpNoHost(t *testing.T) {
	onEveryCollector(t, always(guarded()), func(r *rig, pick func() *colly.Collector) {
		r.polite()
		c := pick()
		c.OnRequestHeaders(func(req *colly.Request) {
			if req.URL.Path == "/a" {
				must(r.T, req.Visit("/token"))
			}
		})
		visit(c, "/a", "/private", "/b")
		equal(r.T, "requests", r.pages().Paths(), []string{"/token", "/a", "/b"})
		wantPace(r.T, r.pages(), 3, interval)
	})
}
