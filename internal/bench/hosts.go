//go:build linux

package main

import (
	"fmt"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

const usualRobots = "User-agent: *\nDisallow: /admin/\nDisallow: /cart\nDisallow: /*?sort=\nAllow: /admin/public/\n"

// The library runs in a child, as the command does. In the server's process, its
// thousands of goroutines would keep the server from noting arrivals on time.
const (
	stockHostsJob  = "stock-hosts"
	politeHostsJob = "polite-hosts"

	pagesOfAHost = 40
)

func readHosts(job string, addresses []string) {
	s, prepare := &site{addresses: addresses}, polite()
	if job == stockHostsJob {
		prepare = limitRules(s, 10)
	}
	readAsync(s.pages(pagesOfAHost), prepare)
}

func hundredHosts() {
	const hosts, pages = 100, pagesOfAHost
	fmt.Println("100 hosts x 40 pages of 20 ms at rate 10. Target: none early, 95% of the pace; with --state, 95% of that without")
	measure := func(crawl func(*site)) (result string, used float64, sound bool) {
		s := serve(testsite.Routes{"/robots.txt": testsite.Text(usualRobots), "*": testsite.Slow(20*time.Millisecond, testsite.Page())}, hosts, true)
		defer s.close()
		crawl(s)
		all, early := s.Arrivals(), 0
		for _, address := range s.addresses {
			early += all.Host(address).Early(interval(10))
			used += all.Host(address).PaceUsed(interval(10)) / hosts
		}
		// This one also counts the time until the last host's first request.
		overall := float64(len(all)/hosts-1) * interval(10).Seconds() / all.Span().Seconds()
		result = fmt.Sprintf("%d early, %.1f%% of each host's pace (%.1f%% over the whole crawl)", early, 100*used, 100*overall)
		return result, used, early == 0 && len(all.Pages()) == hosts*pages
	}
	runCommand := func(args ...string) func(*site) {
		return func(s *site) {
			list := s.pages(pages)
			check(command(len(list), func(i int) string { return list[i] }, args...).Run())
		}
	}
	result, _, _ := measure(func(s *site) { inChild(stockHostsJob, s.addresses) })
	row(stockName, result)
	result, used, sound := measure(func(s *site) { inChild(politeHostsJob, s.addresses) })
	judged("Polite", result, sound && used >= 0.95)
	result, used, sound = measure(runCommand())
	judged("command", result, sound && used >= 0.95)
	result, usedWithState, sound := measure(runCommand("--state", scratch("state")))
	judged("command --state", result, sound && usedWithState >= 0.95*used)
}
