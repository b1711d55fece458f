package extensions_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"weak"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

// service gives the rig a handle with no collector.
func (r *rig) service(opts ...extensions.Option) {
	r.Helper()
	var err error
	r.crawl, err = extensions.New(opts...)
	must(r.T, err)
}

func (r *rig) job(c *colly.Collector, opts ...extensions.Option) *extensions.Crawl {
	r.Helper()
	job, err := r.crawl.Job(c, opts...)
	must(r.T, err)
	return job
}

// joins has the two ways in which a collector comes to share a handle.
var joins = map[string]func(*rig, *colly.Collector) *extensions.Crawl{
	"Job": func(r *rig, c *colly.Collector) *extensions.Crawl { return r.job(c) },
	"Attach": func(r *rig, c *colly.Collector) *extensions.Crawl {
		must(r.T, r.crawl.Attach(c))
		return r.crawl
	},
}

// scrapes has the ways in which a job fetches pages. Each returns when all have ended.
var scrapes = map[string]func(job *extensions.Crawl, c *colly.Collector, paths []string) error{
	"Async": func(_ *extensions.Crawl, c *colly.Collector, paths []string) error {
		c.Async = true
		visit(c, paths...)
		return nil
	},
	"Queue": func(job *extensions.Crawl, c *colly.Collector, paths []string) error {
		q, err := job.Queue()
		if err != nil {
			return err
		}
		for _, path := range paths {
			err = errors.Join(err, q.AddURL(site+path))
		}
		return errors.Join(err, q.Run(c))
	},
}

func countsOf(crawl *extensions.Crawl) counts {
	s := crawl.Stats()
	return counts{s.Read, s.Failed, s.Skipped, s.Queued}
}

func under(prefix string) func(testsite.Arrival) bool {
	return func(a testsite.Arrival) bool { return strings.HasPrefix(a.Path, prefix) }
}

func TestAJobsOptionsCountersAndProgressAreItsOwn(t *testing.T) {
	collectors := map[string]func(*rig) *colly.Collector{
		"new collectors":       func(r *rig) *colly.Collector { return r.collector() },
		"clones of a template": func(r *rig) *colly.Collector { return r.c.Clone() },
		"clones of the crawl's collector": func(r *rig) *colly.Collector {
			must(r.T, r.crawl.Attach(r.c))
			return r.c.Clone()
		},
	}
	for name, newCollector := range collectors {
		pages := guarded()
		pages["/loop"] = testsite.Redirect("/a")
		simulateAs(t, name, pages, func(r *rig) {
			var crawlLines, jobLines lines
			var skips list[string]
			r.service(extensions.WithProgress(&crawlLines), extensions.OnSend(func(req *http.Request) error {
				req.Header.Add("From", "crawl")
				return nil
			}))
			a, b := newCollector(r), newCollector(r)
			lenient := r.job(a, extensions.WithIgnoreAIOptOut(), extensions.WithProgress(&jobLines),
				extensions.WithRobotsExempt(func(*http.Request) bool { return true }),
				extensions.OnSend(func(req *http.Request) error {
					req.Header.Add("From", "job")
					return nil
				}))
			strict := r.job(b, extensions.OnSkip(func(skip *extensions.SkipError) { skips.add(skip.Reason) }))
			visit(a, "/a", "/meta?a", "/private/a")
			visit(b, "/b", "/meta?b", "/private/b")
			visit(lenient.Clone(a), "/a/clone")
			visit(b.Clone(), "/b/clone")
			visit(a, "/loop")

			equal(r.T, "the lenient job", countsOf(lenient), counts{read: 4, skipped: 1})
			equal(r.T, "the strict job", countsOf(strict), counts{read: 2, skipped: 2})
			r.wantCounts(counts{})
			sameSet(r.T, "skips", skips.all(), []string{"noai", "robots"})
			equal(r.T, "progress lines", []int{len(crawlLines.all()), len(jobLines.all())}, []int{0, 5})
			equal(r.T, "hooks of one job", r.Arrivals().Path("/a/clone")[0].Header["From"], []string{"crawl", "job"})
			equal(r.T, "hooks of the other", r.Arrivals().Path("/b/clone")[0].Header["From"], []string{"crawl"})
			equal(r.T, "robots.txt", len(r.Arrivals().Path("/robots.txt")), 1)
			wantPace(r.T, r.Arrivals(), 9, interval)
		})
	}
}

