package extensions_test

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// includer is a Renderer without a browser. It replaces each word such as "script:/app.js" with what that URL holds, and asks for all at once.
type includer struct{}

func (includer) Wants(_ *url.URL, html []byte) bool { return strings.Contains(string(html), ":/") }

func (includer) Render(page *http.Response, network http.RoundTripper) (*http.Response, error) {
	source, _ := io.ReadAll(page.Body)
	words := strings.Fields(strings.ReplaceAll(string(source), "ROUTE", page.Request.URL.Fragment))
	errs := make([]error, len(words))
	var wg sync.WaitGroup
	for i, word := range words {
		if dest, ref, includes := strings.Cut(word, ":"); includes {
			wg.Go(func() {
				u, _ := page.Request.URL.Parse(ref)
				req, _ := http.NewRequestWithContext(page.Request.Context(), http.MethodGet, u.String(), nil)
				req.Header.Set("Sec-Fetch-Dest", dest)
				var resp *http.Response
				if resp, errs[i] = network.RoundTrip(req); errs[i] == nil {
					content, _ := io.ReadAll(resp.Body)
					words[i] = string(content)
				}
			})
		}
	}
	wg.Wait()
	rendered := *page
	rendered.Body = io.NopCloser(strings.NewReader(strings.Join(words, " ")))
	return &rendered, errors.Join(errs...)
}

// renderingCrawl is a collector with an includer, on a site in memory.
type renderingCrawl struct {
	*colly.Collector
	crawl *extensions.Crawl
	log   testsite.Log
	mu    sync.Mutex
	pages []string // the bodies that OnResponse got, each marked if it was not rendered
}

func newRenderingCrawl(t *testing.T, routes testsite.Routes, opts ...extensions.Option) *renderingCrawl {
	r := &renderingCrawl{Collector: colly.NewCollector(colly.AllowURLRevisit())}
	r.WithTransport(testsite.Start(t, r.log.Record(routes)).Transport())
	var err error
	if r.crawl, err = extensions.Polite(r.Collector, append(opts, extensions.WithRenderer(includer{}))...); err != nil {
		t.Fatal(err)
	}
	r.OnResponse(func(resp *colly.Response) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.pages = append(r.pages, string(resp.Body)); !r.crawl.Rendered(resp) {
			r.pages[len(r.pages)-1] += " (as sent)"
		}
	})
	return r
}

func (r *renderingCrawl) visit(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if err := r.Visit("http://site.test" + path); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func (r *renderingCrawl) want(t *testing.T, requests map[string]int, pages ...string) {
	t.Helper()
	if !slices.Equal(r.pages, pages) {
		t.Errorf("the pages are %q, want %q", r.pages, pages)
	}
	for path, want := range requests {
		if got := len(r.log.Arrivals().Path(path)); got != want {
			t.Errorf("%s was asked for %d times, want %d", path, got, want)
		}
	}
}

func staticFile(content string, header ...string) http.HandlerFunc {
	return testsite.Reply(http.StatusOK, content, append(header, "ETag", `"`+content+`"`)...)
}

func TestARenderedPagesRequestsKeepThePaceOfAQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRenderingCrawl(t, testsite.Routes{
			"/robots.txt": testsite.Text("User-agent: *\nCrawl-delay: 20"),
			"*":           testsite.HTML("script:/app.js empty:/menu empty:/api empty:/mine"),
			"/app.js":     testsite.Text("app"), "/menu": staticFile("menu"),
			"/api": testsite.InTurn(testsite.Throttle("90"), testsite.Text("data")), "/mine": staticFile("mine", "Cache-Control", "private"),
		}, extensions.WithParallel(2))
		q, err := r.crawl.Queue()
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(q.AddURL("http://site.test/1"), q.AddURL("http://site.test/2"), q.AddURL("http://site.test/3"), q.Run(r.Collector)); err != nil {
			t.Fatal(err)
		}
		r.want(t, map[string]int{"/1": 1, "/app.js": 1, "/menu": 1, "/api": 4, "/mine": 3}, slices.Repeat([]string{"app menu data mine"}, 3)...)
		if all := r.log.Arrivals(); all.Early(20*time.Second) > 0 || all.InsideHold(90*time.Second) > 0 {
			t.Errorf("the gaps are %v", all.Gaps())
		}
		if stats := r.crawl.Stats(); stats.Read != 3 || stats.Failed+stats.Skipped > 0 {
			t.Errorf("the counts are %+v, want only the 3 pages", stats)
		}
	})
}

