package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/progress"
)

// serveAsHost serves on 127.0.0.n, which is a host of its own.
func serveAsHost(t *testing.T, n int, handler http.Handler) *site {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.%d:0", n))
	if err != nil {
		testsite.Missing(t, "loopback addresses besides 127.0.0.1")
	}
	return serveBy(t, handler, func(s *httptest.Server) {
		_ = s.Listener.Close()
		s.Listener = listener
		s.Start()
	})
}

func inCrawl(redis *testsite.Redis, args ...string) []string {
	return append([]string{"--redis", redis.URL(), "--crawl", "test"}, args...)
}

func TestFourProcessesReadEveryPageThoughOneIsKilled(t *testing.T) {
	t.Parallel()
	setups := map[string]func(*testing.T) (redis *testsite.Redis, trouble func()){
		"on one Redis": func(t *testing.T) (*testsite.Redis, func()) { return testsite.StartRedis(t), func() {} },
		"on a Cluster": func(t *testing.T) (*testsite.Redis, func()) { return testsite.StartCluster(t, 3)[0], func() {} },
		"across a restart of Redis": func(t *testing.T) (*testsite.Redis, func()) {
			redis := testsite.StartRedis(t, "--appendonly", "yes", "--appendfsync", "no")
			return redis, func() {
				redis.Stop()
				time.Sleep(time.Second)
				must(t, redis.Start())
			}
		},
	}
	// They mostly wait, so they run at once however few tests may.
	var wg sync.WaitGroup
	for name, setup := range setups {
		wg.Go(func() {
			t.Run(name, func(t *testing.T) {
				redis, trouble := setup(t)
				crawlWithAKill(t, redis, trouble)
			})
		})
	}
	wg.Wait()
}

func crawlWithAKill(t *testing.T, redis *testsite.Redis, trouble func()) {
	const hosts, pages, interval = 4, 200, 50 * time.Millisecond
	var sites []*site
	args := inCrawl(redis, "--rate", "20", "--progress")
	for i := range hosts {
		sites = append(sites, serveAsHost(t, i+1, testsite.Routes{"*": tree(pages)}))
		args = append(args, sites[i].URL+"/0")
	}
	var fleet []process
	began := time.Now()
	for range 4 {
		fleet = append(fleet, newProcess(t, args...).start())
	}
	eventually(t, "every worker to have read pages", func() bool {
		return !slices.ContainsFunc(fleet, func(p process) bool { return strings.Count(p.stdout.String(), "\n") < 10 })
	})
	must(t, fleet[0].Process.Kill())
	trouble()

	read := map[string]bool{}
	for i, p := range fleet {
		o := p.wait()
		for _, record := range o.records() {
			read[record.URL] = record.Outcome == progress.Read
		}
		if i > 0 {
			events := o.exits(0).events()
			summary := slices.IndexFunc(events, func(e event) bool { return e.Event == "summary" })
			equal(t, "a worker's summary counts every page", summary >= 0 && events[summary].Read == hosts*pages, true)
		}
	}
	requests := 0
	for _, s := range sites {
		for _, address := range testsite.Numbered(s.URL+"/", pages) {
			equal(t, "a record says that "+address+" was read", read[address], true)
		}
		wantPaceSince(t, began, s.Arrivals(), interval)
		requests += len(s.Arrivals().Pages())
		if early := s.Arrivals().Early(interval); early > 0 {
			t.Errorf("%d requests came early at %s, with the gaps %v", early, s.URL, s.Arrivals().Gaps())
		}
	}
	if twice := requests - hosts*pages; twice > 8 {
		t.Errorf("%d pages were requested twice", twice)
	}
}

func TestWorkersShareTheCapTheSitemapAHoldAndTheProgress(t *testing.T) {
	t.Parallel()
	redis := testsite.StartRedis(t)
	s := serve(t, testsite.Routes{
		"/sitemap.xml": testsite.Sitemap(testsite.Numbered("/", 60)...),
		"/10":          testsite.InTurn(testsite.Throttle("2"), testsite.Page()),
	})
	var fleet []process
	for range 3 {
		fleet = append(fleet, newProcess(t, inCrawl(redis, "--rate", "50", "--max-pages", "40", "--progress", s.URL)...).start())
	}
	records := 0
	for _, p := range fleet {
		o := p.wait().exits(0)
		records += len(o.records())
		equal(t, "a worker's progress reaches 40 of 40", slices.ContainsFunc(o.events(), func(e event) bool { return e.Read == 40 && e.Total == 40 }), true)
	}
	equal(t, "records", records, 40)
	equal(t, "pages served", len(s.Arrivals().Pages().Status(http.StatusOK)), 40)
	equal(t, "sitemap requests", len(s.Arrivals().Path("/sitemap.xml")), 1)
	equal(t, "pages requested during the hold", s.Arrivals().Pages().InsideHold(2*time.Second), 0)
}

