//go:build linux

package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

const (
	// Each site's trouble begins after this many pages.
	pagesBeforeTrouble = 40
	// Requests are counted for this long from the first refusal, and the crawl is then stopped.
	troubleWatched = 100 * time.Second
	outageLimit    = troubleWatched + 5*time.Second
)

// An outageCase is a site in trouble.
type outageCase struct {
	title       string
	pages, rate int
	good        int // the pages that the site will serve
	site        func() http.HandlerFunc
	met         func(outageResult) bool
}

type outageResult struct {
	lost, bogus, refused int // bogus counts the refusals that were delivered as pages
	took                 time.Duration
}

// An outageReader reads pages until outageLimit, and returns the status of each that it delivered.
type outageReader func(s *site, pages []string, rate int) (delivered []int)

var goodPage = testsite.Slow(20*time.Millisecond, testsite.Page())

func outages() {
	refusal := func(status int) func() http.HandlerFunc { return downFor(15*time.Second, testsite.Reply(status, "No")) }
	leftAlone := func(r outageResult) bool { return r.lost == 0 && r.bogus == 0 && r.refused <= 12 }
	challenge := testsite.Reply(http.StatusAccepted, "<html>Wait", "Content-Type", "text/html", "X-Amzn-Waf-Action", "challenge")
	cases := []outageCase{
		{"502 for 15 s. Target: none lost, at most 12 refused", 200, 20, 200, refusal(http.StatusBadGateway), leftAlone},
		{"522 for 15 s. Target: the same", 200, 20, 200, refusal(522), leftAlone},
		{"403 for 15 s. Target: the same", 200, 20, 200, refusal(http.StatusForbidden), leftAlone},
		{"A challenge for good. Target: none delivered, at most 12 refused in 100 s", 200, 20, pagesBeforeTrouble, downFor(time.Hour, challenge), leftAlone},
		{"12 URLs in a row of 300 always 503; rate 50. Target: none lost, at most 75 s", 300, 50, 288, twelveBroken,
			func(r outageResult) bool { return r.lost == 0 && r.took <= 75*time.Second }},
	}
	names := []string{stockName, "Polite", "Polite, Async", "command"}
	readers := []outageReader{collectorReader(false, false), collectorReader(true, false), collectorReader(true, true), commandReader}

	binary() // built before the clocks start
	results := make([]outageResult, len(cases)*len(readers))
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() { results[i] = cases[i/len(readers)].run(readers[i%len(readers)]) })
	}
	wg.Wait()

	fmt.Println("200 pages of 20 ms at rate 20, unless stated. The first is /, and the trouble begins after 40")
	for i, r := range results {
		c, name := cases[i/len(readers)], names[i%len(readers)]
		result := fmt.Sprintf("%d lost, %d refused, %d refusals delivered, %.0f s", r.lost, r.refused, r.bogus, r.took.Seconds())
		if name == stockName {
			fmt.Println(c.title)
			row(name, result)
		} else {
			judged(name, result, c.met(r))
		}
	}
}

func (c outageCase) run(read outageReader) outageResult {
	s := serve(c.site(), 1, true)
	defer s.close()
	start := time.Now()
	pages := s.pages(c.pages)
	pages[0] = s.home(0) // as in a crawl, the root is read first and can be the probe
	delivered := read(s, pages, c.rate)
	good := count(delivered, func(status int) bool { return status == http.StatusOK })
	refused := s.Arrivals().Where(func(a testsite.Arrival) bool { return a.Status != http.StatusOK && a.Status != http.StatusNotFound })
	return outageResult{
		lost: c.good - good, bogus: len(delivered) - good, took: time.Since(start),
		refused: count(refused, func(a testsite.Arrival) bool { return a.At.Sub(refused[0].At) < troubleWatched }),
	}
}

// downFor makes sites that refuse every request for a while.
func downFor(lasts time.Duration, refuse http.HandlerFunc) func() http.HandlerFunc {
	return func() http.HandlerFunc {
		var mu sync.Mutex
		var until time.Time
		requests := 0
		return func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			if r.URL.Path != "/robots.txt" {
				requests++
			}
			if requests > pagesBeforeTrouble && until.IsZero() {
				until = time.Now().Add(lasts)
			}
			down := time.Now().Before(until)
			mu.Unlock()
			if down {
				refuse(w, r)
			} else {
				testsite.Routes{"*": goodPage}.ServeHTTP(w, r)
			}
		}
	}
}

func twelveBroken() http.HandlerFunc {
	routes := testsite.Routes{"*": goodPage}
	for i := range 12 {
		routes[fmt.Sprint("/", pagesBeforeTrouble+i)] = testsite.Reply(http.StatusServiceUnavailable, "No")
	}
	return routes.ServeHTTP
}

func collectorReader(isPolite, async bool) outageReader {
	return func(s *site, pages []string, rate int) (delivered []int) {
		ctx, cancel := context.WithTimeout(context.Background(), outageLimit)
		defer cancel()
		c := colly.NewCollector(colly.StdlibContext(ctx))
		c.Async = async
		c.WithTransport(&http.Transport{})
		if isPolite {
			polite(extensions.WithRate(float64(rate)))(c)
		} else {
			limitRules(s, float64(rate))(c)
		}
		var mu sync.Mutex
		c.OnResponse(func(r *colly.Response) {
			mu.Lock()
			defer mu.Unlock()
			delivered = append(delivered, r.StatusCode)
		})
		for _, page := range pages {
			_ = c.Visit(page) // a failure counts as a lost page
		}
		c.Wait()
		return delivered
	}
}

func commandReader(_ *site, pages []string, rate int) (delivered []int) {
	_, records := watchRecords(command(len(pages), func(i int) string { return pages[i] }, "--rate", strconv.Itoa(rate), "--max-depth", "0"), outageLimit)
	for _, record := range records {
		if record.Outcome == "read" {
			delivered = append(delivered, record.Status)
		}
	}
	return delivered
}
