//go:build linux

package main

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// ownRobots answers with 200 rules that no other host has. Every tenth has a wildcard.
func ownRobots(w http.ResponseWriter, r *http.Request) {
	host := strconv.Itoa(int(crc32.ChecksumIEEE([]byte(r.Host))))
	var file strings.Builder
	file.WriteString("User-agent: *\n")
	for i := range 200 {
		start := "Disallow: /section-"
		if i%10 == 0 {
			start = "Disallow: /*?filter-"
		}
		file.WriteString(start + strconv.Itoa(i) + "/private-" + host + "/\n")
	}
	testsite.Text(file.String())(w, r)
}

func counted(n *atomic.Int64, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		n.Add(1)
		next(w, r)
	}
}

func largeRobots() {
	const hosts = 10_000
	fmt.Println("10,000 hosts, each with its own 200 rules; --delay 5s --max-pages 3. Target: 30,000 pages, 10,000 robots.txt requests")
	var robots, pages atomic.Int64
	s := serve(testsite.Routes{
		"/robots.txt": counted(&robots, ownRobots),
		"*":           counted(&pages, testsite.Page(testsite.Numbered("/", 5)...)),
	}, hosts, false)
	defer s.close()
	used := watch(command(hosts, s.home, "--delay", "5s", "--max-pages", "3"), 200*time.Second, nil)
	judged("command", fmt.Sprintf("%d pages, %d robots.txt requests, %.0f s (%.0f s of CPU), %.0f MB",
		pages.Load(), robots.Load(), used.took.Seconds(), used.cpu.Seconds(), used.resident),
		used.finished && pages.Load() == 3*hosts && robots.Load() == hosts)
}
