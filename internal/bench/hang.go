//go:build linux

package main

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func hangingHosts() {
	fmt.Println("5,000 hosts x 3 pages, of which 30% of the hosts never answer. Target: the rest in 30 s")
	describe := func(u usage) string { return fmt.Sprintf("%.1f s, %.0f MB", u.took.Seconds(), u.resident) }
	row("none hangs", describe(crawlWithHanging(0)))
	used := crawlWithHanging(3)
	judged("30% hang", describe(used), used.finished && used.took <= 30*time.Second)
}

// crawlWithHanging runs the command until the hosts that answer have given all their pages.
func crawlWithHanging(inTen int) usage {
	const hosts, pagesEach = 5000, 3
	var pages atomic.Int64
	routes := testsite.Routes{"/robots.txt": testsite.Text(usualRobots), "*": counted(&pages, testsite.Page("/1", "/2"))}
	var hangs atomic.Pointer[map[string]bool]
	s := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if (*hangs.Load())[r.Host] {
			<-r.Context().Done()
			return
		}
		routes.ServeHTTP(w, r)
	}), hosts, false)
	defer s.close()
	chosen := map[string]bool{}
	for i, address := range s.addresses {
		if i%10 < inTen {
			chosen[address] = true
		}
	}
	hangs.Store(&chosen)
	wanted := int64(pagesEach * (hosts - len(chosen)))
	return watch(command(hosts, s.home), 2*time.Minute, func() bool { return pages.Load() >= wanted })
}
