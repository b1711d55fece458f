//go:build linux

package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/limits"
)

func rememberedHosts() {
	fmt.Println("Requests in memory for 70 s, while the limiter keeps 200,000 hosts and forgets as many. Target: none takes 100 ms")
	row("no other hosts", fmt.Sprintf("the longest took %v", longestRequest(0)))
	longest := longestRequest(200_000)
	judged("200,000 hosts", fmt.Sprintf("the longest took %v", longest), longest < 100*time.Millisecond)
}

func longestRequest(remembered int) (longest time.Duration) {
	limiter := limits.New()
	for i := range remembered {
		limiter.SetCrawlDelay(fmt.Sprintf("kept%d.test", i), time.Second)
		limiter.Restore(limits.HostStatus{Host: fmt.Sprintf("forgotten%d.test", i)})
	}
	client := &http.Client{Transport: &limits.Transport{Limiter: limiter, Base: memoryTransport("A page")}}
	for i, begun := 0, time.Now(); time.Since(begun) < 70*time.Second; i++ {
		start := time.Now()
		// With a pause of 1 ms, each of 500 hosts is due again when its turn comes.
		check(must(client.Get(fmt.Sprintf("http://busy%d.test/", i%500))).Body.Close())
		longest = max(longest, time.Since(start))
		time.Sleep(time.Millisecond)
	}
	return longest.Round(100 * time.Microsecond)
}
