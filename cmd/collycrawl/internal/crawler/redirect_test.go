package crawler_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestANamedURLRedirectsAnywhereAndAFoundOneOnlyInScope(t *testing.T) {
	site := testsite.Routes{
		"/named": testsite.Redirect("http://b.test/landing"), "/landing": testsite.Page("/next", home+"found"),
		"/found": testsite.Redirect("http://c.test/"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		res := r.crawl(home + "named")
		res.want(ends{"/named": "read", "/found": "out-of-scope"})
		equal(t, "final_url", res.record("/named").FinalURL, "http://b.test/landing")
		wantPaths(t, r.net.Arrivals().Host("b.test"), "/robots.txt", "/landing")
		wantPaths(t, r.net.Arrivals().Host("c.test"))
	})
}

func TestARedirectToADisallowedPageIsNeverRequested(t *testing.T) {
	site := testsite.Routes{
		"/robots.txt": robotsTxt("Disallow: /private"),
		"/0":          testsite.Redirect("/private"), "/1": testsite.Redirect("http://b.test/private"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.crawl(home+"0", home+"1").want(ends{"/0": "robots", "/1": "robots"})
		wantPaths(t, r.pages().Path("/private"))
	})
}

func TestARedirectsTargetIsReadOnce(t *testing.T) {
	site := testsite.Routes{
		"/":         testsite.Page("/first", "/to-first", "/to-later", "/to-later-too"),
		"/to-first": testsite.Redirect("/first#top"), "/to-later": testsite.Redirect("/later"), "/to-later-too": testsite.Redirect("/later"),
		"/later": testsite.Page("/later"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		res := r.crawl(home)
		res.want(ends{"/": "read", "/first": "read", "/to-first": "duplicate", "/to-later": "read", "/to-later-too": "duplicate"})
		equal(t, "failed", res.stats.Failed, 0)
		wantPaths(t, r.pages(), "/", "/first", "/to-first", "/to-later", "/later", "/to-later-too")
	})
}

func TestBadRedirectsFailAtTheHostsPace(t *testing.T) {
	site := testsite.Routes{
		"/0": testsite.Redirect("/0"), "/1": testsite.Redirect("/x"), "/x": testsite.Redirect("/y"), "/y": testsite.Redirect("/x"),
		"/2": testsite.Redirect("file:///page.html"), "/3": testsite.Reply(302, ""), "/4": testsite.Redirect("http://[bad/"),
		"*": func(w http.ResponseWriter, r *http.Request) { testsite.Redirect(r.URL.Path+"5")(w, r) },
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.crawl(testsite.Numbered(home, 6)...).want(ends{
			"/0": "bad-redirect", "/1": "bad-redirect", "/2": "bad-redirect", "/3": "http-status", "/4": "bad-redirect", "/5": "bad-redirect",
		})
		equal(t, "requests for a loop", len(r.pages().Path("/0")), 11)
		wantNoneEarly(t, r.net.Arrivals(), interval)
	})
}

func TestCookiesLastForTheRunAndStayWithTheirSite(t *testing.T) {
	site := testsite.Routes{
		"/consent": func(w http.ResponseWriter, r *http.Request) {
			back, _ := r.Cookie("back")
			testsite.Reply(302, "", "Location", back.Value, "Set-Cookie", "ok=1")(w, r)
		},
		"/away": testsite.Reply(302, "", "Location", "http://b.test/landing", "Set-Cookie", "mine=1"),
		"*": func(w http.ResponseWriter, r *http.Request) {
			if _, err := r.Cookie("ok"); err != nil && r.Host == "a.test" {
				testsite.Reply(302, "", "Location", "/consent", "Set-Cookie", "back="+r.URL.Path)(w, r)
			}
		},
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.crawl(home+"0", home+"1", home+"away").want(ends{"/0": "read", "/1": "read", "/away": "read"})
		equal(t, "the cookie of a second chain", r.pages().Path("/1")[0].Header.Get("Cookie"), "back=/0; ok=1")
		equal(t, "the cookie for another host", r.pages().Path("/landing")[0].Header.Get("Cookie"), "")
	})
}

func TestASessionCookieIsNeverStoredAndASitesCookiesAreBounded(t *testing.T) {
	site := testsite.Routes{"*": func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Set-Cookie", "session=secret-value")
		testsite.HTML("", "Set-Cookie", "seen"+r.URL.Path[1:]+"=1")(w, r)
	}}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.StateDir = t.TempDir()
		res := r.crawl(testsite.Numbered(home, 100)...)
		last := r.pages()[99].Header.Get("Cookie")
		equal(t, "cookies, and sessions among them", [2]int{strings.Count(last, "="), strings.Count(last, "session=")}, [2]int{50, 1})
		state, err := os.ReadFile(filepath.Join(r.StateDir, "state.db"))
		must(t, err)
		equal(t, "it is written", strings.Contains(string(state)+res.log+res.output, "secret-value"), false)
	})
}

