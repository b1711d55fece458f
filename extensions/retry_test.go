package extensions_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

const endless = 200

// alwaysRetry counts the calls of an OnError that retries whatever it gets.
func alwaysRetry(r *rig, c *colly.Collector) *atomic.Int64 {
	var calls atomic.Int64
	c.OnError(func(resp *colly.Response, err error) {
		r.errs.add(err)
		if calls.Add(1) < endless {
			// Colly's own error for a duplicate quotes the whole URL.
			if err := resp.Request.Retry(); err != nil && reasonOf(err) != "duplicate" && strings.Contains(err.Error(), "hunter2") {
				r.Errorf("the password is in %v", err)
			}
		}
	})
	return &calls
}

// An instant is an error that comes back at once.
type instant struct {
	target, reason string
	requests       int // for each URL
	prepare        func(r *rig, c *colly.Collector, origin string)
}

func instants() map[string]instant {
	return map[string]instant{
		"robots":                   {"/private", "robots", 0, nil},
		"noai":                     {"/meta", "noai", 1, nil},
		"robots behind a redirect": {"/to-private", "robots", 1, nil},
		"noai behind a redirect":   {"/to-meta", "noai", 2, nil},
		"out of scope":             {"/to-banned", "out-of-scope", 1, nil},
		"robots.txt unreachable":   {":81/a", "robots-unreachable", 0, nil},
		"duplicate redirect": {"/to-a", "duplicate", 1, func(_ *rig, c *colly.Collector, origin string) {
			visit(c.Clone(), origin+"/a")
		}},
		"gave up": {"/a", "gave-up", 0, func(_ *rig, c *colly.Collector, origin string) {
			visit(c.Clone(), origin+"/busy")
		}},
		"cancelled": {"/a", "cancelled", 0, func(_ *rig, c *colly.Collector, _ string) {
			ctx, cancel := context.WithCancel(c.Context)
			cancel()
			c.Context = ctx
		}},
		"deferred": {"/a", "error", 0, func(_ *rig, c *colly.Collector, origin string) {
			visit(c.Clone(), origin+"/b")
			c.Context = limits.WithPatience(c.Context, 0)
		}},
	}
}

func TestAnOnErrorThatAlwaysRetriesNeverLoops(t *testing.T) {
	pages := guarded()
	pages["site.test:81/robots.txt"], pages["/busy"] = status(500), testsite.Throttle("60")
	for path, target := range map[string]string{"/to-private": "/private", "/to-meta": "/meta", "/to-banned": "http://banned.test/"} {
		pages[path] = func(w http.ResponseWriter, req *http.Request) {
			testsite.Redirect(target+"?"+req.URL.RawQuery)(w, req)
		}
	}
	pages["/to-a"] = testsite.Redirect("/a")
	collectors := map[string]func(*rig, func()) (*colly.Collector, *atomic.Int64){
		"OnError first": func(r *rig, polite func()) (*colly.Collector, *atomic.Int64) {
			defer polite()
			return r.c, alwaysRetry(r, r.c)
		},
		"OnError last": func(r *rig, polite func()) (*colly.Collector, *atomic.Int64) {
			polite()
			return r.c, alwaysRetry(r, r.c)
		},
		"attached clone": func(r *rig, polite func()) (*colly.Collector, *atomic.Int64) {
			polite()
			clone := r.crawl.Clone(r.c)
			return clone, alwaysRetry(r, clone)
		},
		"plain clone": func(r *rig, polite func()) (*colly.Collector, *atomic.Int64) {
			polite()
			clone := r.c.Clone()
			return clone, alwaysRetry(r, clone)
		},
	}
	for kind, want := range instants() {
		for where, pick := range collectors {
			for _, async := range []bool{false, true} {
				for login, origin := range map[string]string{"open": site, "password": "http://user:hunter2@site.test"} {
					simulateAs(t, fmt.Sprintf("%s/%s/async=%v/%s", kind, where, async, login), pages, func(r *rig) {
						r.c.Async, r.c.DisallowedDomains = async, []string{"banned.test"}
						c, calls := pick(r, func() { r.polite(extensions.WithRetries(20), extensions.WithGiveUpAfter(time.Minute)) })
						if want.prepare != nil {
							want.prepare(r, c, origin)
						}
						requested, before := len(r.pages()), r.crawl.Stats()
						const n, callsEach = 5, 2 // a plain clone's OnError also hears of the stopped retry
						visit(c, testsite.Numbered(origin+want.target+"?n=", n)...)

						if got := calls.Load(); got < n || got > n*callsEach {
							r.Fatalf("OnError ran %d times for %d URLs", got, n)
						}
						for _, err := range r.errs.all() {
							equal(r.T, "reason", reasonOf(err), want.reason)
						}
						equal(r.T, "requests", len(r.pages())-requested, n*want.requests)
						after := r.crawl.Stats()
						equal(r.T, "URLs counted", after.Failed+after.Skipped-before.Failed-before.Skipped, n)
						equal(r.T, "queued", after.Queued, 0)
					})
				}
			}
		}
	}
}