func TestARefusedResourceFailsItsPageAndSkipsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRenderingCrawl(t, testsite.Routes{
			"/robots.txt": testsite.Text("User-agent: *\nDisallow: /private"),
			"/refused":    testsite.HTML("empty:/private"), "/large": testsite.HTML("empty:/big"), "/checked": testsite.HTML("empty:/check"),
			"/inward": testsite.HTML("empty://127.0.0.1/admin"),
			"/big":    testsite.Text(strings.Repeat("x", 101)), "/check": testsite.Reply(http.StatusOK, "", "Cf-Mitigated", "challenge"),
		}, extensions.WithMaxPageSize(100), extensions.OnSkip(func(skip *extensions.SkipError) { t.Errorf("OnSkip got %v", skip) }))
		for _, path := range []string{"/refused", "/large", "/inward", "/checked"} {
			if err := r.Visit("http://site.test" + path); !errors.Is(err, extensions.ErrNotRendered) {
				t.Errorf("%s gave %v", path, err)
			}
		}
		r.want(t, map[string]int{"/private": 0, "/admin": 0, "/robots.txt": 1})
		if by := r.crawl.Stats().FailedBy; by[extensions.ReasonNotRendered] != 4 {
			t.Errorf("the failures are %v", by)
		}
	})
}

func TestShutdownDeliversNoHalfRenderedPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRenderingCrawl(t, testsite.Routes{"/": testsite.HTML("empty:/api"), "/api": testsite.Throttle("60")})
		time.AfterFunc(10*time.Second, func() { _ = r.crawl.Shutdown(t.Context()) })
		if err := r.Visit("http://site.test/"); !errors.Is(err, extensions.ErrInterrupted) {
			t.Errorf("got %v", err)
		}
		r.want(t, map[string]int{"/api": 1})
	})
}

func TestOptOutsOfARenderedPage(t *testing.T) {
	for page, want := range map[string]struct {
		reason   string
		requests int
	}{
		`<meta name=robots content=noai> empty:/plain`: {"noai", 1},
		`empty:/meta`:                    {"noml", 2},
		`empty:/reserved`:                {"tdm-reservation", 2},
		`script:/reserved`:               {"tdm-reservation", 2},
		`script://cdn.test/reserved`:     {"", 2},
		`style:/reserved empty:/noindex`: {"", 3},
		`empty:/licensed/data`:           {"content-signal", 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRenderingCrawl(t, testsite.Routes{
				"/robots.txt": testsite.Text("User-agent: *\nContent-Signal: /licensed/ ai-train=no\nAllow: /"),
				"/":           testsite.HTML(page), "/meta": testsite.Text("<meta name=robots content=noml>"),
				"/reserved": staticFile("x", "Tdm-Reservation", "1"), "/noindex": staticFile("x", "X-Robots-Tag", "noindex"),
			}, extensions.WithPurpose("ai-train"), extensions.WithRespectNoindex())
			err, reason := r.Visit("http://site.test/"), ""
			if skip, ok := errors.AsType[*extensions.SkipError](err); ok {
				reason, err = skip.Reason, nil
			}
			if got := r.log.Arrivals().Pages().Paths(); err != nil || reason != want.reason || len(got) != want.requests {
				t.Errorf("%s gave the skip %q and the error %v after %q, want %+v", page, reason, err, got, want)
			}
		})
	}
}

func TestOnlyWantedHTMLIsRendered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const challenge = `<script id="anubis_challenge"></script> script:/solve.js`
		r := newRenderingCrawl(t, testsite.Routes{"/static": testsite.HTML("static"), "/text": testsite.Text("empty:/api"), "/check": testsite.HTML(challenge)})
		r.visit(t, "/static", "/text")
		if _, reason := extensions.Classify(r.Visit("http://site.test/check")); reason != extensions.ReasonChallenge {
			t.Errorf("a challenge ended as %q", reason)
		}
		r.want(t, map[string]int{"/api": 0, "/solve.js": 0}, "static (as sent)", "empty:/api (as sent)")
	})
}

