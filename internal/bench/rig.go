//go:build linux

package main

import (
	"context"
	"fmt"
	"hash/fnv"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// site is one handler behind several loopback addresses.
type site struct {
	testsite.Log
	addresses []string
	server    *http.Server
}

// serve listens on 127.0.0.1, 127.0.0.2 and so on. Arrivals are logged if logged is set.
func serve(handler http.Handler, addresses int, logged bool) *site {
	s := &site{}
	if logged {
		handler = s.Record(handler)
	}
	s.server = &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	for i := range addresses {
		listener := must(net.Listen("tcp", fmt.Sprintf("127.0.%d.%d:0", i/250, i%250+1)))
		s.addresses = append(s.addresses, listener.Addr().String())
		go func() { _ = s.server.Serve(listener) }()
	}
	return s
}

func (s *site) close() { _ = s.server.Close() }

// pages lists n pages on each of the site's addresses.
func (s *site) pages(n int) (pages []string) {
	for _, address := range s.addresses {
		pages = append(pages, testsite.Numbered("http://"+address+"/", n)...)
	}
	return pages
}

// home returns the home page on the site's i-th address.
func (s *site) home(i int) string { return "http://" + s.addresses[i] + "/" }

// dialer sends every host name to one of the given loopback addresses.
func dialer(addresses []string) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		hash := fnv.New32()
		hash.Write([]byte(address))
		return new(net.Dialer).DialContext(ctx, network, addresses[int(hash.Sum32())%len(addresses)])
	}
}

// setUp makes a collector stock or polite.
type setUp func(*colly.Collector)

func bare(*colly.Collector) {}

func polite(opts ...extensions.Option) setUp {
	return func(c *colly.Collector) { must(extensions.Polite(c, opts...)) }
}

// limitRules is the nearest that stock Colly comes to a rate for each host.
func limitRules(s *site, rate float64) setUp {
	return func(c *colly.Collector) {
		for _, address := range s.addresses {
			check(c.Limit(&colly.LimitRule{DomainGlob: address, Parallelism: 1, Delay: interval(rate)}))
		}
	}
}

func interval(rate float64) time.Duration { return time.Duration(float64(time.Second) / rate) }

// readAsync visits the pages with an Async collector, and returns how many it lost.
func readAsync(pages []string, prepare setUp) (lost int) {
	c := colly.NewCollector(colly.Async())
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	c.WithTransport(transport)
	prepare(c)
	var read atomic.Int64
	c.OnResponse(func(*colly.Response) { read.Add(1) })
	for _, page := range pages {
		check(c.Visit(page))
	}
	c.Wait()
	return len(pages) - int(read.Load())
}

// visitWith visits n pages from a number of goroutines. Any error ends the benchmark.
func visitWith(c *colly.Collector, goroutines, n int, page func(i int) string) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				check(c.Visit(page(i)))
			}
		})
	}
	wg.Wait()
}
