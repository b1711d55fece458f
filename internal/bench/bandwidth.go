//go:build linux

package main

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// Each page fits a socket's buffer, so it crosses the wire as soon as it is asked for, however slowly it is read.
func sharedBandwidth() {
	const limit, seconds, window = 1_000_000, 25, 10 * time.Second
	fmt.Println("--max-bandwidth 1MB, counted at the server. Target: 90 to 105% of it over any ten seconds, and even shares")
	for _, work := range []struct {
		name  string
		hosts int
		sizes []int // the hosts have them in turn
	}{
		{"1 host, 120 KB", 1, []int{120_000}},
		{"6 hosts, 30 to 120 KB", 6, []int{30_000, 60_000, 120_000}},
		{"200 hosts, 50 KB", 200, []int{50_000}},
	} {
		sizeOf := func(path string) int { return must(strconv.Atoi(strings.Split(path, "/")[1])) }
		s := serve(testsite.Routes{"*": func(w http.ResponseWriter, r *http.Request) {
			testsite.Slow(20*time.Millisecond, testsite.Text(strings.Repeat("x", sizeOf(r.URL.Path))))(w, r)
		}}, work.hosts, true)
		var pages []string
		for i := range work.hosts {
			size := work.sizes[i%len(work.sizes)]
			pages = append(pages, testsite.Numbered(fmt.Sprint(s.home(i), size, "/"), limit*seconds/work.hosts/size+1)...)
		}
		check(command(len(pages), func(i int) string { return pages[i] }, "--max-bandwidth", "1MB", "--max-depth", "0").Run())
		s.close()

		all := s.Arrivals().Pages()
		bytesFrom := func(arrivals testsite.Arrivals, from time.Time) (bytes float64) {
			for _, a := range arrivals {
				if !a.At.Before(from) && a.At.Before(from.Add(window)) {
					bytes += float64(sizeOf(a.Path))
				}
			}
			return bytes
		}
		var used, shares []float64
		for from := all[0].At; from.Add(window).Before(all[len(all)-1].At); from = from.Add(100 * time.Millisecond) {
			used = append(used, 100*bytesFrom(all, from)/window.Seconds()/limit)
		}
		result := fmt.Sprintf("%.1f to %.1f%%", slices.Min(used), slices.Max(used))
		met := len(all) == len(pages) && slices.Min(used) >= 90 && slices.Max(used) <= 105
		if len(work.sizes) > 1 {
			for _, address := range s.addresses {
				shares = append(shares, 100*bytesFrom(all.Host(address), all[0].At.Add(window/2))/window.Seconds()/limit*float64(work.hosts))
			}
			result += fmt.Sprintf("; each host has %.0f to %.0f%% of an even share", slices.Min(shares), slices.Max(shares))
			met = met && slices.Min(shares) >= 80
		}
		judged(work.name, result, met)
	}
}
