//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

const usualRobots = "User-agent: *\nDisallow: /admin/\nDisallow: /cart\nDisallow: /*?sort=\nAllow: /admin/public/\n"

func hundredHosts() {
	const hosts, pages = 100, 40
	fmt.Println("100 hosts x 40 pages of 20 ms at rate 10. Target: none early, 95% of the pace; with --state, 95% of that without")
	// The whole crawl's span counts, so a host that starts late costs pace.
	measure := func(crawl func(*site)) (result string, used float64, sound bool) {
		s := serve(testsite.Routes{"/robots.txt": testsite.Text(usualRobots), "*": testsite.Slow(20*time.Millisecond, testsite.Page())}, hosts, true)
		defer s.close()
		crawl(s)
		all, early := s.Arrivals(), 0
		for _, address := range s.addresses {
			early += all.Host(address).Early(interval(10))
		}
		used = float64(len(all)/hosts-1) * interval(10).Seconds() / all.Span().Seconds()
		return fmt.Sprintf("%d early, %.1f%% of the pace", early, 100*used), used, early == 0 && len(all.Pages()) == hosts*pages
	}
	runCommand := func(args ...string) func(*site) {
		return func(s *site) {
			list := s.pages(pages)
			check(command(len(list), func(i int) string { return list[i] }, args...).Run())
		}
	}
	result, _, _ := measure(func(s *site) { readAsync(s.pages(pages), limitRules(s, 10)) })
	row(stockName, result)
	result, used, sound := measure(func(s *site) { readAsync(s.pages(pages), polite()) })
	judged("Polite", result, sound && used >= 0.95)
	result, used, sound = measure(runCommand())
	judged("command", result, sound && used >= 0.95)
	result, usedWithState, sound := measure(runCommand("--state", scratch("state")))
	judged("command --state", result, sound && usedWithState >= 0.95*used)
}

// alternate runs two measurements in turn, so that a drift of the machine hits both.
// It returns their medians, and the median, least and greatest ratio of ours to stock.
func alternate(rounds int, measure func(setUp) float64) (stock, ours float64, ratio [3]float64) {
	var stocks, polites, ratios []float64
	for i := range rounds {
		var a, b float64
		if i%2 == 0 {
			a, b = measure(bare), measure(polite(extensions.WithRate(50)))
		} else {
			b, a = measure(polite(extensions.WithRate(50))), measure(bare)
		}
		stocks, polites, ratios = append(stocks, a), append(polites, b), append(ratios, b/a)
	}
	return median(stocks), median(polites), [3]float64{median(ratios), slices.Min(ratios), slices.Max(ratios)}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func tenThousandHosts() {
	const hosts, pages, together = 10_000, 10, 1000
	for _, size := range []int{10 << 10, 0} {
		fmt.Printf("10,000 hosts x 10 pages of %d KB, pace not binding. Target: 90%% of bare Colly's requests a second\n", size>>10)
		page := testsite.HTML(string(realisticPage(size)))
		stock, ours, ratio := alternate(5, func(prepare setUp) float64 {
			var requests atomic.Int64
			routes := testsite.Routes{"/robots.txt": testsite.Text(usualRobots), "*": page}
			s := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				routes.ServeHTTP(w, r)
			}), 16, false)
			defer s.close()
			transport := &http.Transport{DialContext: dialer(s.addresses), MaxIdleConns: 2 * together}
			defer transport.CloseIdleConnections()
			c := colly.NewCollector()
			c.WithTransport(transport)
			prepare(c)
			runtime.GC()
			start := time.Now()
			// A thousand hosts at a time take turns, so that each is due when it comes round.
			visitWith(c, 512, hosts*pages, func(i int) string {
				return fmt.Sprintf("http://host%d.test/%d", i/(together*pages)*together+i%together, i/together%pages)
			})
			return float64(requests.Load()) / time.Since(start).Seconds()
		})
		row(stockName, fmt.Sprintf("%.0f requests a second", stock))
		judged("Polite", fmt.Sprintf("%.0f requests a second, %.0f%% (rounds %.0f to %.0f%%)", ours, 100*ratio[0], 100*ratio[1], 100*ratio[2]), ratio[0] >= 0.9)
	}
}

func cpuPerPage() {
	const hosts, pages = 100, 2000
	fmt.Println("50 KB pages with an OnHTML, in memory, pace not binding. Target: at most 5% more CPU than bare Colly")
	transport := memoryTransport(realisticPage(50 << 10))
	stock, ours, ratio := alternate(15, func(prepare setUp) float64 {
		c := colly.NewCollector()
		c.WithTransport(transport)
		prepare(c)
		c.OnHTML("a[href]", func(e *colly.HTMLElement) { _ = e.Attr("href") })
		runtime.GC()
		start := cpuTime()
		visitWith(c, 1, pages, func(i int) string { return fmt.Sprintf("http://host%d.test/%d", i%hosts, i) })
		return float64((cpuTime() - start).Microseconds()) / pages
	})
	row(stockName, fmt.Sprintf("%.0f µs a page", stock))
	judged("Polite", fmt.Sprintf("%.0f µs a page, %+.1f%% (rounds %+.1f to %+.1f%%)", ours, 100*(ratio[0]-1), 100*(ratio[1]-1), 100*(ratio[2]-1)), ratio[0] <= 1.05)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// realisticPage has the usual meta tags, and paragraphs with links up to about size bytes.
func realisticPage(size int) []byte {
	page := []byte(`<!doctype html><html><head><meta charset="utf-8"><title>A page</title>
<meta name="viewport" content="width=device-width"><meta name="robots" content="index, follow"></head><body>`)
	for i := 0; len(page) < size; i++ {
		page = fmt.Appendf(page, `<div class="item"><p>%s<a href="/item/%d">Read on</a></p></div>`, strings.Repeat("Some words of an article. ", 8), i)
	}
	return page
}

// memoryTransport answers every request with its page, and robots.txt with the usual rules.
type memoryTransport []byte

func (page memoryTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	body, contentType := []byte(page), "text/html; charset=utf-8"
	if req.URL.Path == "/robots.txt" {
		body, contentType = []byte(usualRobots), "text/plain"
	}
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {contentType}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)), Request: req,
	}, nil
}
