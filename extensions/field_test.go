package extensions_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"
	"github.com/gocolly/colly/v2/storage"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// These are cases from public bug reports and real Colly programs.

// slowStorage widens the gap between Colly's check of a URL and its mark.
type slowStorage struct{ storage.InMemoryStorage }

func (s *slowStorage) IsVisited(id uint64) (bool, error) {
	defer runtime.Gosched()
	return s.InMemoryStorage.IsVisited(id)
}

func TestBusyAsyncGoroutinesRequestEachPageOnceWithAnyStorage(t *testing.T) {
	links := slices.Repeat(testsite.Numbered("/", 20), 5)
	pages := routes{"*": testsite.Page(links...), "/19": testsite.InTurn(status(404), testsite.Page())}
	for _, order := range []string{"none", "before", "after"} {
		simulateAs(t, order, pages, func(r *rig) {
			r.c.Async = true
			if order == "before" {
				must(r.T, r.c.SetStorage(&slowStorage{}))
			}
			r.polite(extensions.WithParallel(8))
			if order == "after" {
				must(r.T, r.c.SetStorage(&slowStorage{}))
			}
			r.c.OnError(func(resp *colly.Response, _ error) { must(r.T, resp.Request.Retry()) })
			// Every page links to a second host too, so that pages which end together race for it.
			r.c.OnHTML("a", func(e *colly.HTMLElement) {
				if visited, _ := e.Request.HasVisited(other + e.Attr("href")); !visited {
					_ = e.Request.Visit(other + e.Attr("href"))
				}
				_ = e.Request.Visit(e.Attr("href"))
			})
			for host := range 10 {
				must(r.T, r.c.Visit(fmt.Sprintf("http://host%d.test/0", host)))
			}
			r.c.Wait()
			equal(r.T, "delivered", len(r.read.all()), 220)
			equal(r.T, "requested", len(r.pages()), 220+len(r.errs.all()))
			r.c.AllowURLRevisit = true
			r.c.OnHTMLDetach("a")
			r.visit(other+"/0", other+"/0")
			equal(r.T, "with AllowURLRevisit", len(r.read.all()), 222)
		})
	}
}

func TestARequestCarriesTheCookiesOfTheMomentThatItLeaves(t *testing.T) {
	for _, plainClone := range []bool{false, true} {
		var session atomic.Int64
		simulate(t, routes{"*": func(w http.ResponseWriter, req *http.Request) {
			want := fmt.Sprint("mine=1; session=", session.Load())
			if req.URL.Path != "/" && req.Header.Get("Cookie") != want {
				status(401)(w, req)
				return
			}
			testsite.HTML("", "Set-Cookie", fmt.Sprint("session=", session.Add(1), "; Max-Age=1"))(w, req)
		}}, func(r *rig) {
			r.c.Async, r.c.Headers = true, &http.Header{"Cookie": {"mine=1"}}
			r.polite()
			r.visit("/")
			c := r.c
			if plainClone {
				c = r.watch(c.Clone())
			}
			visit(c, testsite.Numbered("/", 60)...)
			r.wantCounts(counts{read: 61})
		})
	}
}

// untilCookie gives first, with a cookie, until that comes back.
func untilCookie(first, then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Cookie") == "ok=1" {
			then(w, req)
			return
		}
		w.Header().Set("Set-Cookie", "ok=1; Path=/")
		first(w, req)
	}
}

func TestTheCookieOfARefusalGoesWithItsRetry(t *testing.T) {
	simulate(t, routes{"/a": untilCookie(status(503), testsite.Page())}, func(r *rig) {
		r.polite()
		r.visit("/a")
		r.wantRequested("/a", "/a")
		r.wantRead("/a")
	})
}

func TestRobotsTxtBehindACookieRedirectIsObeyed(t *testing.T) {
	toItself := func(w http.ResponseWriter, req *http.Request) { testsite.Redirect(req.URL.Path)(w, req) }
	for _, cookies := range []bool{true, false} {
		simulate(t, routes{"/robots.txt": untilCookie(toItself, refusesPrivate), "*": untilCookie(toItself, testsite.Page())}, func(r *rig) {
			if !cookies {
				r.c.DisableCookies()
			}
			r.polite()
			r.visit("/private")
			r.wantRequested()
			r.wantReasons("robots")
		})
	}
}

func TestAVerdictThatWentStaleInTheLineIsAskedForAgain(t *testing.T) {
	simulate(t, routes{"/robots.txt": testsite.InTurn(robotsTxt(), robotsTxt("Disallow: /"))}, func(r *rig) {
		r.c.Async = true
		r.polite(extensions.WithDelay(10 * time.Hour))
		r.visit("/a", "/b", "/c", "/d")
		equal(r.T, "requests in the first day", len(r.pages()), 2)
		r.wantCounts(counts{read: 2, skipped: 2})
	})
}

func TestCollectorsOfManyJobsKeepOnePaceThroughOneHandle(t *testing.T) {
	simulate(t, routes{"/robots.txt": robotsTxt("Crawl-delay: 5")}, func(r *rig) {
		crawl, err := extensions.New()
		must(r.T, err)
		for range 5 {
			c := r.collector()
			must(r.T, crawl.Attach(c))
			visit(c, "/a")
		}
		wantPace(r.T, r.Arrivals(), 6, 5*time.Second)
	})
}