func TestUsersShareNoResources(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRenderingCrawl(t, testsite.Routes{"*": testsite.HTML("script:/me.js"), "/me.js": func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.WriteString(w, req.Header.Get("Authorization"))
		}})
		r.OnRequest(func(req *colly.Request) { req.Headers.Set("Authorization", req.URL.RawQuery) })
		r.visit(t, "/1?ann", "/2?bob", "/3?ann")
		r.want(t, map[string]int{"/me.js": 2}, "ann", "bob", "ann")
	})
}

func TestARevisitSeesNewDataBehindAnUnchangedShell(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shell := func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("ETag", `"shell"`)
			w.Header().Set("Cache-Control", "max-age=3600")
			http.ServeContent(w, req, "index.html", time.Time{}, strings.NewReader("empty:/dataROUTE"))
		}
		r := newRenderingCrawl(t, testsite.Routes{
			"/": shell, "/data/a": staticFile("a"), "/data/b": testsite.InTurn(staticFile("old"), staticFile("new")),
		}, extensions.WithRevalidation(t.TempDir()))
		var changes []string
		r.OnResponse(func(resp *colly.Response) { changes = append(changes, string(r.crawl.Change(resp))) })
		r.visit(t, "/#/a", "/#/b", "/#/a", "/#/b")
		r.want(t, map[string]int{"/": 2}, "a", "old", "a", "new")
		if want := []string{"new", "new", "unchanged", "changed"}; !slices.Equal(changes, want) {
			t.Errorf("the changes are %q, want %q", changes, want)
		}
	})
}

func TestARedirectKeepsTheHashRoute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRenderingCrawl(t, testsite.Routes{"/docs": testsite.Redirect("/docs/"), "/docs/": testsite.HTML("empty:/dataROUTE"), "/data/a": testsite.Text("a")})
		r.visit(t, "/docs#/a")
		r.want(t, nil, "a")
	})
}

func TestAQueueFollowsHashRoutesOnlyWithARenderer(t *testing.T) {
	for renderer, want := range map[extensions.Renderer][]string{
		includer{}: {"home", "a", "b"},
		nil:        {"empty:/dataROUTE (as sent)"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRenderingCrawl(t, testsite.Routes{
				"/": testsite.HTML("empty:/dataROUTE"), "/data": testsite.Text("home"), "/data/a": testsite.Text("a"), "/data!/b": testsite.Text("b"),
			})
			r.AllowURLRevisit = false
			_, _ = extensions.Polite(r.Collector, extensions.WithRenderer(renderer))
			q, err := r.crawl.Queue()
			if err != nil {
				t.Fatal(err)
			}
			r.OnResponse(func(resp *colly.Response) {
				for _, link := range []string{"#/a", "/#!/b", "#/a#part", "#top", "#/"} {
					_ = q.Follow(resp.Request, link)
				}
			})
			if err := errors.Join(q.AddURL("http://site.test/"), q.Run(r.Collector)); err != nil {
				t.Fatal(err)
			}
			r.want(t, map[string]int{"/": 1}, want...)
		})
	}
}

func TestHashRoutesInASitemapAreRenderedWithoutWaitingForATurnOfTheirOwn(t *testing.T) {
	simulate(t, routes{"/sitemap.xml": testsite.Sitemap("/#/a", "/#/b", "/#top"), "/": testsite.HTML("empty:/dataROUTE")}, func(r *rig) {
		r.polite(extensions.WithRenderer(includer{}))
		r.crawlWith(r.queue(extensions.WithQueueSitemaps()), "/")
		sameSet(r.T, "requests", r.pages().Paths(), []string{"/", "/data", "/data/a", "/data/b"})
		wantPace(r.T, r.pages(), 4, interval)
	})
}

func TestTheGuardCoversARenderedPagesRequests(t *testing.T) {
	for _, target := range []string{"http://inside.test/x", "http://10.0.0.1/x"} {
		simulateAs(t, target, routes{"/": testsite.HTML("empty:" + target)}, func(r *rig) {
			dialled := r.guard(dns{"site.test": public, "inside.test": "10.0.0.1"})
			r.polite(extensions.WithRenderer(includer{}))
			r.visit("/")
			r.wantReasons(extensions.ReasonNotRendered)
			equal(r.T, "dialled", dialled.all(), []string{public + ":80", public + ":80"})
		})
	}
}
