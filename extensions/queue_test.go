package extensions_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"
	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/progress"
)

func (r *rig) queue(opts ...extensions.QueueOption) *extensions.Queue {
	r.Helper()
	q, err := r.crawl.Queue(opts...)
	must(r.T, err)
	return q
}

// crawlWith runs q from the given paths on site, or whole URLs, and follows all links.
func (r *rig) crawlWith(q *extensions.Queue, targets ...string) {
	r.Helper()
	r.c.OnHTML("a[href]", func(e *colly.HTMLElement) { must(r.T, q.Follow(e.Request, e.Attr("href"))) })
	r.add(q, targets...)
	must(r.T, q.Run(r.c))
}

func (r *rig) add(q *extensions.Queue, targets ...string) {
	r.Helper()
	for _, target := range targets {
		if strings.HasPrefix(target, "/") {
			target = site + target
		}
		must(r.T, q.AddURL(target))
	}
}

func post(address, body string) *colly.Request {
	u, _ := url.Parse(address)
	return &colly.Request{URL: u, Method: http.MethodPost, Body: strings.NewReader(body)}
}

// inBothModes runs test without Async and with it.
func inBothModes(t *testing.T, handler func() http.Handler, test func(*rig)) {
	for mode, async := range map[string]bool{"sync": false, "async": true} {
		simulateAs(t, mode, handler(), func(r *rig) {
			r.c.Async = async
			test(r)
		})
	}
}

func TestTheQueueKeepsTheRulesAndCallsEachCallbackOnceAPage(t *testing.T) {
	inBothModes(t, func() http.Handler {
		pages := guarded()
		pages["/"] = testsite.Page("/a", "/a#x", "/private", "/meta", "/busy", "/go", "/gone", "#top", "mailto:a@b.test", other+"/", "/")
		pages["/busy"], pages["/go"], pages["/gone"] = testsite.InTurn(testsite.Throttle("30"), testsite.Page()), testsite.Redirect("/there"), status(404)
		return pages
	}, func(r *rig) {
		var asked, headed, scraped list[string]
		r.c.AllowedDomains = []string{"site.test"}
		r.c.OnRequest(func(req *colly.Request) {
			asked.add(req.URL.Path)
			req.Headers.Add("X-Key", "k")
		})
		r.polite()
		r.c.OnRequestHeaders(func(req *colly.Request) { headed.add(req.URL.Path) })
		r.c.OnScraped(func(resp *colly.Response) { scraped.add(resp.Request.URL.Path) })
		q := r.queue()
		r.crawlWith(q, "/")
		all := []string{"/", "/a", "/private", "/meta", "/busy", "/go", "/gone"}
		sameSet(r.T, "OnRequest", asked.all(), all)
		sameSet(r.T, "OnRequestHeaders", headed.all(), all)
		sameSet(r.T, "OnScraped", scraped.all(), r.read.all())
		r.wantRead("/", "/a", "/busy", "/there")
		r.wantReasons("robots", "noai", "http-status")
		equal(r.T, "requests", r.Arrivals().Paths(), []string{"/robots.txt", "/", "/a", "/meta", "/busy", "/go", "/there", "/gone", "/busy"})
		for _, arrival := range r.Arrivals() {
			equal(r.T, "the header for "+arrival.Path, arrival.Header["X-Key"], []string{"k"})
		}
		equal(r.T, "early or inside the hold", r.Arrivals().Early(interval)+r.Arrivals().InsideHold(30*time.Second), 0)
		r.wantCounts(counts{read: 4, failed: 1, skipped: 2})
		equal(r.T, "dropped", r.crawl.Stats().Dropped, map[string]int{"out-of-scope": 1})
		equal(r.T, "empty", q.IsEmpty(), true)
	})
}

func TestASlowHeldOrHangingHostTakesNothingFromTheOthers(t *testing.T) {
	simulate(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch kind, isRobots := req.Host[:4], req.URL.Path == "/robots.txt"; {
		case kind == "slow" && isRobots:
			robotsTxt("Crawl-delay: 30")(w, req)
		case kind == "held" && !isRobots:
			testsite.Throttle("100")(w, req)
		case kind == "hang":
			<-req.Context().Done()
		case req.URL.Path == "/go":
			testsite.Redirect("http://slow0.test/there")(w, req)
		}
	}), func(r *rig) {
		r.polite()
		q := r.queue()
		for i := range 300 {
			for _, kind := range []string{"slow", "held", "hang"} {
				r.add(q, testsite.Numbered(fmt.Sprintf("http://%s%d.test/", kind, i), 3)...)
			}
		}
		r.add(q, append([]string{"/go"}, testsite.Numbered("/", 49)...)...)
		go func() {
			time.Sleep(7 * time.Second)
			var stacks strings.Builder
			_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2)
			// The held and the slow hosts have one request each that has begun, and so has the redirect.
			parked := strings.Count(stacks.String(), ".park(")
			equal(r.T, "jobs that wait, and that hold a worker", []int{parked, strings.Count(stacks.String(), ".runJob(") - parked}, []int{601, 300})
			q.Stop()
		}()
		must(r.T, q.Run(r.c))
		wantPace(r.T, r.pages().Host("site.test"), 50, interval)
	})
}

