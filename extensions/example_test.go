package extensions_test

import (
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"strings"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func exampleSite() *httptest.Server {
	return httptest.NewServer(testsite.Routes{
		"/robots.txt":  testsite.Text("User-agent: *\nDisallow: /private\nContent-Signal: /news ai-train=no"),
		"/sitemap.xml": testsite.Sitemap("/about", "/news"),
		"/":            testsite.Page("/about", "/private", "/art"),
		"/art":         testsite.HTML(`<meta name="robots" content="noai">`),
		"/busy":        testsite.Throttle("0"),
	})
}

func ExamplePolite() {
	site := exampleSite()
	defer site.Close()

	c := colly.NewCollector()
	crawl, err := extensions.Polite(c, extensions.WithRate(20))
	if err != nil {
		log.Print(err)
		return
	}
	c.OnResponse(func(r *colly.Response) { fmt.Println("read", r.Request.URL.Path) })
	c.OnHTML("a[href]", func(e *colly.HTMLElement) { _ = e.Request.Visit(e.Attr("href")) })
	_ = c.Visit(site.URL)

	fmt.Println("skipped", crawl.Stats().SkippedBy)
	// Output:
	// read /
	// read /about
	// skipped map[noai:1 robots:1]
}

func ExampleSkipError() {
	site := exampleSite()
	defer site.Close()

	c := colly.NewCollector()
	if _, err := extensions.Robots(c); err != nil {
		log.Print(err)
		return
	}
	if skip, ok := errors.AsType[*extensions.SkipError](c.Visit(site.URL + "/private")); ok {
		fmt.Println(skip.Reason, "-", skip.Evidence)
	}
	// Output: robots - robots.txt line 2: Disallow: /private
}

func ExampleClassify() {
	site := exampleSite()
	defer site.Close()

	c := colly.NewCollector()
	if _, err := extensions.Polite(c, extensions.WithRate(50), extensions.WithRetries(1)); err != nil {
		log.Print(err)
		return
	}
	c.OnError(func(r *colly.Response, err error) {
		outcome, reason := extensions.Classify(err)
		fmt.Println(r.Request.URL.Path, outcome, reason, "retryable:", extensions.Retryable(err))
	})
	_ = c.Visit(site.URL + "/art")
	_ = c.Visit(site.URL + "/busy")
	// Output:
	// /art skipped noai retryable: false
	// /busy failed throttled retryable: true
}

func ExampleCrawl_Clone() {
	site := exampleSite()
	defer site.Close()

	index := colly.NewCollector()
	crawl, err := extensions.Polite(index, extensions.WithRate(50))
	if err != nil {
		log.Print(err)
		return
	}
	detail := crawl.Clone(index)
	index.OnHTML("a[href]", func(e *colly.HTMLElement) { _ = detail.Visit(e.Request.AbsoluteURL(e.Attr("href"))) })
	detail.OnResponse(func(r *colly.Response) { fmt.Println("detail page", r.Request.URL.Path) })
	_ = index.Visit(site.URL)

	fmt.Println("read by both:", crawl.Stats().Read)
	// Output:
	// detail page /about
	// read by both: 2
}

func ExampleSitemaps() {
	site := exampleSite()
	defer site.Close()

	c := colly.NewCollector()
	crawl, err := extensions.Sitemaps(c)
	if err != nil {
		log.Print(err)
		return
	}
	c.OnResponse(func(r *colly.Response) {
		stats := crawl.Stats()
		fmt.Println(stats.Read, "of", stats.Total, r.Request.URL.Path)
	})
	_ = c.Visit(site.URL)
	// Output:
	// 1 of 3 /about
	// 2 of 3 /news
	// 3 of 3 /
}

func ExampleWithPurpose() {
	site := exampleSite()
	defer site.Close()

	c := colly.NewCollector()
	_, err := extensions.Polite(c, extensions.WithPurpose(optout.AITrain),
		extensions.OnSkip(func(skip *extensions.SkipError) { fmt.Println(skip.Evidence) }))
	if err != nil {
		log.Print(err)
		return
	}
	_ = c.Visit(site.URL + "/news")
	// Output: content-signal: ai-train=no in robots.txt
}

func ExampleWithObserveOnly() {
	site := exampleSite()
	defer site.Close()

	c := colly.NewCollector()
	crawl, err := extensions.NoAI(c, extensions.WithObserveOnly(), extensions.OnSignals(func(url string, signals optout.Signals) {
		fmt.Println(strings.TrimPrefix(url, site.URL), signals)
	}))
	if err != nil {
		log.Print(err)
		return
	}
	_ = c.Visit(site.URL + "/art")

	fmt.Println("read:", crawl.Stats().Read, "would skip:", crawl.Stats().Observed)
	// Output:
	// /art [noai in a meta tag]
	// read: 1 would skip: map[noai:1]
}
