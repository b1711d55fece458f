//go:build linux

package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

const (
	asyncQueueJob = "async-queue"
)

// articleURL is about 90 bytes long, and half of it is unlike any other's.
func articleURL(address string, i int) string {
	sum := sha256.Sum256(fmt.Append(nil, i))
	return fmt.Sprintf("http://%s/articles/%d/%x.html", address, i, sum[:22])
}

func millionURLs() {
	fmt.Println("1,000,000 URLs queued for one host. Target: at most 250 MB resident")
	// Large pages make garbage, so that the heap grows as far as it ever would.
	s := serve(testsite.Routes{"*": testsite.HTML(strings.Repeat("<p>Some words of an article.</p>", 16_000))}, 1, true)
	defer s.close()
	cmd := command(1_000_000, func(i int) string { return articleURL(s.addresses[0], i) }, "--max-pages", "0", "--rate", "50")
	used := watch(cmd, 2*time.Minute, func() bool { return len(s.Arrivals()) >= 500 })
	row("Async Colly, 20,000", inChild(asyncQueueJob, s.addresses))
	judged("command", fmt.Sprintf("%.0f MB", used.resident), used.finished && used.resident <= 250)
}

func asyncQueue(address string) {
	c := colly.NewCollector(colly.Async())
	limitRules(&site{addresses: []string{address}}, 50)(c)
	for i := range 20_000 {
		check(c.Visit(articleURL(address, i)))
	}
	time.Sleep(5 * time.Second)
	fmt.Printf("%.0f MB", memoryOf(os.Getpid(), peakResident))
}

func endlessInput() {
	fmt.Println("50 hosts at once, each with an endless page and robots.txt, one with an endless sitemap. Target: under 250 MB resident")
	endless := func(contentType string, chunk func(r *http.Request, i int) string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", contentType)
			for i := 0; r.Context().Err() == nil; i++ {
				fmt.Fprint(w, chunk(r, i))
			}
		}
	}
	filler := strings.Repeat("<p>Some words of an article.</p>\n", 1000)
	routes := testsite.Routes{
		"/robots.txt": endless("text/plain", func(_ *http.Request, i int) string { return fmt.Sprintf("User-agent: *\nDisallow: /*x%d*y\n", i) }),
		"/0":          endless("text/html", func(*http.Request, int) string { return filler }),
		"/sitemap.xml": func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasPrefix(r.Host, "127.0.0.1:") {
				http.NotFound(w, r)
				return
			}
			endless("text/plain", func(r *http.Request, i int) string { return articleURL(r.Host, i) + "\n" })(w, r)
		},
	}
	s := serve(routes, 50, true)
	defer s.close()
	pages := s.pages(2)
	cmd := command(len(pages), func(i int) string { return pages[i] }, "--max-pages", "5")
	used := watch(cmd, 2*time.Minute, nil)
	after := len(s.Arrivals().Path("/1"))
	judged("command", fmt.Sprintf("%.0f MB, %.1f s, %d of 50 next pages read", used.resident, used.took.Seconds(), after),
		used.finished && used.resident < 250 && after == 50)
}

func idleHosts() {
	fmt.Printf("100,000 hosts visited once. Target: at most 200 MB live heap, and less after %v idle\n", testsite.IdleTime)
	s := serve(testsite.Routes{"/robots.txt": testsite.Text(usualRobots)}, 16, false)
	defer s.close()
	var wg sync.WaitGroup
	for _, job := range []string{stockName, "Polite", "crawler"} {
		wg.Go(func() {
			var busy, idle float64
			if job == "crawler" {
				must(fmt.Sscan(crawlHostsOnce(s.addresses), &busy, &idle))
			} else {
				must(fmt.Sscan(inChild(job, s.addresses), &busy, &idle))
			}
			if result := fmt.Sprintf("%.0f MB at the most, %.0f MB when idle", busy, idle); job == stockName {
				row(job, result)
			} else {
				judged(job, result, busy <= 200 && idle < 0.9*busy)
			}
		})
	}
	wg.Wait()
}

// visitHostsOnce prints the largest live heap seen on the way, and the live heap when idle.
func visitHostsOnce(job string, addresses []string) {
	c := colly.NewCollector()
	c.WithTransport(&http.Transport{DialContext: dialer(addresses), MaxIdleConns: 512, IdleConnTimeout: 90 * time.Second})
	if job != stockName {
		polite()(c)
	}
	fmt.Print(testsite.LiveHeap(func() {
		visitWith(c, 256, 100_000, func(i int) string { return fmt.Sprintf("http://host%d.test/", i) })
	}))
}

// crawlHostsOnce does the same with the command's crawler, which only the command's own packages can import.
func crawlHostsOnce(addresses []string) string {
	cmd := exec.Command("go", "test", "-run=^$", "-bench=HostsVisitedOnce", "-benchtime=1x", "github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler")
	cmd.Env = append(os.Environ(), "COLLYCRAWL_BENCH_SITE="+strings.Join(addresses, " "))
	_, figures, _ := strings.Cut(string(must(cmd.Output())), "live heap:")
	return figures
}