func TestQueuedRequestsHaveCollysDepthCtxHeadersBodyAndCookies(t *testing.T) {
	inBothModes(t, func() http.Handler {
		return routes{
			"/form": func(w http.ResponseWriter, req *http.Request) {
				testsite.HTML(`<base href="/dir/"><a href="`+req.FormValue("q")+`"></a>`, "Set-Cookie", "id=7")(w, req)
			},
			"/dir/1": testsite.Page("/deep"), "/deep": testsite.Page("/too-deep"),
		}
	}, func(r *rig) {
		r.c.MaxDepth, r.c.Headers = 7, &http.Header{"X-All": {"1"}}
		r.polite()
		var seen list[string]
		r.c.OnResponse(func(resp *colly.Response) {
			seen.add(fmt.Sprintf("%s %d %T %T", resp.Request.URL.Path, resp.Request.Depth, resp.Ctx.GetAny("added"), resp.Ctx.GetAny("put")))
			resp.Ctx.Put("put", make(chan int))
		})
		q := r.queue()
		for _, body := range []string{"q=1", "q=2", "q=1"} {
			req := post(site+"/form", body)
			req.Depth, req.Ctx, req.Headers = 5, colly.NewContext(), &http.Header{"X-Own": {"1"}}
			req.Ctx.Put("added", 1)
			must(r.T, q.AddRequest(req))
		}
		size, err := q.Size()
		must(r.T, err)
		equal(r.T, "size", size, 2)
		r.crawlWith(q)
		sameSet(r.T, "seen", seen.all(), []string{
			"/form 5 float64 <nil>", "/form 5 float64 <nil>", "/dir/1 6 float64 chan int", "/dir/2 6 float64 chan int", "/deep 7 float64 chan int",
		})
		form, link := r.pages()[0].Header, r.pages().Path("/deep")[0].Header
		equal(r.T, "headers", []string{form.Get("X-Own"), form.Get("X-All"), link.Get("X-Own"), link.Get("X-All"), link.Get("Cookie")}, []string{"1", "", "", "1", "id=7"})
		equal(r.T, "dropped", r.crawl.Stats().Dropped, map[string]int{"max-depth": 1})
	})
}

func TestAURLIsQueuedOnceForEachCollectorUnlessItMayBeRevisited(t *testing.T) {
	inBothModes(t, func() http.Handler { return routes{"/": testsite.Page("/item", "/item")} }, func(r *rig) {
		r.polite()
		q, detail := r.queue(), r.c.Clone()
		details, err := q.For("detail", detail)
		must(r.T, err)
		var detailed list[string]
		detail.OnResponse(func(resp *colly.Response) {
			detailed.add(resp.Request.URL.Path)
			must(r.T, q.Follow(resp.Request, "/more"))
		})
		r.c.OnHTML("a", func(e *colly.HTMLElement) { must(r.T, details.Follow(e.Request, e.Attr("href"))) })
		r.crawlWith(q, "/", "/")
		r.wantRead("/", "/item")
		equal(r.T, "details", detailed.all(), []string{"/item", "/more"})
		r.c.AllowURLRevisit = true
		r.add(q, "/item", "/item")
		must(r.T, q.Run(r.c))
		r.wantRead("/", "/item", "/item", "/item")
		_, err = q.For("detail", r.c)
		wantError(r.T, err, "another collector")
	})
}

