package extensions_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestARefusalIsATypedErrorWithItsEvidence(t *testing.T) {
	simulate(t, guarded(), func(r *rig) {
		r.polite()
		err := r.c.Visit(site + "/private")
		equal(r.T, "skip", *as[*extensions.SkipError](r.T, err),
			extensions.SkipError{URL: site + "/private", Reason: "robots", Evidence: "robots.txt line 2: Disallow: /private"})
		equal(r.T, "is Colly's error", errors.Is(err, colly.ErrRobotsTxtBlocked), true)
		equal(r.T, "retryable", extensions.Retryable(err), false)
		equal(r.T, "an opt-out is Colly's error", errors.Is(r.c.Visit(site+"/meta"), colly.ErrRobotsTxtBlocked), false)
	})
}

func TestRobotsTxtIsReadAsItsOwnerMeantIt(t *testing.T) {
	for name, c := range map[string]struct {
		file, agent string
		read        []string
	}{
		"a line before any group": {"Crawl-delay: 1\n\nUser-agent: *\nDisallow: /x", "MyBot", []string{"/a"}},
		"part of our name":        {"User-agent: bot\nDisallow: /", "mybot", []string{"/a", "/x"}},
		"name inside Mozilla":     {"User-agent: MyBot\nDisallow: /x", "Mozilla/5.0 (compatible; MyBot/1.0)", []string{"/a"}},
		"a delay ends no group":   {"User-agent: *\nCrawl-delay: 10\n\nUser-agent: badbot\nDisallow: /", "MyBot", nil},
		"an HTML page":            {"<!doctype html><title>Home</title><p>Welcome", "MyBot", []string{"/a", "/x"}},
	} {
		simulateAs(t, name, routes{"/robots.txt": testsite.Text(c.file)}, func(r *rig) {
			r.c.UserAgent, r.c.Async = c.agent, true
			r.polite()
			r.visit("/a", "/x")
			r.wantRequested(c.read...)
			r.wantRead(c.read...)
			equal(r.T, "robots.txt fetches", len(r.Arrivals().Path("/robots.txt")), 1)
		})
	}
}

func TestWithRobotsAgentPicksTheGroup(t *testing.T) {
	simulate(t, routes{"/robots.txt": testsite.Text("User-agent: MyBot\nDisallow: /a\n\nUser-agent: second\nDisallow: /b")}, func(r *rig) {
		r.polite(extensions.WithRobotsAgent("first", "second"))
		r.visit("/a", "/b")
		r.wantRequested("/a")
	})
}

func TestRobotsTxtIsAskedForWithTheCollectorsAgentAndHeaders(t *testing.T) {
	picky := func(w http.ResponseWriter, req *http.Request) {
		if req.UserAgent() != "MyBot/1.0" || req.Header.Get("X-Key") != "1" || req.Header.Get("From") != "me" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		refusesPrivate(w, req)
	}
	simulate(t, routes{"/robots.txt": picky}, func(r *rig) {
		r.c.Headers = &http.Header{"X-Key": {"1"}}
		r.polite()
		r.c.OnRequest(func(req *colly.Request) { req.Headers.Set("From", "me") })
		r.visit("/private", "/a")
		r.wantRequested("/a")
	})
}

func TestOnlyTheUserAgentReachesAnotherOriginsRobotsTxt(t *testing.T) {
	simulate(t, routes{
		"/go":                  testsite.Redirect(other + "/a"),
		"site.test/robots.txt": testsite.Redirect("http://cdn.test/robots.txt"),
	}, func(r *rig) {
		r.c.Headers = &http.Header{"X-Key": {"1"}}
		r.polite()
		r.visit("/go")
		for _, host := range []string{"cdn.test", "other.test"} {
			header := r.Arrivals().Host(host)[0].Header
			equal(r.T, host, [2]string{header.Get("User-Agent"), header.Get("X-Key")}, [2]string{"MyBot/1.0", ""})
		}
	})
}

func TestRobotsTxtMayRedirectOnItsOwnHost(t *testing.T) {
	simulate(t, routes{"/robots.txt": testsite.Redirect("/rules"), "/rules": refusesPrivate}, func(r *rig) {
		r.polite()
		r.visit("/private", "/a")
		equal(r.T, "requested", r.Arrivals().Paths(), []string{"/robots.txt", "/rules", "/a"})
		wantPace(r.T, r.Arrivals(), 3, interval)
	})
}

func TestNoPageIsRequestedUntilRobotsTxtIsBack(t *testing.T) {
	var back time.Time
	flaky := func(w http.ResponseWriter, req *http.Request) {
		if time.Now().Before(back) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		refusesPrivate(w, req)
	}
	simulate(t, routes{"/robots.txt": flaky}, func(r *rig) {
		back = time.Now().Add(50 * time.Second)
		r.polite()
		err := r.c.Visit(site + "/a")
		wantError(r.T, as[*extensions.RobotsError](r.T, err), "robots.txt could not be fetched", "503")
		equal(r.T, "retryable", extensions.Retryable(err), true)
		r.visit("/b")
		r.wantRequested()

		time.Sleep(2 * time.Minute)
		r.visit("/c", "/private")
		r.wantRequested("/c")
		r.wantReasons("robots-unreachable", "robots-unreachable", "robots")
		equal(r.T, "warnings", r.warnings("robots-unreachable"), []string{"site.test"})
	})
}