func TestAnExemptRequestAndItsRedirectPassRobotsTxtWithAWarning(t *testing.T) {
	simulate(t, routes{"/robots.txt": refusesPrivate, "/login": testsite.Redirect("/private/home"), "/out": testsite.Redirect(other + "/private")}, func(r *rig) {
		r.polite(extensions.WithRobotsExempt(func(req *http.Request) bool { return req.Method == http.MethodPost }))
		must(r.T, r.c.PostRaw(site+"/login", nil))
		equal(r.T, "another origin", reasonOf(r.c.PostRaw(site+"/out", nil)), "robots")
		r.visit("/private/other")
		r.wantRequested("/login", "/private/home", "/out")
		equal(r.T, "warnings", r.warnings("robots-exempt"), []string{"site.test"})
	})
}

func TestAPostThatTheProgramCallsRepeatableIsSentAgain(t *testing.T) {
	simulate(t, routes{"/search": testsite.InTurn(status(503), status(200)), "/order": status(503)}, func(r *rig) {
		r.polite(extensions.WithRepeatable(func(req *http.Request) bool { return req.URL.Path == "/search" }))
		must(r.T, r.c.PostRaw(site+"/search", []byte("q")))
		equal(r.T, "the order", reasonOf(r.c.PostRaw(site+"/order", []byte("q"))), "throttled")
		r.wantRequested("/search", "/search", "/order")
	})
}

func TestOnlyLoopbackCanBeUnpaced(t *testing.T) {
	for origin, gap := range map[string]time.Duration{"http://127.0.0.1:8": 0, "http://[::1]": 0, "http://localhost": 0, "http://localhost.test": interval} {
		simulate(t, routes{}, func(r *rig) {
			r.polite(extensions.WithUnpacedLoopback())
			r.visit(testsite.Numbered(origin+"/", 5)...)
			wantPace(r.T, r.pages(), 5, gap)
		})
	}
}

func TestSlogGetsLevelsAndAttributes(t *testing.T) {
	simulate(t, guarded(), func(r *rig) {
		_, err := extensions.Polite(r.c, extensions.WithSlog(slog.New(slog.NewTextHandler(&r.log, nil))))
		must(r.T, err)
		r.visit("/private1", "/private2")
		_, line, _ := strings.Cut(r.log.String(), " ")
		equal(r.T, "the log", line, `level=WARN msg="skipped: robots.txt line 2: Disallow: /private" event=skip host=site.test reason=robots url=http://site.test/private1`+"\n")
	})
}

func TestARecoveredPanicFreesTheTurnAndLeavesNothingQueued(t *testing.T) {
	for name, install := range map[string]func(r *rig, boom func()){
		"redirect handler": func(r *rig, boom func()) {
			r.c.SetRedirectHandler(func(*http.Request, []*http.Request) error { boom(); return nil })
		},
		"OnRequest":         func(r *rig, boom func()) { r.c.OnRequest(func(*colly.Request) { boom() }) },
		"OnRequestHeaders":  func(r *rig, boom func()) { r.c.OnRequestHeaders(func(*colly.Request) { boom() }) },
		"OnResponseHeaders": func(r *rig, boom func()) { r.c.OnResponseHeaders(func(*colly.Response) { boom() }) },
		"OnResponse":        func(r *rig, boom func()) { r.c.OnResponse(func(*colly.Response) { boom() }) },
		"OnHTML":            func(r *rig, boom func()) { r.c.OnHTML("title", func(*colly.HTMLElement) { boom() }) },
		"OnSignals":         func(r *rig, boom func()) { r.polite(extensions.OnSignals(func(string, optout.Signals) { boom() })) },
	} {
		pages := routes{"/go": testsite.Reply(302, "moved", "Location", "/page"), "/page": testsite.HTML("<title>A</title>", "X-Robots-Tag", "noindex")}
		for _, oursFirst := range []bool{false, true} {
			simulateAs(t, name, pages, func(r *rig) {
				if oursFirst {
					r.polite()
				}
				armed := true
				install(r, func() {
					if armed {
						panic(name)
					}
				})
				r.polite()
				func() {
					defer func() { equal(r.T, "the panic", fmt.Sprint(recover()), name) }()
					r.visit("/go")
				}()
				armed = false
				start := time.Now()
				r.visit("/next")
				wait := interval
				if name == "OnRequestHeaders" { // it has waited already, and gives its turn back
					wait = 0
				}
				equal(r.T, "the wait", time.Since(start), wait)
				equal(r.T, "queued", r.crawl.Stats().Queued, 0)
			})
		}
	}
}

func TestWhateverABrowserFollowsIsFollowed(t *testing.T) {
	for location, want := range map[string]string{
		"/p\xe8": "/p%E8", "/é?é": "/%C3%A9?%C3%A9", "/100%": "/100%25", "/a b?c d": "/a%20b?c%20d", `\a\b`: "/a/b",
		"http:/a": "/a", "///other.test/a": "/a", "/a%zz#%": "/a%25zz", "/x/%2e%2e/a": "/a",
	} {
		simulate(t, routes{"/go": testsite.Redirect(location), "/robots.txt": status(404)}, func(r *rig) {
			r.polite()
			r.visit("/go")
			equal(r.T, location, r.pages().Paths(), []string{"/go", want})
		})
	}
}

func TestNomlSkipsAPage(t *testing.T) {
	simulate(t, routes{"/header": tagged("noml"), "/meta": testsite.HTML(`<meta name="robots" content="noml">`)}, func(r *rig) {
		r.polite()
		r.visit("/header", "/meta")
		r.wantReasons("noml", "noml")
	})
}
