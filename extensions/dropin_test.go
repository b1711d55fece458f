package extensions_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/gocolly/colly/v2"
	"github.com/gocolly/colly/v2/queue"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func followLinks(from, to *colly.Collector) {
	from.OnHTML("a[href]", func(e *colly.HTMLElement) { _ = to.Visit(e.Request.AbsoluteURL(e.Attr("href"))) })
}

func TestEveryWayToDriveACollectorKeepsTheRules(t *testing.T) {
	linked := guarded()
	linked["/"] = testsite.Page("/a", "/private", "/header", "/b", "/meta")
	nested := func(r *rig, detail *colly.Collector) {
		followLinks(r.c, detail)
		r.visit("/")
		detail.Wait()
	}
	ways := map[string]func(*rig){
		"nested Visit":   func(r *rig) { r.polite(); nested(r, r.c) },
		"attached clone": func(r *rig) { r.polite(); nested(r, r.watch(r.crawl.Clone(r.c))) },
		"plain clone":    func(r *rig) { r.polite(); nested(r, r.watch(r.c.Clone())) },
		"clone made before the call": func(r *rig) {
			clone := r.watch(r.c.Clone())
			r.polite()
			nested(r, clone)
		},
		"second collector": func(r *rig) {
			r.polite()
			second := r.collector(colly.Async(r.c.Async))
			must(r.T, r.crawl.Attach(second))
			must(r.T, r.crawl.Attach(second))
			nested(r, second)
		},
		"called twice": func(r *rig) {
			r.polite()
			first := r.crawl
			r.polite()
			equal(r.T, "same handle", r.crawl == first, true)
			nested(r, r.c)
		},
		"called on a clone": func(r *rig) {
			r.polite()
			clone := r.watch(r.c.Clone())
			crawl, err := extensions.Polite(clone)
			must(r.T, err)
			equal(r.T, "same handle", crawl == r.crawl, true)
			nested(r, clone)
		},
		"queue": func(r *rig) {
			r.polite()
			q, err := queue.New(4, nil)
			must(r.T, err)
			for _, path := range []string{"/", "/a", "/private", "/header", "/b", "/meta"} {
				must(r.T, q.AddURL(site+path))
			}
			must(r.T, q.Run(r.c))
			r.c.Wait()
		},
	}
	for name, drive := range ways {
		for mode, async := range map[string]bool{"sync": false, "async": true} {
			simulateAs(t, name+"/"+mode, linked, func(r *rig) {
				r.c.Async = async
				drive(r)
				r.wantRequested("/", "/a", "/header", "/b", "/meta")
				r.wantRead("/", "/a", "/b")
				r.wantReasons("robots", "noai", "noai")
				r.wantCounts(counts{read: 3, skipped: 3})
				wantPace(r.T, r.Arrivals(), 6, interval)
			})
		}
	}
}

// inBothOrders runs test with a setter that is used before Polite, and after it.
func inBothOrders(t *testing.T, test func(t *testing.T, polite setUp)) {
	for name, before := range map[string]bool{"before": true, "after": false} {
		t.Run(name, func(t *testing.T) {
			test(t, func(c *colly.Collector, set func(), opts ...extensions.Option) {
				if before {
					set()
				} else {
					defer set()
				}
				if _, err := extensions.Polite(c, opts...); err != nil {
					t.Error(err)
				}
			})
		})
	}
}

type setUp = func(c *colly.Collector, set func(), opts ...extensions.Option)

func TestTheUsersTransportOrClientCarriesEveryRequest(t *testing.T) {
	for name, install := range map[string]func(*colly.Collector, http.RoundTripper){
		"WithTransport": (*colly.Collector).WithTransport,
		"SetClient":     func(c *colly.Collector, rt http.RoundTripper) { c.SetClient(&http.Client{Transport: rt}) },
	} {
		t.Run(name, func(t *testing.T) {
			inBothOrders(t, func(t *testing.T, polite setUp) {
				simulate(t, guarded(), func(r *rig) {
					var carried list[string]
					base := r.Transport()
					r.c.Async = true
					polite(r.c, func() {
						install(r.c, roundTripper(func(req *http.Request) (*http.Response, error) {
							carried.add(req.URL.Path)
							return base.RoundTrip(req)
						}))
					})
					r.visit("/a", "/b", "/private")
					sameSet(r.T, "carried", carried.all(), []string{"/robots.txt", "/a", "/b"})
					wantPace(r.T, r.Arrivals(), 3, interval)
				})
			})
		})
	}
}

