package extensions_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/andybalholm/brotli"
	"github.com/gocolly/colly/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func tagged(value string) http.HandlerFunc {
	return testsite.HTML("<title>A</title>", "X-Robots-Tag", value)
}

func inUTF16(text string) http.HandlerFunc {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	return testsite.Reply(200, wide, "Content-Type", "text/html; charset=utf-16le")
}

func inBrotli(text string) string {
	var out bytes.Buffer
	w := brotli.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

// Each page with the reason for which it is skipped, if it is.
func optOutCases() map[string]struct {
	page   http.HandlerFunc
	reason string
} {
	return map[string]struct {
		page   http.HandlerFunc
		reason string
	}{
		"header":            {noaiHeader, "noai"},
		"second line":       {testsite.HTML("", "X-Robots-Tag", "otherbot: none", "X-Robots-Tag", "noimageai"), "noimageai"},
		"header for us":     {tagged("mybot: noai"), "noai"},
		"header for others": {tagged("otherbot: noai"), ""},
		"noindex":           {tagged("none"), ""},
		"tdm-reservation":   {testsite.HTML("", "tdm-reservation", "1"), "tdm-reservation"},
		"meta":              {testsite.HTML(noaiMeta), "noai"},
		"meta for us":       {testsite.HTML(`<body><meta content=noai name=MyBot>`), "noai"},
		"meta for others":   {testsite.HTML(`<meta name="otherbot" content="noai">`), ""},
		"only the word":     {testsite.HTML(`<p>noai <!-- <meta name="robots" content="noai"> -->`), ""},
		"gzip":              {testsite.HTML(gzipped(noaiMeta), "Content-Encoding", "gzip"), "noai"},
		"brotli":            {testsite.HTML(inBrotli(noaiMeta), "Content-Encoding", "br"), "noai"},
		"UTF-16":            {inUTF16(noaiMeta), "noai"},
		"Shift JIS":         {testsite.Reply(200, "<p>\x93\xfa\x96\x7b"+noaiMeta, "Content-Type", "text/html; charset=shift_jis"), "noai"},
		"XML":               {testsite.Reply(200, "<title>A</title>", "Content-Type", "text/xml", "X-Robots-Tag", "noai"), "noai"},
	}
}

func TestASkippedPageReachesNoCallbackAndNoDisk(t *testing.T) {
	for name, c := range optOutCases() {
		for kind, opts := range map[string][]extensions.Option{"default": nil, "size limit": {extensions.WithMaxPageSize(1 << 20)}} {
			simulateAs(t, name+"/"+kind, routes{"/page": c.page}, func(r *rig) {
				r.c.CacheDir, r.c.Headers = r.TempDir(), &http.Header{"Accept-Encoding": {"gzip, br"}}
				r.polite(opts...)
				equal(r.T, "reason", reasonOf(r.c.Visit(site+"/page")), c.reason)
				if c.reason == "" {
					r.wantRead("/page")
				} else {
					r.wantRead()
				}
				equal(r.T, "cached files", len(cachedFiles(r)), len(r.read.all()))
			})
		}
	}
}

func TestAPageThatWasSearchedArrivesWhole(t *testing.T) {
	text := "<html>" + strings.Repeat("<p>café", 50_000)
	for name, page := range map[string]http.HandlerFunc{
		"plain": testsite.HTML(text), "gzip": testsite.HTML(gzipped(text), "Content-Encoding", "gzip"), "UTF-16": inUTF16(text),
	} {
		simulateAs(t, name, routes{"/page": page}, func(r *rig) {
			r.c.Headers = &http.Header{"Accept-Encoding": {"gzip"}}
			r.polite()
			equal(r.T, "whole", bodyOf(r.T, r.c, site+"/page") == text, true)
		})
	}
}

func TestALargeImageThatOptsOutStopsAtTheHeaders(t *testing.T) {
	var sent atomic.Int64
	simulate(t, routes{"/big.jpg": endlessBody(&sent, "Content-Type", "image/jpeg", "X-Robots-Tag", "noai")}, func(r *rig) {
		r.polite()
		r.visit("/big.jpg", "/a")
		synctest.Wait()
		r.wantReasons("noai")
		wantPace(r.T, r.pages(), 2, interval)
		if sent.Load() > 64<<10 {
			r.Errorf("%d bytes were sent", sent.Load())
		}
	})
}

func TestAnOptOutScopedToTheNameThatATransportSetsIsObeyed(t *testing.T) {
	simulate(t, routes{"/a": tagged("renamed: noai")}, func(r *rig) {
		base := r.Transport()
		r.c.WithTransport(roundTripper(func(req *http.Request) (*http.Response, error) {
			req.Header.Set("User-Agent", "Renamed/1.0")
			return base.RoundTrip(req)
		}))
		r.polite()
		r.visit("/a")
		equal(r.T, "skipped", r.crawl.Stats().SkippedBy, map[string]int{"noai": 1})
	})
}

func TestSwitchesAndPurposesDecideWhatSkips(t *testing.T) {
	pages := routes{
		"/robots.txt":              robotsTxt("Content-Signal: /signal ai-train=no", "Content-Usage: /usage ai-use=n"),
		"/.well-known/tdmrep.json": testsite.Text(`[{"location":"/tdm","tdm-reservation":1}]`),
		"/noai":                    noaiHeader,
		"/noindex":                 tagged("noindex"),
		"/said":                    testsite.HTML("", "Content-Signal", "search=no"),
	}
	all := []string{"/noai", "/noindex", "/said", "/signal", "/usage", "/tdm"}
	for name, c := range map[string]struct {
		opt              extensions.Option
		reasons          []string
		requests, tdmrep int
	}{
		"no purpose": {extensions.WithPurpose(), []string{"noai"}, 6, 0},
		"noindex":    {extensions.WithRespectNoindex(), []string{"noai", "noindex"}, 6, 0},
		"ignore AI":  {extensions.WithIgnoreAIOptOut(), nil, 6, 0},
		"search":     {extensions.WithPurpose(optout.Search), []string{"noai", "noindex", "content-signal"}, 6, 0},
		"ai-input":   {extensions.WithPurpose(optout.AIInput), []string{"noai", "content-usage", "tdm-reservation"}, 5, 1},
		"ai-train":   {extensions.WithPurpose(optout.AITrain), []string{"noai", "content-signal", "tdm-reservation"}, 5, 1},
	} {
		for plugName, plug := range map[string]plugin{"Polite": extensions.Polite, "NoAI": extensions.NoAI} {
			simulateAs(t, name+"/"+plugName, pages, func(r *rig) {
				r.c.Async = true
				r.use(plug, c.opt)
				r.visit(all...)
				r.wantReasons(c.reasons...)
				equal(r.T, "read", len(r.read.all()), len(all)-len(c.reasons))
				equal(r.T, "page requests", len(r.pages()), c.requests)
				equal(r.T, "tdmrep.json fetches", len(r.Arrivals().Path("/.well-known/tdmrep.json")), c.tdmrep)
			})
		}
	}
}

func TestObserveOnlyReportsOptOutsAndStillObeysRobotsTxt(t *testing.T) {
	pages := guarded()
	pages["/robots.txt"] = robotsTxt("Disallow: /private", "Content-Signal: /signal ai-train=no")
	simulate(t, pages, func(r *rig) {
		var told list[string]
		r.polite(extensions.WithObserveOnly(), extensions.WithPurpose(optout.AITrain),
			extensions.OnSignals(func(url string, _ optout.Signals) { told.add(url) }))
		r.visit("/a", "/header", "/meta", "/signal", "/private")
		r.wantRead("/a", "/header", "/meta", "/signal")
		equal(r.T, "observed", r.crawl.Stats().Observed, map[string]int{"noai": 2, "content-signal": 1})
		equal(r.T, "told", told.all(), []string{site + "/header", site + "/meta", site + "/signal"})
		equal(r.T, "warnings", r.warnings("would-skip"), []string{"site.test noai", "site.test content-signal"})
	})
}

func TestSignalsBelongToTheirOwnPageLiveAndCached(t *testing.T) {
	simulate(t, routes{"/": inUTF16(`<meta name="robots" content="nofollow"><a href="/a">a</a>`)}, func(r *rig) {
		dir := r.TempDir()
		for _, run := range []string{"live", "cached"} {
			r.c = r.collector(colly.CacheDir(dir))
			var noFollow, told list[string]
			note := func(resp *colly.Response) {
				if r.crawl.Signals(resp).NoFollow() {
					noFollow.add(resp.Request.URL.Path)
				}
			}
			r.c.OnResponse(note) // ahead of the plugin's own
			r.polite(extensions.OnSignals(func(url string, _ optout.Signals) { told.add(url) }))
			r.c.OnHTML("a", func(e *colly.HTMLElement) {
				must(r.T, e.Request.Visit("/a"))
				note(e.Response)
			})
			r.visit("/")
			equal(r.T, run, noFollow.all(), []string{"/", "/"})
			equal(r.T, run, told.all(), []string{site + "/"})
		}
	})
}

func TestOnSkipHearsOfEverySkipAlsoOnPlainClones(t *testing.T) {
	simulate(t, guarded(), func(r *rig) {
		var skips list[string]
		r.polite(extensions.OnSkip(func(skip *extensions.SkipError) {
			skips.add(skip.URL + " " + skip.Error())
			equal(r.T, "has signals", len(skip.Signals) > 0, skip.Reason != extensions.ReasonRobots)
		}))
		r.visit("/header", "/a")
		visit(r.c.Clone(), "/meta", "/private")
		equal(r.T, "skips", skips.all(), []string{
			site + "/header skipped (noai): noai in the X-Robots-Tag header",
			site + "/meta skipped (noai): noai in a meta tag",
			site + "/private skipped (robots): robots.txt line 2: Disallow: /private",
		})
	})
}

func TestAnErrorPageThatOptsOutIsStillAFailure(t *testing.T) {
	simulate(t, routes{"/gone": testsite.Reply(404, "", "X-Robots-Tag", "noai")}, func(r *rig) {
		r.polite()
		r.visit("/gone")
		equal(r.T, "failed", r.crawl.Stats().FailedBy, map[string]int{"http-status": 1})
	})
}

func TestABrokenTDMRepFileIsAWarningAndStopsNoPage(t *testing.T) {
	simulate(t, routes{"/.well-known/tdmrep.json": status(500)}, func(r *rig) {
		r.polite(extensions.WithPurpose(optout.AITrain))
		r.visit("/a", "/b")
		r.wantRead("/a", "/b")
		equal(r.T, "warnings", r.warnings("tdmrep"), []string{"site.test"})
	})
}

func TestAMetaTagCountsInMarkupThatIsNotLabelledHTML(t *testing.T) {
	const tag = `<meta name="robots" content="noai"/>`
	for body, contentType := range map[string]string{tag: "", "\ufeff<!doctype html>" + tag: "", `<?xml version="1.0"?><html>` + tag: "text/xml"} {
		simulate(t, testsite.Reply(200, body, "Content-Type", contentType), func(r *rig) {
			r.use(extensions.NoAI)
			r.visit("/a")
			r.wantReasons("noai")
		})
	}
}