func TestChainsThatPassThroughOneURLAtOnceAreAllRead(t *testing.T) {
	site := testsite.Routes{
		"www.a.test/robots.txt": robotsTxt("Crawl-delay: 2"),
		"/gate": func(w http.ResponseWriter, r *http.Request) {
			back, _ := r.Cookie("back")
			testsite.Redirect(home+back.Value)(w, r)
		},
		"*": func(w http.ResponseWriter, r *http.Request) {
			if len(r.Cookies()) == 0 {
				testsite.Reply(302, "", "Location", "http://www.a.test/gate", "Set-Cookie", "back="+r.URL.Path[1:]+"; Domain=a.test")(w, r)
			}
		},
	}
	onSite(t, site, func(_ *testing.T, r *rig) {
		r.crawl(testsite.Numbered(home, 3)...).want(ends{"/0": "read", "/1": "read", "/2": "read"})
	})
}

func TestARedirectWaitsInItsTargetsLineAndFreesItsOwn(t *testing.T) {
	site := testsite.Routes{
		"b.test/robots.txt": robotsTxt("Crawl-delay: 30"),
		"*": func(w http.ResponseWriter, r *http.Request) {
			if r.Host == "a.test" && strings.HasPrefix(r.URL.Path, "/go") {
				testsite.Redirect("http://b.test"+r.URL.Path)(w, r)
			}
		},
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		res := r.crawl(slices.Concat(testsite.Numbered(home+"go", 3), testsite.Numbered(home, 3))...)
		equal(t, "read", res.stats.Read, 6)
		wantNoneEarly(t, r.net.Arrivals().Host("b.test"), 30*time.Second)
		equal(t, "the time for a.test", r.pages().Host("a.test").Span(), 5*interval)
	})
}

func TestARedirectToAQueuedURLLosesNoPage(t *testing.T) {
	t.Run("that the cap would drop", func(t *testing.T) {
		site := testsite.Routes{"/": testsite.Redirect("/home"), "/sitemap.xml": testsite.Sitemap(home+"a", home+"home")}
		onSite(t, site, func(_ *testing.T, r *rig) {
			r.MaxPages = 1
			r.crawl(home).want(ends{"/": "read"})
		})
	})
	t.Run("that is then not fetched again, or charged", func(t *testing.T) {
		onSite(t, testsite.Routes{"/": testsite.Page("/old", "/new", "/last"), "/old": testsite.Redirect("/new")}, func(t *testing.T, r *rig) {
			r.MaxPages = 3
			r.crawl(home).want(ends{"/": "read", "/old": "read", "/new": "duplicate", "/last": "read"})
			wantPaths(t, r.pages(), "/", "/old", "/new", "/last")
		})
	})
	t.Run("that sends it back with a cookie", func(t *testing.T) {
		site := testsite.Routes{
			"/":        testsite.Page("/a", "/consent"),
			"/consent": testsite.Reply(302, "", "Location", "/a", "Set-Cookie", "ok=1"),
			"/a": func(w http.ResponseWriter, r *http.Request) {
				if len(r.Cookies()) == 0 {
					testsite.Redirect("/consent")(w, r)
				}
			},
		}
		onSite(t, site, func(_ *testing.T, r *rig) {
			r.crawl(home).want(ends{"/": "read", "/a": "read", "/consent": "duplicate"})
		})
	})
	t.Run("in a loop, which is a failure", func(t *testing.T) {
		site := testsite.Routes{"/": testsite.Page("/a", "/b"), "/a": testsite.Redirect("/b"), "/b": testsite.Redirect("/a")}
		onSite(t, site, func(_ *testing.T, r *rig) {
			r.crawl(home).want(ends{"/": "read", "/a": "bad-redirect", "/b": "bad-redirect"})
		})
	})
}

func TestACookieOfTheUsersHostHeaderStaysWithThatHost(t *testing.T) {
	site := testsite.Routes{
		"/": testsite.HTML(`<a href="/away">a</a>`, "Set-Cookie", "session=1"), "/away": testsite.Redirect("http://a.test:8080/there"), "/there": testsite.Page(),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.Header = http.Header{"Host": {"virtual.test"}}
		r.crawl(home).want(ends{"/": "read", "/away": "read"})
		equal(t, "at that host", r.pages().Path("/away")[0].Header.Get("Cookie"), "session=1")
		equal(t, "at another origin", r.pages().Path("/there")[0].Header.Get("Cookie"), "")
	})
}

func TestAPageThatFailedBehindARedirectIsNoDuplicate(t *testing.T) {
	for reason, page := range map[string]http.HandlerFunc{
		"too-large":   testsite.Reply(200, strings.Repeat("x", 2000), "Content-Type", "text/plain"),
		"error":       testsite.Reply(200, "cut short", "Content-Type", "text/plain", "Content-Length", "99"),
		"http-status": testsite.Reply(206, "a part"),
	} {
		onSite(t, testsite.Routes{"/old": testsite.Redirect("/new"), "/new": page}, func(_ *testing.T, r *rig) {
			r.MaxPageSize = 1000
			r.crawl(home+"old", home+"new").want(ends{"/old": reason, "/new": reason})
		})
	}
}