func TestASharedCrawlResumesSharesItsScopeAndCanBeDeleted(t *testing.T) {
	t.Parallel()
	redis := testsite.StartRedis(t, "--rdbcompression", "no")
	first := serveAsHost(t, 1, testsite.Routes{"/": testsite.HTML(`<a href="/a">a</a>`, "Set-Cookie", "id=s3cr3t"), "/sitemap.xml": testsite.Sitemap("/b")})
	second := serveAsHost(t, 2, testsite.Routes{"/": testsite.Page(first.URL + "/c")})
	args := inCrawl(redis, "--rate", "50", "-H", "X-Token: s3cr3t", strings.Replace(first.URL, "//", "//user:s3cr3t@", 1)+"/")

	equal(t, "records under the cap", len(run(t, append(args, "--max-pages", "2")...).exits(0, "2 read").records()), 2)
	equal(t, "records of the next run", len(run(t, args...).exits(0, "3 read").records()), 1)
	equal(t, "records of a finished crawl", len(run(t, args...).exits(0, "3 read").records()), 0)
	equal(t, "sitemap requests", len(first.Arrivals().Path("/sitemap.xml")), 1)
	run(t, inCrawl(redis, "--rate", "50", "--allow-private", second.URL+"/")...).exits(0, "5 read")

	_, err := redis.Do("SAVE")
	must(t, err)
	dump, err := os.ReadFile(redis.Dump())
	must(t, err)
	holds(t, string(dump), "collycrawl:crawl:v1:{test:")
	for _, secret := range []string{"s3cr3t", "dXNlcjpzM2NyM3Q"} {
		equal(t, "Redis holds "+secret, strings.Contains(string(dump), secret), false)
	}

	run(t, inCrawl(redis, "--delete-crawl")...).exits(0, "deleted the crawl test")
	run(t, inCrawl(redis, "--delete-crawl")...).exits(1, "no such crawl")
	equal(t, "records after the deletion", len(run(t, args...).exits(0).records()), 3)
}

func TestAWorkerNeverReportsACrawlThatRedisLostAsComplete(t *testing.T) {
	t.Parallel()
	for command, words := range map[string]string{"FLUSHALL": "vanished", "CONFIG SET maxmemory 1": "no room left"} {
		redis, s := testsite.StartRedis(t), serve(t, testsite.Routes{"*": tree(1000)})
		p := newProcess(t, inCrawl(redis, s.URL+"/0")...).start()
		eventually(t, "a page", func() bool { return p.stdout.String() != "" })
		_, err := redis.Do(command)
		must(t, err)
		p.wait().exits(1, words, "not complete")
	}
}

func TestAWorkerThatWaitsForRedisCanBeInterrupted(t *testing.T) {
	t.Parallel()
	redis, s := testsite.StartRedis(t), serve(t, testsite.Routes{"*": tree(1000)})
	p := newProcess(t, inCrawl(redis, s.URL+"/0")...).start()
	eventually(t, "a page", func() bool { return p.stdout.String() != "" })
	redis.Stop()
	eventually(t, "the warning", func() bool { return strings.Contains(p.stderr.String(), "waiting for the shared queue") })
	must(t, p.Process.Signal(os.Interrupt))
	p.wait().exits(130)
}

func TestWhatCannotGoWithASharedCrawlIsRefused(t *testing.T) {
	t.Parallel()
	redis, s := testsite.StartRedis(t), serve(t, testsite.Routes{})
	for words, args := range map[string][]string{
		"--crawl needs --redis":      {"--crawl", "test"},
		"--delete-crawl needs":       {"--redis", redis.URL(), "--delete-crawl"},
		"takes no URLs":              inCrawl(redis, "--delete-crawl"),
		"--refresh does not work":    inCrawl(redis, "--refresh"),
		"--skip-traps does not work": inCrawl(redis, "--skip-traps"),
		"--state and --crawl":        inCrawl(redis, "--state", t.TempDir()),
		"--crawl: bad name":          inCrawl(redis, "--crawl", "a{b}"),
	} {
		run(t, append(args, s.URL)...).exits(2, words)
	}
	equal(t, "requests", len(s.Arrivals()), 0)
}