func TestJobsThatAreGivenOneClientStayApart(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.service()
		client := &http.Client{Transport: r.Transport()}
		before, after := r.collector(), r.collector()
		before.SetClient(client)
		jobs := []*extensions.Crawl{r.job(before), r.job(after)}
		after.SetClient(client)
		visit(after, "/1")
		visit(after.Clone(), "/2")
		visit(before.Clone(), "/3")
		equal(r.T, "read", []int{jobs[0].Stats().Read, jobs[1].Stats().Read, r.crawl.Stats().Read}, []int{1, 2, 0})
	})
}

func TestACloneFromBeforeTheJobKeepsTheCrawlsRules(t *testing.T) {
	simulate(t, guarded(), func(r *rig) {
		r.service()
		early := r.c.Clone()
		r.job(r.c)
		early.WithTransport(r.Transport())
		visit(early, "/private", "/a")
		r.wantRequested("/a")
	})
}

func TestAHoldThatOneJobMeetsBindsTheOthers(t *testing.T) {
	simulate(t, routes{"/busy": testsite.Throttle("30")}, func(r *rig) {
		r.service()
		second := r.collector()
		hasty, other := r.job(r.c, extensions.WithRetries(0)), r.job(second)
		r.visit("/busy")
		visit(second, "/a")
		equal(r.T, "gaps", r.pages().Gaps(), []time.Duration{30 * time.Second})
		equal(r.T, "throttled", []int{hasty.Stats().Throttled, other.Stats().Throttled}, []int{1, 0})
	})
}

func TestAJobMayGoSlowerThanItsCrawlAndNeverFaster(t *testing.T) {
	for name, scrape := range scrapes {
		simulateAs(t, name, routes{}, func(r *rig) {
			r.service()
			slow, fast := r.collector(), r.collector()
			slowJob, fastJob := r.job(slow, extensions.WithDelay(time.Second)), r.job(fast, extensions.WithRate(50), extensions.WithParallel(8))
			var jobs sync.WaitGroup
			jobs.Go(func() { _ = scrape(fastJob, fast, testsite.Numbered("/fast/", 100)) })
			time.Sleep(time.Second)
			jobs.Go(func() { _ = scrape(slowJob, slow, testsite.Numbered("/slow/", 5)) })
			jobs.Wait()
			wantPace(r.T, r.pages(), 105, interval)
			if gaps := r.pages().Where(under("/slow/")).Gaps(); slices.Min(gaps) < time.Second || slices.Max(gaps) > time.Second+interval {
				r.Errorf("the slow job's gaps are %v", gaps)
			}
		})
		simulateAs(t, name+" in parallel", routes{"*": testsite.Slow(time.Second, testsite.Page())}, func(r *rig) {
			r.service(extensions.WithParallel(4))
			must(r.T, scrape(r.job(r.c, extensions.WithHost("site.test", extensions.HostLimits{Parallel: 1})), r.c, testsite.Numbered("/", 5)))
			wantPace(r.T, r.pages(), 5, time.Second)
		})
	}
}

func TestAnOptionThatCannotBeAJobsIsAnErrorAndChangesNothing(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.service()
		options := map[string]extensions.Option{
			"WithIgnoreRobots": extensions.WithIgnoreRobots(), "WithDomainRate": extensions.WithDomainRate(0),
			"WithMaxCrawlDelay": extensions.WithMaxCrawlDelay(0), "WithMaxRetryAfter": extensions.WithMaxRetryAfter(0),
			"WithGiveUpAfter": extensions.WithGiveUpAfter(0), "WithUnpacedLoopback": extensions.WithUnpacedLoopback(),
			"WithAdaptiveRateLimit": extensions.WithAdaptiveRateLimit(), "WithoutStatedLimits": extensions.WithLimits(limits.WithoutStatedLimits()),
			"WithSharedPace": extensions.WithSharedPace(struct{ limits.Store }{}),
		}
		for name, option := range options {
			_, err := r.crawl.Job(r.c, option)
			wantError(r.T, err, "a job cannot have", name)
		}
		job := r.job(r.c)
		for name, option := range options {
			_, err := extensions.Polite(r.c, option)
			wantError(r.T, err, "a job cannot have", name)
		}
		_, err := r.crawl.Job(r.c)
		wantError(r.T, err, "already attached")
		_, err = job.Job(r.collector())
		wantError(r.T, err, "cannot have jobs")
		stranger, _ := extensions.New()
		_, err = stranger.Job(r.c.Clone())
		equal(r.T, "another crawl's", err, extensions.ErrOtherCrawl)
	})
}

