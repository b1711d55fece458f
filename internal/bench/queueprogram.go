//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier/boltstore"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

const (
	queueProgramJob = "queue-program"

	queueHosts, queuePages, queueRate = 20, 2500, 50
	// The first host asks for a Crawl-delay of 30 s, and is never read to its end.
	fastPages = (queueHosts - 1) * queuePages
)

// queueProgram is a Colly program on the queue, with a store unless stateDir is empty.
// It prints each page that it is given.
func queueProgram(stateDir string, addresses []string) {
	var opts []extensions.QueueOption
	if stateDir != "" {
		opts = append(opts, extensions.WithQueueStore(must(boltstore.Open(stateDir))))
	}
	c := colly.NewCollector()
	q := must(must(extensions.Polite(c, extensions.WithRate(queueRate))).Queue(opts...))
	c.OnHTML("a[href]", func(e *colly.HTMLElement) { check(q.Follow(e.Request, e.Attr("href"))) })
	c.OnScraped(func(r *colly.Response) { fmt.Println(r.Request.URL) })
	for _, address := range addresses {
		check(q.AddURL("http://" + address + "/0"))
	}
	check(q.Run(c))
}

// serveTrees serves hosts on which each page is linked from only one other, so that a lost link loses pages.
func serveTrees() *site {
	const branches = 10
	return serve(testsite.Routes{
		"/robots.txt": func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.Host, slowAddress) {
				fmt.Fprint(w, "User-agent: *\nCrawl-delay: 30\n")
			} else {
				fmt.Fprint(w, usualRobots)
			}
		},
		"*": func(w http.ResponseWriter, r *http.Request) {
			var links []string
			first := must(strconv.Atoi(r.URL.Path[1:]))*branches + 1
			for n := first; n < min(first+branches, queuePages); n++ {
				links = append(links, fmt.Sprint("/", n))
			}
			testsite.Page(links...)(w, r)
		},
	}, queueHosts, true)
}

const slowAddress = "127.0.0.1:"

// deliveries reads queueProgram's output, and counts the pages of the fast hosts.
type deliveries struct {
	mu     sync.Mutex
	unread bytes.Buffer
	pages  map[string]bool
	total  int
}

func (d *deliveries) Write(output []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unread.Write(output)
	for bytes.IndexByte(d.unread.Bytes(), '\n') >= 0 {
		if page := must(d.unread.ReadString('\n')); !strings.Contains(page, slowAddress) {
			d.pages[page] = true
			d.total++
		}
	}
	return len(output), nil
}

// runUntil runs queueProgram, and kills it when so many different pages have been delivered.
func (d *deliveries) runUntil(pages int, s *site, stateDir string) usage {
	cmd := childCommand(queueProgramJob, append([]string{stateDir}, s.addresses...)...)
	cmd.Stdout = d
	return watch(cmd, 3*time.Minute, func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		return len(d.pages) >= pages
	})
}

func oneSlowHost() {
	fmt.Println("A Colly program on the queue: 20 hosts x 2,500 pages at rate 50, one with Crawl-delay: 30. Target: the other 19 at 95% of their pace, in 100 MB")
	s, got := serveTrees(), &deliveries{pages: map[string]bool{}}
	defer s.close()
	used := got.runUntil(fastPages, s, "")
	all, least, early := s.Arrivals(), 1.0, 0
	for _, address := range s.addresses[1:] {
		least = min(least, all.Host(address).PaceUsed(interval(queueRate)))
		early += all.Host(address).Early(interval(queueRate))
	}
	judged("Queue", fmt.Sprintf("%d pages, %d early, at least %.1f%% of each host's pace, %.0f MB", len(got.pages), early, 100*least, used.resident),
		used.finished && least >= 0.95 && used.resident <= 100)
}

func tenKills() {
	const kills = 10
	fmt.Println("The program of slowhost with boltstore, killed ten times. Target: every page delivered, only those in flight twice")
	s, got := serveTrees(), &deliveries{pages: map[string]bool{}}
	defer s.close()
	var took time.Duration
	for run := range kills + 1 {
		took += got.runUntil(fastPages*(run+1)/(kills+1), s, scratch("killed-state")).took
	}
	twice := got.total - len(got.pages)
	// Each host has one request in flight.
	judged("Queue", fmt.Sprintf("%d of %d pages, %d twice, %.0f s", len(got.pages), fastPages, twice, took.Seconds()),
		len(got.pages) == fastPages && twice <= kills*(queueHosts-1))
}
