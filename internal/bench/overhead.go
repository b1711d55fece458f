//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

const (
	defaultPoolJob = "default-pool"
	largePoolJob   = "large-pool"
	cpuJob         = "cpu"

	hostsInBlock = 1000
)

func tenThousandHosts() {
	fmt.Println("10,000 hosts x 10 pages, pace not binding. Target: 78% of bare Colly's requests a second")
	for _, job := range []string{defaultPoolJob, largePoolJob} {
		for _, size := range []int{50 << 10, 10 << 10} {
			fmt.Printf("%s, pages of %d bytes\n", job, len(realisticPage(size)))
			compare(job, size, 5, 10_000/hostsInBlock).print("requests a second", func(percent float64) bool { return percent >= 78 })
		}
	}
}

// withDefaultPool has the transport that Colly comes with, which keeps 100 connections.
func withDefaultPool(prepare setUp, pageSize string) turnFunc {
	return requestRate(http.DefaultTransport.(*http.Transport).Clone(), prepare, pageSize)
}

// withLargePool keeps a connection for each host in the block, which makes a request cheapest.
func withLargePool(prepare setUp, pageSize string) turnFunc {
	return requestRate(&http.Transport{MaxIdleConns: hostsInBlock}, prepare, pageSize)
}

// requestRate crawls one block of hosts a turn, and gives the requests and the seconds.
func requestRate(transport *http.Transport, prepare setUp, pageSize string) turnFunc {
	var served atomic.Int64
	site := testsite.Routes{"/robots.txt": testsite.Text(usualRobots), "*": testsite.HTML(string(realisticPage(must(strconv.Atoi(pageSize)))))}
	s := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served.Add(1)
		site.ServeHTTP(w, r)
	}), 16, false)
	c := colly.NewCollector()
	transport.DialContext, transport.Proxy = dialer(s.addresses), nil
	c.WithTransport(transport)
	prepare(c)
	return func(turn int) (requests, seconds float64) {
		start := time.Now()
		// The block's hosts come round in order, so that each is due by then.
		visitWith(c, 512, 10*hostsInBlock, func(i int) string {
			return fmt.Sprintf("http://host%d.test/%d", turn*hostsInBlock+i%hostsInBlock, i/hostsInBlock)
		})
		return float64(served.Swap(0)), time.Since(start).Seconds()
	}
}

func cpuPerPage() {
	fmt.Println("50 KB pages with an OnHTML, in memory, pace not binding. Target: at most 110% of bare Colly's CPU")
	compare(cpuJob, 50<<10, 9, 20).print("µs a page", func(percent float64) bool { return percent <= 110 })
}

// cpuUse reads one page of each host a turn, and gives the microseconds and the pages.
func cpuUse(prepare setUp, pageSize string) turnFunc {
	const hosts = 200
	// With a second core, idle garbage collection would add CPU time that no page needs.
	runtime.GOMAXPROCS(1)
	c := colly.NewCollector()
	c.WithTransport(memoryTransport(realisticPage(must(strconv.Atoi(pageSize)))))
	prepare(c)
	c.OnHTML("a[href]", func(e *colly.HTMLElement) { _ = e.Attr("href") })
	return func(turn int) (microseconds, pages float64) {
		start := cpuTime()
		// Enough goroutines to stay busy while first pages wait their interval after robots.txt.
		visitWith(c, 32, hosts, func(i int) string { return fmt.Sprintf("http://host%d.test/%d", i, turn) })
		return float64((cpuTime() - start).Microseconds()), hosts
	}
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