func TestAOnePageJobGetsTheHostsNextTurnOrTheOneAfter(t *testing.T) {
	for joinName, join := range joins {
		for bigName, big := range scrapes {
			for smallName, small := range scrapes {
				if joinName == "Attach" && smallName == "Queue" {
					continue // the queues of one handle are one caller
				}
				simulateAs(t, fmt.Sprint(joinName, ": ", smallName, " beside ", bigName), routes{}, func(r *rig) {
					r.service()
					second := r.collector()
					bigJob, smallJob := join(r, r.c), join(r, second)
					var jobs sync.WaitGroup
					jobs.Go(func() { _ = big(bigJob, r.c, testsite.Numbered("/big/", 160)) })
					time.Sleep(time.Second + interval/2)
					began := time.Now()
					must(r.T, small(smallJob, second, []string{"/small"}))
					if took := time.Since(began); took > 2*interval {
						r.Errorf("it took %v", took)
					}
					jobs.Wait()
					wantPace(r.T, r.pages(), 161, interval)
				})
			}
		}
	}
}

func TestJobsOfEveryKindShareAHostEvenly(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.service()
		kinds := []string{"Async", "Queue", "Async", "Queue"}
		var jobs sync.WaitGroup
		for i, kind := range kinds {
			c := r.collector()
			job := r.job(c)
			jobs.Go(func() { _ = scrapes[kind](job, c, testsite.Numbered(fmt.Sprint("/", i, "/"), 30)) })
		}
		jobs.Wait()
		if early := r.pages().Early(interval); early > 0 || len(r.pages()) != 120 {
			r.Fatalf("%d pages, %d early", len(r.pages()), early)
		}
		wantPace(r.T, r.pages()[20:], 100, interval)
		for i := range kinds {
			equal(r.T, kinds[i], len(r.pages()[20:100].Where(under(fmt.Sprint("/", i, "/")))), 20)
		}
	})
}

func TestAQueueThatHasStoppedLosesItsPlaceInTheRotation(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.service()
		ctx, cancel := context.WithTimeout(r.Context(), time.Second+interval/2)
		defer cancel()
		r.c.Context = ctx
		_ = scrapes["Queue"](r.job(r.c), r.c, testsite.Numbered("/", 100))
		second, began := r.collector(), time.Now()
		r.job(second)
		visit(second, "/next")
		if took := time.Since(began); took > 3*interval {
			r.Errorf("it took %v", took)
		}
	})
}

func TestOnlyTheJobWithABrokenProxyFails(t *testing.T) {
	refuse := func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Net: "memory", Err: syscall.ECONNREFUSED}
	}
	hang := func(ctx context.Context, _, _ string) (net.Conn, error) {
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
		}
		return refuse(ctx, "", "")
	}
	via := func(scheme string, dial func(context.Context, string, string) (net.Conn, error)) http.RoundTripper {
		return &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: scheme, Host: "proxy.test:3128"}), DialContext: dial}
	}
	proxies := map[string]func(*rig) http.RoundTripper{
		"dead":       func(*rig) http.RoundTripper { return via("http", refuse) },
		"dead SOCKS": func(*rig) http.RoundTripper { return via("socks5", refuse) },
		"hanging":    func(*rig) http.RoundTripper { return via("http", hang) },
		"answering 502": func(r *rig) http.RoundTripper {
			return via("http", testsite.Start(r, status(http.StatusBadGateway)).Dial)
		},
		"silent": func(r *rig) http.RoundTripper {
			return via("http", testsite.Start(r, http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() })).Dial)
		},
		"wrong password": func(r *rig) http.RoundTripper {
			return via("http", testsite.Start(r, status(http.StatusProxyAuthRequired)).Dial)
		},
	}
	pages := guarded()
	pages["/.well-known/tdmrep.json"] = testsite.Text(`[{"location": "/reserved", "tdm-reservation": 1}]`)
	for joinName, join := range joins {
		for name, proxy := range proxies {
			for _, known := range []string{"nothing", "robots.txt", "all"} {
				if joinName == "Attach" && known == "nothing" && (name == "answering 502" || name == "silent") {
					continue // to a crawl's only client so far, that is the site's outage
				}
				simulateAs(t, fmt.Sprint(joinName, " ", name, ", knowing ", known), pages, func(r *rig) {
					defer time.Sleep(time.Minute) // for the dials that hang
					r.service(extensions.WithPurpose("ai-train"))
					broken := colly.NewCollector()
					broken.WithTransport(proxy(r))
					join(r, broken)
					good := join(r, r.c)
					switch known {
					case "robots.txt":
						req, _ := http.NewRequest(http.MethodGet, site, nil)
						must(r.T, good.CheckRobots(r.c, req).Err)
					case "all":
						r.visit("/")
					}
					for _, path := range testsite.Numbered("/", 20) {
						if broken.Visit(site+path) == nil {
							r.Fatal("a page came through the broken proxy")
						}
					}
					began := time.Now()
					r.visit("/private", "/reserved", "/a")
					r.wantReasons("robots", "tdm-reservation")
					if took := time.Since(began); took > 4*interval {
						r.Errorf("the good job took %v", took)
					}
				})
			}
		}
	}
}