func TestAProgramOfCollysQueueThatVisitsItsLinksReadsEachPageOnce(t *testing.T) {
	inBothModes(t, func() http.Handler {
		return routes{"/": testsite.Page("/", "/b", "/c"), "/c": testsite.Page("/d")}
	}, func(r *rig) {
		r.polite()
		q := r.queue()
		r.c.OnHTML("a", func(e *colly.HTMLElement) {
			if e.Attr("href") == "/d" {
				must(r.T, q.AddURL(site+"/d"))
			} else {
				_ = e.Request.Visit(e.Attr("href"))
			}
		})
		r.add(q, "/", "/b")
		must(r.T, q.Run(r.c))
		r.wantRead("/", "/b", "/c", "/d")
		equal(r.T, "early", r.Arrivals().Early(interval), 0)
		equal(r.T, "read", r.crawl.Stats().Read, 4)
	})
}

func TestARedirectsTargetIsDeliveredOnceAndItsHopsAreNotRepeated(t *testing.T) {
	simulate(t, routes{
		"/0": testsite.Redirect("/gate?/new"), "/1": testsite.Redirect("/gate?/b"), "/2": testsite.Redirect("/new"),
		"/gate": func(w http.ResponseWriter, req *http.Request) { testsite.Redirect(req.URL.RawQuery)(w, req) },
	}, func(r *rig) {
		r.polite()
		r.crawlWith(r.queue(), "/0", "/1", "/2", "/new")
		equal(r.T, "requests", r.pages().Paths(), []string{"/0", "/gate?/new", "/new", "/1", "/gate?/b", "/b", "/2"})
		wantPace(r.T, r.Arrivals(), 8, interval)
		r.wantRead("/new", "/b")
		r.wantCounts(counts{read: 2, skipped: 2})
	})
}

func TestARetryFromOnErrorGoesToTheBackOfTheQueueAndNeverLoopsOnASkip(t *testing.T) {
	inBothModes(t, func() http.Handler {
		return routes{"/robots.txt": refusesPrivate, "/a": testsite.InTurn(status(404), testsite.Page())}
	}, func(r *rig) {
		r.polite()
		calls := alwaysRetry(r, r.c)
		r.crawlWith(r.queue(), "/a", "/private", "/b")
		equal(r.T, "requests", r.pages().Paths(), []string{"/a", "/b", "/a"})
		equal(r.T, "calls of OnError", calls.Load(), 2)
		r.wantCounts(counts{read: 2, skipped: 1})
	})
}

func TestTheQueueObeysAbortMaxRequestsFiltersAndTheCache(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.c.CacheDir, r.c.MaxRequests, r.c.DisallowedDomains = r.TempDir(), 4, []string{"other.test"}
		r.polite()
		must(r.T, r.c.Clone().Request(http.MethodGet, site+"/warm", nil, nil, nil))
		r.c.AllowURLRevisit = true
		r.c.OnRequest(func(req *colly.Request) {
			if req.URL.Path == "/abort" {
				req.Abort()
			}
		})
		r.crawlWith(r.queue(), "/abort", "/warm", other+"/", "/a", "/b", "/over")
		r.wantRead("/warm", "/a", "/b")
		r.wantRequested("/warm", "/a", "/b")
		equal(r.T, "skipped", r.crawl.Stats().SkippedBy, map[string]int{"aborted": 1, "out-of-scope": 1, "max-pages": 1})
	})
}

func TestTheCapAndSitemapsAreOptionsAndProgressCountsTheWholeQueue(t *testing.T) {
	pages := routes{"/sitemap.xml": testsite.Sitemap(append(testsite.Numbered(site+"/", 20), other+"/")...)}
	simulate(t, pages, func(r *rig) {
		r.polite()
		r.crawlWith(r.queue(), "/")
		equal(r.T, "requests", r.Arrivals().Paths(), []string{"/robots.txt", "/"})
	})
	simulate(t, pages, func(r *rig) {
		var out lines
		r.polite(extensions.WithProgress(&out), extensions.WithRate(1))
		r.crawlWith(r.queue(extensions.WithQueueSitemaps(), extensions.WithQueueMaxPages(11)), "/")
		r.wantCounts(counts{read: 11})
		equal(r.T, "dropped", r.crawl.Stats().Dropped, map[string]int{"max-pages": 10, "out-of-scope": 1})
		written := out.progress(r.T)
		first := written[slices.IndexFunc(written, func(l progress.Line) bool { return l.Read == 1 })]
		equal(r.T, "queued, total and time left", []float64{float64(first.Queued), float64(*first.Total), *first.ETASeconds}, []float64{20, 11, 10})
	})
}