func TestTheTimeoutCoversEachAttemptButNotTheWait(t *testing.T) {
	inBothOrders(t, func(t *testing.T, polite setUp) {
		slow := routes{"/robots.txt": robotsTxt("Crawl-delay: 30"), "/slow": testsite.Slow(3*time.Second, testsite.Page())}
		simulate(t, slow, func(r *rig) {
			polite(r.c, func() { r.c.SetRequestTimeout(2 * time.Second) })
			r.visit("/a", "/b", "/slow")
			r.wantRead("/a", "/b")
			r.wantReasons("timeout")
			wantPace(r.T, r.pages(), 5, 30*time.Second) // with two retries
			equal(r.T, "time until the timeout", time.Since(r.pages()[4].At), 2*time.Second)
		})
	})
}

func TestATimeoutCanBeSwitchedOff(t *testing.T) {
	for _, none := range []time.Duration{0, -1, -time.Second} {
		inBothOrders(t, func(t *testing.T, polite setUp) {
			simulate(t, routes{"/slow": testsite.Slow(time.Hour, testsite.Page())}, func(r *rig) {
				polite(r.c, func() { r.c.SetRequestTimeout(none) })
				r.visit("/slow")
				r.wantRead("/slow")
			})
		})
	}
}

func TestTheTimeoutHoldsWithoutAPace(t *testing.T) {
	simulate(t, routes{"/slow": testsite.Slow(time.Minute, testsite.Page())}, func(r *rig) {
		r.use(extensions.NoAI)
		r.visit("/slow")
		r.wantReasons("timeout")
		equal(r.T, "time until the timeout", time.Since(r.pages()[0].At), 10*time.Second)
	})
}

func TestATransportWrappedAroundOursTakesOneTurn(t *testing.T) {
	simulate(t, guarded(), func(r *rig) {
		client := &http.Client{Transport: r.Transport()}
		r.c.SetClient(client)
		r.polite()
		var wrapped list[string]
		ours := client.Transport
		client.Transport = roundTripper(func(req *http.Request) (*http.Response, error) {
			wrapped.add(req.URL.Path)
			return ours.RoundTrip(req)
		})
		r.visit("/a", "/private", "/b")
		equal(r.T, "wrapped", wrapped.all(), []string{"/robots.txt", "/a", "/b"})
		wantPace(r.T, r.Arrivals(), 3, interval)
		r.wantCounts(counts{read: 2, skipped: 1})
	})
}

func TestACopyOfTheClientKeepsItsTransportAndTimeout(t *testing.T) {
	simulate(t, routes{"/slow": testsite.Slow(5*time.Second, testsite.Page())}, func(r *rig) {
		client := &http.Client{Transport: r.Transport(), Timeout: time.Second}
		r.c.SetClient(client)
		r.polite(extensions.WithTransientRetries(0))
		copied := *client
		r.c.SetClient(&copied)
		r.visit("/a", "/slow")
		r.wantReasons("timeout")
		wantPace(r.T, r.Arrivals(), 3, interval)
	})
}

func TestTheCallAfterWithTransportFindsItsCrawlAndCoversPlainClones(t *testing.T) {
	simulate(t, guarded(), func(r *rig) {
		r.polite(extensions.WithRate(2))
		first := r.crawl
		r.c.WithTransport(r.Transport())
		r.polite()
		equal(r.T, "same handle", r.crawl == first, true)
		visit(r.c.Clone(), "/a", "/private", "/b")
		wantPace(r.T, r.pages(), 2, 500*time.Millisecond)
	})
}

func TestACollectorWithANewContextAndClientIsStillKnown(t *testing.T) {
	pages := guarded()
	pages["/sitemap.xml"] = testsite.Sitemap(site+"/a", site+"/private")
	simulate(t, pages, func(r *rig) {
		r.polite()
		first := r.crawl
		r.c.Context = r.Context()
		r.c.SetClient(&http.Client{Transport: r.Transport()})
		r.use(extensions.Sitemaps)
		equal(r.T, "same handle", r.crawl == first, true)
		r.visit("/")
		r.wantRequested("/", "/a")
	})
}

