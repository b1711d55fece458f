package extensions_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func cachedFiles(r *rig) []string {
	files, err := filepath.Glob(filepath.Join(r.c.CacheDir, "*", "*"))
	must(r.T, err)
	return files
}

// nextRun starts afresh with the same cache, and returns the requests from then on.
func (r *rig) nextRun() (since func() []string) {
	r.read.items, r.parsed.items, r.errs.items = nil, nil, nil
	r.c = r.collector(colly.CacheDir(r.c.CacheDir))
	before := len(r.Arrivals())
	return func() []string { return r.Arrivals()[before:].Paths() }
}

func TestACacheFilledUnderPoliteNeedsNoRequestAndNoWait(t *testing.T) {
	pages := routes{"/robots.txt": robotsTxt("Crawl-delay: 30"), "/gone": status(404), "/go": testsite.Redirect("/b")}
	for name, pick := range map[string]func(*colly.Collector) *colly.Collector{
		"the collector": func(c *colly.Collector) *colly.Collector { return c },
		"a plain clone": (*colly.Collector).Clone,
	} {
		simulateAs(t, "filled by "+name, pages, func(r *rig) {
			r.c.CacheDir = r.TempDir()
			r.polite()
			visit(pick(r.c), "/a", "/go", "/gone")

			since, start := r.nextRun(), time.Now()
			r.polite()
			r.visit("/a", "/go", "/gone")
			if name == "a plain clone" { // which cannot mark its pages
				equal(r.T, "requests", since(), []string{"/robots.txt"})
			} else {
				equal(r.T, "requests", since(), []string{})
			}
			equal(r.T, "time taken", time.Since(start), 0)
			r.wantRead("/a", "/go")
			r.wantCounts(counts{read: 2, failed: 1})
		})
	}
}

func TestACacheFilledByStockCollyHandsOverNoSkippedPage(t *testing.T) {
	for name, c := range optOutCases() {
		simulateAs(t, name, routes{"/robots.txt": refusesPrivate, "/page": c.page}, func(r *rig) {
			r.c.CacheDir, r.c.Headers = r.TempDir(), &http.Header{"Accept-Encoding": {"gzip, br"}}
			r.visit("/page", "/private")
			equal(r.T, "cached files", len(cachedFiles(r)), 2)

			since := r.nextRun()
			r.polite()
			r.visit("/page", "/private")
			if c.reason == "" {
				r.wantRead("/page")
				equal(r.T, "requests", since(), []string{"/robots.txt"})
			} else {
				r.wantRead()
				r.wantReasons(c.reason, "robots")
			}
		})
	}
}

func TestAPageCachedWithoutARobotsTxtCheckIsCheckedLater(t *testing.T) {
	down := status(500)
	for name, opt := range map[string]extensions.Option{"fail-open": extensions.WithRobotsFailOpen(), "ignored": extensions.WithIgnoreRobots()} {
		robots := refusesPrivate
		if name == "fail-open" {
			robots = testsite.InTurn(down, down, down, refusesPrivate)
		}
		simulateAs(t, name, routes{"/robots.txt": robots}, func(r *rig) {
			r.c.CacheDir = r.TempDir()
			r.polite(opt)
			must(r.T, r.c.Visit(site+"/private"))
			r.nextRun()
			r.polite()
			equal(r.T, "reason", reasonOf(r.c.Visit(site+"/private")), "robots")
		})
	}
}

func TestAThrottleInTheCacheNeverHidesThePage(t *testing.T) {
	for name, refusals := range map[string]int{"stock": 1, "polite": 4} {
		var answers []http.HandlerFunc
		for range refusals {
			answers = append(answers, testsite.Throttle("1"))
		}
		simulateAs(t, "after a "+name+" run", routes{"/a": testsite.InTurn(append(answers, testsite.Page())...)}, func(r *rig) {
			r.c.CacheDir = r.TempDir()
			if name == "polite" {
				r.polite()
			}
			r.visit("/a")
			r.wantRead()
			for range 2 {
				r.nextRun()
				r.polite()
				r.visit("/a")
				r.wantRead("/a")
			}
			equal(r.T, "page requests", len(r.pages()), refusals+1)
		})
	}
}

func TestAStockCacheStillWorksOffline(t *testing.T) {
	simulate(t, routes{"/robots.txt": testsite.Reset}, func(r *rig) {
		r.c.CacheDir = r.TempDir()
		r.visit("/a")
		r.nextRun()
		r.polite()
		r.visit("/a")
		r.wantRead("/a")
	})
}

func TestACacheThatCannotBeWrittenIsNoHTTPStatusFailure(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.c.CacheDir = filepath.Join(r.TempDir(), "file")
		must(r.T, os.WriteFile(r.c.CacheDir, nil, 0o600))
		r.polite()
		r.visit("/a")
		equal(r.T, "failed", r.crawl.Stats().FailedBy, map[string]int{"error": 1})
	})
}