func TestOneWorkerRunsOneCallbackAtATimeAndAsyncKeepsThePaceBesideSlowOnes(t *testing.T) {
	slowly := func(r *rig, opts ...extensions.QueueOption) time.Duration {
		r.c.Async = true
		r.polite()
		r.c.OnResponse(func(*colly.Response) { time.Sleep(time.Second) })
		start := time.Now()
		r.crawlWith(r.queue(opts...), "/a", "/b", "/c", other+"/d")
		return time.Since(start)
	}
	simulate(t, routes{}, func(r *rig) { equal(r.T, "time", slowly(r), time.Second+3*interval) })
	simulate(t, routes{}, func(r *rig) { equal(r.T, "time", slowly(r, extensions.WithQueueWorkers(1)), 4*time.Second+interval) })
}

func TestStopLetsRequestsFinishAndCancellingLosesNone(t *testing.T) {
	for _, stop := range []bool{true, false} {
		simulate(t, routes{"*": testsite.Slow(time.Second, testsite.Page())}, func(r *rig) {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			r.c.Context = ctx
			r.polite()
			q := r.queue()
			r.add(q, testsite.Numbered("/", 10)...)
			time.AfterFunc(2500*time.Millisecond, map[bool]func(){true: q.Stop, false: cancel}[stop])
			equal(r.T, "the error", q.Run(r.c), map[bool]error{false: context.Canceled}[stop])
			size, _ := q.Size()
			equal(r.T, "read, waiting", []int{len(r.read.all()), size}, map[bool][]int{true: {3, 7}, false: {2, 8}}[stop])
			r.c.Context = r.Context()
			must(r.T, q.Run(r.c))
			r.wantRead(testsite.Numbered("/", 10)...)
			r.wantReasons()
		})
	}
}

func TestBadQueueInputIsAClearError(t *testing.T) {
	crawl, err := extensions.New()
	must(t, err)
	for _, opt := range []extensions.QueueOption{nil, extensions.WithQueueWorkers(0), extensions.WithQueueMaxPages(-1)} {
		_, err := crawl.Queue(opt)
		wantError(t, err, "extensions: ")
	}
	q, err := crawl.Queue()
	must(t, err)
	wantError(t, q.AddURL("/relative"), "not an absolute URL")
	wantError(t, q.AddRequest(nil), "no URL")
	wantError(t, q.Follow(nil, "/a"), "needs the request")
	wantError(t, q.Run(nil), "nil")
}

func TestTheLogOfDroppedURLsHasNoPassword(t *testing.T) {
	links := append(testsite.Numbered("http://me:secret@site.test/", 50_010), "http://me:secret@other.test/")
	simulate(t, routes{"/": testsite.Page(links...)}, func(r *rig) {
		var log strings.Builder
		r.c.AllowedDomains = []string{"site.test"}
		var err error
		r.crawl, err = extensions.Polite(r.c, extensions.WithLogger(zerolog.New(zerolog.SyncWriter(&log))))
		must(r.T, err)
		r.crawlWith(r.queue(extensions.WithQueueMaxPages(1)), "/")
		for _, reason := range []string{"max-pages", "out-of-scope"} {
			equal(r.T, "a drop for "+reason, regexp.MustCompile(`"event":"drop".*"`+reason+`","url"`).MatchString(log.String()), true)
		}
		equal(r.T, "has the password", strings.Contains(log.String(), "secret"), false)
	})
}

func TestAVisitFromOnRequestDoesNotWaitForItsOwnJob(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.polite()
		r.c.OnRequest(func(req *colly.Request) {
			if req.URL.Path == "/b" {
				must(r.T, r.c.Visit(site+"/login"))
			}
		})
		r.crawlWith(r.queue(extensions.WithQueueWorkers(1)), "/a", "/b")
		equal(r.T, "requests", r.pages().Paths(), []string{"/a", "/login", "/b"})
		wantPace(r.T, r.Arrivals(), 4, interval)
	})
}

func TestStopEndsAJobThatWaitsAndTheNextRunDeliversIt(t *testing.T) {
	for name, pages := range map[string]routes{
		"for its retry":  {"/a": testsite.InTurn(testsite.Throttle("100"), testsite.Page())},
		"for robots.txt": {"/robots.txt": testsite.InTurn(testsite.Throttle("50"), robotsTxt())},
	} {
		simulateAs(t, name, pages, func(r *rig) {
			r.polite()
			q, start := r.queue(), time.Now()
			time.AfterFunc(time.Second, q.Stop)
			r.crawlWith(q, "/a")
			equal(r.T, "time, empty", []any{time.Since(start), q.IsEmpty()}, []any{time.Second, false})
			must(r.T, q.Run(r.c))
			r.wantRead("/a")
			r.wantReasons()
		})
	}
}