func TestALimitRuleStillHoldsAndGetsOneWarning(t *testing.T) {
	for name, before := range map[string]bool{"before": true, "after": false} {
		simulateAs(t, name, routes{}, func(r *rig) {
			r.c.Async = true
			if !before {
				r.polite()
			}
			must(r.T, r.c.Limit(&colly.LimitRule{DomainGlob: "*", Delay: time.Second}))
			if before {
				r.polite()
			}
			r.visit("/a", "/b", "/c")
			wantPace(r.T, r.pages(), 3, time.Second)
			equal(r.T, "warnings", len(r.warnings("limit-rule")), 1)
		})
	}
}

func TestParseHTTPErrorResponseGetsErrorPagesButNoThrottleOrOptOut(t *testing.T) {
	inBothOrders(t, func(t *testing.T, polite setUp) {
		simulate(t, routes{
			"/missing": testsite.Reply(404, "<title>Gone</title>"),
			"/secret":  testsite.Reply(404, noaiMeta),
			"/once":    testsite.InTurn(testsite.Throttle("1"), testsite.Page()),
			"/always":  testsite.Throttle("1"),
		}, func(r *rig) {
			polite(r.c, func() { r.c.ParseHTTPErrorResponse = true })
			r.visit("/missing", "/secret", "/once", "/always")
			r.wantRead("/missing", "/once")
			r.wantReasons("noai", "throttled")
		})
	})
}

func TestARequestThatACallbackAbortsCostsNoTurnAndIsNotLeftQueued(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		r.polite()
		abort := func(path string) colly.RequestCallback {
			return func(req *colly.Request) {
				if req.URL.Path == path {
					req.Abort()
				}
			}
		}
		r.c.OnRequest(abort("/early"))
		r.c.OnRequestHeaders(abort("/late"))
		r.c.OnResponseHeaders(func(resp *colly.Response) { abort("/headers")(resp.Request) })
		r.visit("/a", "/early", "/late", "/headers", "/b")
		wantPace(r.T, r.pages(), 3, interval)
		r.wantRead("/a", "/b")
		r.wantCounts(counts{read: 2, skipped: 2})
	})
}

func TestAPostIsSentAgainWithItsBodyAfterA429ButNotAfterA503(t *testing.T) {
	var bodies list[string]
	keepBody := func(_ http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		bodies.add(string(body))
	}
	simulate(t, routes{
		"/robots.txt": refusesPrivate, "/form": testsite.InTurn(testsite.Throttle("1"), keepBody), "/busy": status(503),
	}, func(r *rig) {
		r.polite()
		must(r.T, r.c.Post(site+"/form", map[string]string{"q": "1"}))
		must(r.T, r.c.PostRaw(site+"/form", []byte("q=2")))
		equal(r.T, "refused POST", reasonOf(r.c.PostRaw(site+"/private", nil)), "robots")
		equal(r.T, "status", as[*extensions.ThrottleError](r.T, r.c.PostRaw(site+"/busy", []byte("x"))).StatusCode, 503)
		equal(r.T, "bodies", bodies.all(), []string{"q=1", "q=2"})
		equal(r.T, "method for robots.txt", r.Arrivals()[0].Method, http.MethodGet)
		r.wantRequested("/form", "/form", "/form", "/busy")
		r.wantCounts(counts{read: 2, failed: 1, skipped: 1})
	})
}

func TestHeadRequestsKeepTheRulesAndCheckHeadCountsOnce(t *testing.T) {
	simulate(t, guarded(), func(r *rig) {
		r.c.CheckHead, r.c.AllowURLRevisit = true, true
		r.polite()
		equal(r.T, "refused HEAD", reasonOf(r.c.Head(site+"/private")), "robots")
		r.visit("/a", "/meta")
		wantPace(r.T, r.pages(), 4, interval)
		r.wantCounts(counts{read: 1, skipped: 2})
	})
}