func TestAlwaysRetryingAHostThatOnlyRefusesEndsWhenItIsGivenUp(t *testing.T) {
	simulate(t, routes{"/busy": testsite.Throttle("30")}, func(r *rig) {
		r.polite()
		calls := alwaysRetry(r, r.c)
		r.visit("/busy")
		equal(r.T, "ended", calls.Load() < endless, true)
		equal(r.T, "inside a hold", r.pages().InsideHold(30*time.Second), 0)
		equal(r.T, "failed", r.crawl.Stats().FailedBy["gave-up"], 1)
		r.wantCounts(counts{failed: 1})
	})
}

func TestRetryStillWorksForAnOrdinaryError(t *testing.T) {
	for _, async := range []bool{false, true} {
		for _, oursFirst := range []bool{false, true} {
			simulate(t, routes{"/a": testsite.InTurn(status(500), status(500), testsite.Page())}, func(r *rig) {
				r.c.Async = async
				if oursFirst {
					r.polite()
				}
				alwaysRetry(r, r.c)
				r.polite()
				r.visit("/a")
				r.wantRead("/a")
				wantPace(r.T, r.pages(), 3, interval)
				r.wantCounts(counts{read: 1})
			})
		}
	}
}

func TestARetryPassesOnceItsCauseIsGone(t *testing.T) {
	failed := func(r *rig) (request *colly.Request) {
		r.c.OnError(func(resp *colly.Response, _ error) { request = resp.Request })
		r.visit("/a")
		return request
	}
	down := slices.Repeat([]http.HandlerFunc{status(500)}, 8) // the tries of one minute
	simulateAs(t, "robots.txt is back", routes{"/robots.txt": testsite.InTurn(append(down, robotsTxt())...)}, func(r *rig) {
		r.polite()
		request := failed(r)
		time.Sleep(time.Until(as[*extensions.RobotsError](r.T, r.errs.all()[0]).RetryAt))
		must(r.T, request.Retry())
		r.wantRead("/a")
		r.wantCounts(counts{read: 1})
	})
	simulateAs(t, "a new context", routes{}, func(r *rig) {
		r.polite()
		ctx, cancel := context.WithCancel(r.Context())
		cancel()
		r.c.Context = ctx
		request := failed(r)
		r.c.Context = r.Context()
		must(r.T, request.Retry())
		r.wantRead("/a")
	})
}

func TestANewRequestWithTheSameHeaderMapIsNotTakenForARetry(t *testing.T) {
	simulate(t, guarded(), func(r *rig) {
		r.c.AllowURLRevisit = true
		r.polite()
		header := http.Header{}
		for _, c := range []*colly.Collector{r.c, r.c, r.c.Clone(), r.c.Clone()} {
			equal(r.T, "reason", reasonOf(c.Request(http.MethodGet, site+"/private", nil, nil, header)), "robots")
			must(r.T, c.Request(http.MethodGet, site+"/a", nil, nil, header))
		}
	})
}

func TestRetriesWhoseURLACallbackChangesDoNotLoop(t *testing.T) {
	for _, plainClone := range []bool{false, true} {
		simulate(t, guarded(), func(r *rig) {
			c, errs := r.c, 0
			stamp := func(req *colly.Request) { req.URL.RawQuery += "&t" }
			c.OnRequest(stamp)
			if r.polite(); plainClone {
				c = c.Clone()
				c.OnRequest(stamp)
			}
			c.OnError(func(resp *colly.Response, _ error) {
				if errs++; errs < 100 {
					_ = resp.Request.Retry()
				}
			})
			visit(c, "/private")
			equal(r.T, "errors", errs, 4)
		})
	}
}
