//go:build linux

package main

import (
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

const (
	stockName = "stock Colly"
	plotFile  = "docs/request-rate.svg"
)

// outcome is one crawl as the server saw it.
type outcome struct {
	testsite.Arrivals
	lost int
}

func (o outcome) refused() int { return len(o.Status(http.StatusTooManyRequests)) }

// crawlOne reads n pages of a fresh site: with stock Colly at the rate if opts is nil, else politely.
func crawlOne(handler http.Handler, n int, rate float64, opts []extensions.Option) outcome {
	s := serve(handler, 1, true)
	defer s.close()
	prepare := limitRules(s, rate)
	if opts != nil {
		prepare = polite(append(opts, extensions.WithRate(rate))...)
	}
	lost := readAsync(s.pages(n), prepare)
	return outcome{s.Arrivals(), lost}
}

var defaults = []extensions.Option{}

func oneHost() {
	fmt.Println("100 pages of 50 ms at rate 10. Target: none early, 99% of the pace")
	site, gap := testsite.Routes{"*": testsite.Slow(50*time.Millisecond, testsite.Page())}, interval(10)
	describe := func(o outcome) string {
		return fmt.Sprintf("%d early, %.1f%% of the pace", o.Early(gap), 100*o.PaceUsed(gap))
	}
	row(stockName, describe(crawlOne(site, 100, 10, nil)))
	ours := crawlOne(site, 100, 10, defaults)
	judged("Polite", describe(ours), ours.Early(gap) == 0 && ours.PaceUsed(gap) >= 0.99 && ours.lost == 0)
}

func crawlDelay() {
	for _, c := range []struct {
		delay time.Duration
		pages int
	}{{500 * time.Millisecond, 20}, {11 * time.Second, 3}} {
		fmt.Printf("%d pages under Crawl-delay: %v. Target: none early, none lost\n", c.pages, c.delay.Seconds())
		site := testsite.Routes{"/robots.txt": testsite.Text(fmt.Sprint("User-agent: *\nCrawl-delay: ", c.delay.Seconds()))}
		describe := func(o outcome) string { return fmt.Sprintf("%d early, %d lost", o.Early(c.delay), o.lost) }
		row(stockName, describe(crawlOne(site, c.pages, 10, nil)))
		ours := crawlOne(site, c.pages, 10, defaults)
		judged("Polite", describe(ours), ours.Early(c.delay) == 0 && ours.lost == 0)
	}
}

func bucket(perSecond float64) http.Handler {
	return testsite.Limited(testsite.TokenBucket(3), perSecond, testsite.Routes{})
}

func throttledSite() {
	fmt.Println("300 pages at rate 50, site takes 15 a second. Target: none lost, at most 3 refused, none inside a Retry-After")
	describe := func(o outcome) string {
		return fmt.Sprintf("%d lost, %d refused, %d inside a Retry-After", o.lost, o.refused(), o.InsideHold(time.Second))
	}
	row(stockName, describe(crawlOne(bucket(15), 300, 50, nil)))
	ours := crawlOne(bucket(15), 300, 50, defaults)
	judged("Polite", describe(ours), ours.lost == 0 && ours.refused() <= 3 && ours.InsideHold(time.Second) == 0)
}

func statedLimit() {
	fmt.Println("400 pages at rate 50, site states 100 in 5 s. Target: none refused, at most 26 s")
	site := func() http.Handler { return testsite.Stated(100, 5*time.Second, testsite.IETF, testsite.Routes{}) }
	describe := func(o outcome) string {
		return fmt.Sprintf("%d lost, %d refused, %.1f s", o.lost, o.refused(), o.Span().Seconds())
	}
	row(stockName, describe(crawlOne(site(), 400, 50, nil)))
	ours := crawlOne(site(), 400, 50, defaults)
	judged("Polite", describe(ours), ours.lost == 0 && ours.refused() == 0 && ours.Span() <= 26*time.Second)
}

func hiddenLimit() {
	const pages, limit = 823, 22
	fmt.Println("823 pages at rate 50, hidden limit of 22 a second. Target: none lost, at most 8 refused, 75% of the limit")
	var stock, halving, adaptive outcome
	var wg sync.WaitGroup
	wg.Go(func() { stock = crawlOne(bucket(limit), pages, 50, nil) })
	wg.Go(func() { halving = crawlOne(bucket(limit), pages, 50, defaults) })
	wg.Go(func() {
		adaptive = crawlOne(bucket(limit), pages, 50, []extensions.Option{extensions.WithAdaptiveRateLimit()})
	})
	wg.Wait()

	used := func(o outcome) float64 { return float64(pages-o.lost) / o.Span().Seconds() / limit }
	losses := func(o outcome) string { return fmt.Sprintf("%d lost, %d refused", o.lost, o.refused()) }
	describe := func(o outcome) string { return fmt.Sprintf("%s, %.0f%% of the limit", losses(o), 100*used(o)) }
	row(stockName, losses(stock))
	row("halving", describe(halving))
	judged("adaptive", describe(adaptive), adaptive.lost == 0 && adaptive.refused() <= 8 && used(adaptive) >= 0.75)

	check(os.WriteFile(plotFile, plot(limit, []series{
		{"Stock Colly: " + losses(stock), "#c0392b", stock.Arrivals},
		{"Halving: " + losses(halving), "#b7791f", halving.Arrivals},
		{"Adaptive: " + losses(adaptive), "#1f6fb2", adaptive.Arrivals},
	}), 0o644))
	row("plot", plotFile)
}