func TestOtherSchemesPassWithoutRulesOrWaits(t *testing.T) {
	inBothOrders(t, func(t *testing.T, polite setUp) {
		simulate(t, routes{}, func(r *rig) {
			files := http.NewFileTransportFS(fstest.MapFS{"a.html": {Data: []byte(noaiMeta)}, "b.html": {Data: []byte("b")}})
			transport := r.Transport()
			transport.RegisterProtocol("file", files)
			transport.RegisterProtocol("store", files)
			polite(r.c, func() { r.c.WithTransport(transport) })
			start := time.Now()
			r.visit("file:///a.html", "store://bucket/b.html")
			r.wantRead("/a.html", "/b.html")
			equal(r.T, "time taken", time.Since(start), 0)
			wantError(r.T, r.c.Visit("gopher://site.test/"), "unsupported protocol scheme")
		})
	})
}

func TestCookiesAndTheRedirectHandlerStillWork(t *testing.T) {
	inBothOrders(t, func(t *testing.T, polite setUp) {
		simulate(t, routes{"/login": testsite.HTML("", "Set-Cookie", "id=7"), "/go": testsite.Redirect("/b")}, func(r *rig) {
			polite(r.c, func() {
				r.c.SetRedirectHandler(func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse })
			})
			r.visit("/login", "/go")
			r.wantRequested("/login", "/go")
			equal(r.T, "cookie", r.pages()[1].Header.Get("Cookie"), "id=7")
		})
	})
}

func TestARedirectCheckWrappedAroundOursCountsThePageOnce(t *testing.T) {
	simulate(t, routes{"/go": testsite.Redirect("/b")}, func(r *rig) {
		client := &http.Client{Transport: r.Transport(), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
		r.c.SetClient(client)
		r.polite()
		ours := client.CheckRedirect
		client.CheckRedirect = func(req *http.Request, via []*http.Request) error { return ours(req, via) }
		r.visit("/go")
		stats := r.crawl.Stats()
		equal(r.T, "read and failed", []int{stats.Read, stats.Failed}, []int{0, 1})
	})
}

func TestCollysOwnRobotsCheckMayBeOn(t *testing.T) {
	// Many sites keep the file itself out of search results.
	marked := routes{"/robots.txt": testsite.Reply(200, "User-agent: *\nDisallow: /private", "X-Robots-Tag", "noindex")}
	for name, plug := range map[string]plugin{"Polite": extensions.Polite, "NoAI": extensions.NoAI} {
		for order, before := range map[string]bool{"before": true, "after": false} {
			simulateAs(t, name+"/"+order, marked, func(r *rig) {
				r.c.IgnoreRobotsTxt = !before
				r.use(plug, extensions.WithRespectNoindex())
				if !before {
					r.c.IgnoreRobotsTxt = false
				}
				must(r.T, r.c.Visit(site+"/a"))
				equal(r.T, "reason", reasonOf(r.c.Visit(site+"/private")), "robots")
				r.wantRequested("/a")
				equal(r.T, "read", r.crawl.Stats().Read, 1)
			})
		}
	}
}

func TestAPasswordReachesItsSiteAndNoLogOrError(t *testing.T) {
	pages := guarded()
	pages["/busy"] = testsite.Throttle("1")
	simulate(t, pages, func(r *rig) {
		var skips lines
		r.polite(extensions.OnSkip(func(skip *extensions.SkipError) { skips.add(skip.URL) }))
		for _, path := range []string{"/a", "/private", "/meta", "/busy"} {
			if err := r.c.Visit("http://user:hunter2@site.test" + path); err != nil {
				skips.add(err.Error())
			}
		}
		equal(r.T, "skips and errors", len(skips.all()), 5)
		if told := skips.String() + r.log.String(); strings.Contains(told, "hunter2") {
			r.Errorf("the password is in %s", told)
		}
		for _, arrival := range r.Arrivals() {
			equal(r.T, "credentials for "+arrival.Path, arrival.Header.Get("Authorization"), "Basic dXNlcjpodW50ZXIy")
		}
	})
}

func TestAnAttachedCloneNoticesATransportThatIsSetLater(t *testing.T) {
	simulate(t, guarded(), func(r *rig) {
		r.polite()
		attached, plain := r.crawl.Clone(r.c), r.c.Clone()
		r.c.WithTransport(r.Transport())
		visit(attached, "/private1", "/a")
		visit(plain, "/private2", "/b")
		r.wantRequested("/a", "/b")
		wantPace(r.T, r.Arrivals(), 3, interval)
	})
}