func TestOneJobsBadCredentialsLiftNoRuleForAnother(t *testing.T) {
	pages := guarded()
	pages["/.well-known/tdmrep.json"] = testsite.Text(`[{"location": "/reserved", "tdm-reservation": 1}]`)
	for _, code := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		simulateAs(t, fmt.Sprint(code), http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.Header.Get("X-Api-Key") == "expired" {
				w.WriteHeader(code)
			} else {
				pages.ServeHTTP(w, req)
			}
		}), func(r *rig) {
			r.service(extensions.WithPurpose("ai-train"))
			expired := colly.NewCollector()
			expired.WithTransport(&http.Transport{DialContext: r.Dial})
			r.job(expired, extensions.OnSend(func(req *http.Request) error {
				req.Header.Set("X-Api-Key", "expired")
				return nil
			}))
			visit(expired, "/1", "/2")
			equal(r.T, "requests for robots.txt", len(r.Arrivals().Path("/robots.txt")), 1)
			equal(r.T, "requests for tdmrep.json", len(r.Arrivals().Path("/.well-known/tdmrep.json")), 1)
			r.job(r.c)
			r.visit("/private", "/reserved", "/a")
			r.wantReasons("robots", "tdm-reservation")
		})
	}
}

func TestARobotsTxtThatIsForbiddenToAllIsAskedForOnce(t *testing.T) {
	simulate(t, routes{"/robots.txt": status(http.StatusForbidden)}, func(r *rig) {
		r.service()
		for _, path := range testsite.Numbered("/", 3) {
			c := r.collector()
			r.job(c)
			visit(c, path)
		}
		equal(r.T, "requests for robots.txt", len(r.Arrivals().Path("/robots.txt")), 1)
	})
}

func TestOneJobsShortTimeoutIsItsOwn(t *testing.T) {
	slowly := func(first func(http.ResponseWriter)) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			first(w)
			time.Sleep(time.Second)
			_, _ = io.WriteString(w, "User-agent: *\nDisallow: /private")
		}
	}
	for name, slow := range map[string]routes{
		"robots.txt": {"/robots.txt": slowly(func(http.ResponseWriter) {})},
		"headers":    {"/robots.txt": robotsTxt("Disallow: /private"), "*": slowly(func(http.ResponseWriter) {})},
		"bodies":     {"/robots.txt": robotsTxt("Disallow: /private"), "*": slowly(func(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() })},
	} {
		simulateAs(t, name, slow, func(r *rig) {
			defer time.Sleep(time.Second)
			r.service()
			hasty := colly.NewCollector()
			hasty.WithTransport(&http.Transport{DialContext: r.Dial})
			hasty.SetRequestTimeout(100 * time.Millisecond)
			r.job(hasty)
			for _, path := range testsite.Numbered("/", 10) {
				wantError(r.T, hasty.Visit(site+path), "timeout")
			}
			equal(r.T, "hold", r.crawl.Limiter().Status("site.test").HoldReason, "")
			r.job(r.c)
			r.visit("/private", "/a")
			r.wantReasons("robots")
		})
	}
}

func TestOnlyTheJobThatLacksTheCAFails(t *testing.T) {
	for name, join := range joins {
		t.Run(name, func(t *testing.T) {
			server, handshakes := countHandshakes(t, guarded())
			r := &rig{T: t}
			r.service(extensions.WithUnpacedLoopback())
			lacking, good := colly.NewCollector(), colly.NewCollector()
			good.WithTransport(server.Client().Transport)
			join(r, lacking)
			join(r, good)
			for _, path := range testsite.Numbered("/before", 10) {
				wantError(t, lacking.Visit(server.URL+path), "certificate")
			}
			equal(t, "handshakes while robots.txt is known to fail", handshakes.Load(), 1)
			must(t, good.Visit(server.URL+"/"))
			for _, path := range testsite.Numbered("/after", 10) {
				wantError(t, lacking.Visit(server.URL+path), "certificate")
			}
			equal(t, "hold", r.crawl.Limiter().Status("127.0.0.1").HoldReason, "")
			equal(t, "reason", reasonOf(good.Visit(server.URL+"/private")), "robots")
			must(t, good.Visit(server.URL+"/a"))
		})
	}
}