func TestAMissingRobotsTxtAllowsAndABrokenOneOnlyWithFailOpen(t *testing.T) {
	for _, c := range []struct {
		answer http.HandlerFunc
		strict string
	}{
		{status(401), ""}, {status(403), ""}, {status(404), ""},
		{status(429), "robots-unreachable"}, {status(500), "robots-unreachable"}, {testsite.Reset, "robots-unreachable"},
	} {
		simulate(t, routes{"/robots.txt": c.answer}, func(r *rig) {
			r.polite()
			equal(r.T, "reason", reasonOf(r.c.Visit(site+"/a")), c.strict)
			r.polite(extensions.WithRobotsFailOpen())
			must(r.T, r.c.Visit(site+"/b"))
		})
	}
}

func TestIgnoringRobotsTxtWarnsAndKeepsTheOtherRules(t *testing.T) {
	for name, opts := range map[string][]extensions.Option{"option": {extensions.WithIgnoreRobots()}, "variable": nil} {
		t.Run(name, func(t *testing.T) {
			if opts == nil {
				t.Setenv("COLLYCRAWL_IGNORE_ROBOTS", "1")
			}
			simulate(t, guarded(), func(r *rig) {
				r.polite(opts...)
				r.polite(opts...)
				r.visit("/private", "/meta")
				r.wantRead("/private")
				wantPace(r.T, r.Arrivals(), 2, interval)
				equal(r.T, "warnings", len(r.warnings("ignore-robots")), 1)
			})
		})
	}
}

func TestADisallowedRedirectTargetIsNeverRequested(t *testing.T) {
	for _, target := range []string{site + "/private", other + "/private"} {
		simulate(t, routes{"/robots.txt": refusesPrivate, "/go": testsite.Redirect(target)}, func(r *rig) {
			r.polite()
			equal(r.T, "refused", as[*extensions.SkipError](r.T, r.c.Visit(site+"/go")).URL, target)
			r.wantRequested("/go")
			r.wantCounts(counts{skipped: 1})
		})
	}
}

func TestARedirectToAPageThatWasReadIsNotAFailure(t *testing.T) {
	simulate(t, routes{"/a": testsite.Redirect("/b")}, func(r *rig) {
		r.polite()
		r.visit("/b", "/a")
		r.wantRequested("/b", "/a")
		r.wantCounts(counts{read: 1, skipped: 1})
		equal(r.T, "retryable", extensions.Retryable(r.errs.all()[0]), false)
	})
}

func TestRobotsTxtPastItsLimitIsCutWithAWarning(t *testing.T) {
	huge := robotsTxt("Disallow: /private", strings.Repeat("# filler\n", 70_000), "Disallow: /late")
	simulate(t, routes{"/robots.txt": huge}, func(r *rig) {
		r.polite()
		r.visit("/private", "/late")
		r.wantRequested("/late")
		equal(r.T, "warnings", r.warnings("limit"), []string{"site.test robots.txt"})
	})
}

func TestCheckRobotsJudgesWithoutRequestingThePage(t *testing.T) {
	simulate(t, routes{"/robots.txt": testsite.Text("User-agent: MyBot\nDisallow: /private")}, func(r *rig) {
		r.polite()
		req, err := http.NewRequest(http.MethodGet, site+"/private", nil)
		must(r.T, err)
		equal(r.T, "decision", r.crawl.CheckRobots(r.c, req).Decision, robots.Refused)
		equal(r.T, "requested", r.Arrivals().Paths(), []string{"/robots.txt"})
		r.wantCounts(counts{})
	})
}

func TestTheHandlesClientKeepsTheRulesAndIsNotCounted(t *testing.T) {
	pages := guarded()
	pages["/go"] = testsite.Redirect(other + "/header")
	simulate(t, pages, func(r *rig) {
		r.polite()
		client, err := r.crawl.Client(r.c)
		must(r.T, err)
		for path, reason := range map[string]string{"/private": "robots", "/go": ""} {
			req, err := http.NewRequest(http.MethodGet, site+path, nil)
			must(r.T, err)
			req.Header.Set("X-Key", "1")
			resp, err := client.Do(req)
			if equal(r.T, path, reasonOf(err), reason); err == nil {
				must(r.T, resp.Body.Close())
			}
		}
		equal(r.T, "header at the other origin", r.pages().Host("other.test")[0].Header.Get("X-Key"), "")
		wantPace(r.T, r.Arrivals().Host("site.test"), 2, interval)
		r.wantCounts(counts{})
	})
}