func TestACancelledJobLeavesNothingQueued(t *testing.T) {
	for joinName, join := range joins {
		for name, scrape := range scrapes {
			simulateAs(t, joinName+" "+name, routes{}, func(r *rig) {
				r.service()
				ctx, cancel := context.WithCancel(r.Context())
				time.AfterFunc(3*interval+interval/2, cancel)
				r.c.Context = ctx
				job := join(r, r.c)
				_ = scrape(job, r.c, testsite.Numbered("/", 300))
				equal(r.T, "counts", countsOf(job), counts{read: 3, failed: 297})
				equal(r.T, "reasons", job.Stats().FailedBy, map[string]int{extensions.ReasonCancelled: 297})
			})
		}
	}
}

func TestAJobsQueueThatRunsAgainTakesItsCancelledPagesBack(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.service()
		job := r.job(r.c)
		q, err := job.Queue()
		must(r.T, err)
		for _, path := range testsite.Numbered("/", 10) {
			must(r.T, q.AddURL(site+path))
		}
		for range 2 {
			ctx, cancel := context.WithTimeout(r.Context(), 2*interval+interval/2)
			r.c.Context = ctx
			equal(r.T, "error", q.Run(r.c), context.DeadlineExceeded)
			cancel()
		}
		r.c.Context = r.Context()
		must(r.T, q.Run(r.c))
		equal(r.T, "counts", countsOf(job), counts{read: 10})
	})
}

// runJobs runs n jobs of one page, of every kind in turn, and returns the live heap after them.
func runJobs(tb testing.TB, crawl *extensions.Crawl, n int) uint64 {
	answer := roundTripper(func(req *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("page")), Request: req}, nil
	})
	for i := range n {
		c := colly.NewCollector(colly.Async(i%3 == 1))
		c.WithTransport(answer)
		job, err := crawl.Job(c, extensions.WithRetries(1), extensions.WithProgress(io.Discard))
		if err != nil {
			tb.Fatal(err)
		}
		if address := fmt.Sprint("http://localhost/", i); i%3 == 2 {
			q, _ := job.Queue()
			err = errors.Join(q.AddURL(address), q.Run(c))
		} else {
			err = c.Visit(address)
			c.Wait()
		}
		if err != nil || job.Stats().Read != 1 {
			tb.Fatal(err, countsOf(job))
		}
	}
	time.Sleep(2 * time.Second) // the timer of a job's progress lines holds it until then
	var memory runtime.MemStats
	for range 4 { // a cleanup frees more for the next collection
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
	}
	runtime.ReadMemStats(&memory)
	runtime.KeepAlive(crawl)
	return memory.HeapAlloc
}

// BenchmarkMemoryOver10000Jobs reports what each finished job leaves on the heap.
func BenchmarkMemoryOver10000Jobs(b *testing.B) {
	for b.Loop() {
		crawl, err := extensions.New(extensions.WithUnpacedLoopback())
		if err != nil {
			b.Fatal(err)
		}
		const jobs = 10_000
		before := runJobs(b, crawl, jobs)
		after := runJobs(b, crawl, jobs)
		b.ReportMetric(float64(after)/1e6, "MB-live")
		b.ReportMetric((float64(after)-float64(before))/jobs, "B-kept/job")
	}
}

func TestAFinishedJobIsCollectedWhileItsCrawlLives(t *testing.T) {
	for name, scrape := range scrapes {
		simulateAs(t, name, routes{}, func(r *rig) {
			r.service()
			transport := r.Transport()
			job := func() weak.Pointer[extensions.Crawl] {
				c := colly.NewCollector()
				c.WithTransport(transport)
				job := r.job(c, extensions.WithDelay(time.Second))
				must(r.T, scrape(job, c, testsite.Numbered("/", 3)))
				return weak.Make(job)
			}()
			transport.CloseIdleConnections()
			time.Sleep(time.Minute)
			for range 5 {
				runtime.GC()
			}
			if job.Value() != nil {
				r.Error("the job is still in memory")
			}
			runtime.KeepAlive(r.crawl)
		})
	}
}

// countHandshakes starts an https server on loopback, and counts its connections.
func countHandshakes(t *testing.T, handler http.Handler) (*httptest.Server, *atomic.Int64) {
	server, connections := httptest.NewUnstartedServer(handler), &atomic.Int64{}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, connections
}
