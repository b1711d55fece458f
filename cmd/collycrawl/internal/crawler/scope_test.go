package crawler_test

import (
	"net/url"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestACrawlStaysOnTheHostAndItsWWWTwin(t *testing.T) {
	site := testsite.Routes{"/": testsite.Page("http://a.test/1", "http://www.a.test/2", "http://A.TEST:8080/3",
		"http://blog.a.test/x", "http://b.test/x", "http://b.test/y", "http://b.test/y#again", "http://nota.test/x", "mailto:me@a.test")}
	for _, start := range []string{home, "http://www.a.test/"} {
		onSite(t, site, func(t *testing.T, r *rig) {
			res := r.crawl(start)
			res.want(ends{start: "read", "/1": "read", "http://www.a.test/2": "read", "http://a.test:8080/3": "read"})
			wantPaths(t, slices.Concat(r.net.Arrivals().Host("b.test"), r.net.Arrivals().Host("blog.a.test")))
			equal(t, "dropped", res.stats.Dropped["out-of-scope"], 4)
			equal(t, "log lines about b.test", res.logged(`"level":"info"`, `"host":"b.test"`, "out-of-scope"), 1)
		})
	}
}

func TestSubdomainsWidenTheScopeDownwardsOnly(t *testing.T) {
	for _, c := range []struct{ start, inside, outside string }{
		{home, "http://x.blog.a.test/x", "http://nota.test/x"},
		{"http://www.a.test/", "http://blog.a.test/x", "http://b.test/x"},
		{"http://blog.a.test/", "http://x.blog.a.test/x", "http://a.test/x"},
		{"http://www.gov.uk/", "http://assets.www.gov.uk/x", "http://town.gov.uk/x"},
	} {
		onSite(t, testsite.Routes{"/": testsite.Page(c.inside, c.outside)}, func(_ *testing.T, r *rig) {
			r.Subdomains = true
			r.crawl(c.start).want(ends{c.start: "read", c.inside: "read"})
		})
	}
}

func TestSpellingsAndFragmentsOfOneURLAreOnePage(t *testing.T) {
	site := testsite.Routes{"/": testsite.Page("a.html#x", "a.html#y", "/b/../a.html", "HTTP://A.TEST:80/a.html", "#top", "a.html?b=1&amp;a=2")}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.crawl("http://a.test#start", home).want(ends{"/": "read", "/a.html": "read", "/a.html?b=1&a=2": "read"})
		wantPaths(t, r.pages(), "/", "/a.html", "/a.html?b=1&a=2")
	})
}

func TestMaxDepthCountsLinksFromANamedURL(t *testing.T) {
	site := testsite.Routes{
		"/": testsite.Page("/1"), "/1": testsite.Page("/2"), "/2": testsite.Page("/3"),
		"/sitemap.xml": testsite.Sitemap(home + "listed"),
	}
	for depth, want := range [][]string{
		{"/robots.txt", "/"},
		{"/robots.txt", "/sitemap.xml", "/", "/listed", "/1"},
		{"/robots.txt", "/sitemap.xml", "/", "/listed", "/1", "/2"},
	} {
		onSite(t, site, func(t *testing.T, r *rig) {
			r.MaxDepth = depth
			equal(t, "dropped", r.crawl(home).stats.Dropped["max-depth"], 1)
			wantPaths(t, r.net.Arrivals(), want...)
		})
	}
}

func TestAStartURLThatRedirectsToAListedPageKeepsItsDepth(t *testing.T) {
	site := testsite.Routes{"/": testsite.Redirect("/en/"), "/en/": testsite.Page("/1"), "/sitemap.xml": testsite.Sitemap(home + "en/")}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.MaxDepth = 1
		equal(t, "the start page's link", r.crawl(home).record("/1").Outcome, "read")
	})
}

func TestTheCapCountsRequestsNotRobotsRefusals(t *testing.T) {
	links := slices.Concat(testsite.Numbered("/private", 10), testsite.Numbered("/p", 10))
	for _, parallel := range []int{1, 8} {
		site := testsite.Routes{"/robots.txt": robotsTxt("Disallow: /private"), "/": testsite.Page(links...)}
		onSite(t, site, func(t *testing.T, r *rig) {
			r.MaxPages, r.Parallel = 5, parallel
			res := r.crawl(home)
			wantPaths(t, r.pages(), "/", "/p0", "/p1", "/p2", "/p3")
			equal(t, "records", len(res.records), 15)
			equal(t, "dropped", res.stats.Dropped["max-pages"], 6)
			equal(t, "warnings", res.logged(`"level":"warn"`, "max-pages"), 1)
		})
	}
}

func TestTheHostsOfADomainShareOneCap(t *testing.T) {
	links := testsite.Numbered("/p", 10)
	site := testsite.Routes{"/": testsite.Page(links...), "*": testsite.Slow(time.Second, testsite.Page())}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.MaxPages = 8
		res := r.crawl(home, "http://blog.a.test/", "http://shop.a.test/", "http://b.test/")
		equal(t, "pages of b.test", len(r.pages().Host("b.test")), 8)
		equal(t, "all pages", len(r.pages()), 16)
		equal(t, "read and dropped", res.stats.Read+res.stats.Dropped["max-pages"], 44)
	})
}

func TestNamedURLsBeyondTheCapGetARecord(t *testing.T) {
	onSite(t, testsite.Routes{}, func(_ *testing.T, r *rig) {
		r.MaxPages, r.list = 2, testsite.Numbered(home, 3)
		r.crawl().want(ends{"/0": "read", "/1": "read", "/2": "max-pages"})
	})
}

func TestFiltersDropFoundURLsAndSkipNamedOnes(t *testing.T) {
	site := testsite.Routes{"/": testsite.Page("/docs/a", "/docs/a.zip", "/blog/a", "/docs/moved"), "/docs/moved": testsite.Redirect("/blog/b")}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.Include, r.Exclude = []*regexp.Regexp{regexp.MustCompile("/docs/")}, []*regexp.Regexp{regexp.MustCompile(`\.zip$`)}
		r.list = []string{home + "listed"}
		res := r.crawl(home, home+"start.zip")
		res.want(ends{"/": "read", "/docs/a": "read", "/docs/moved": "excluded", "/listed": "excluded", "/start.zip": "excluded"})
		wantPaths(t, r.pages(), "/", "/docs/a", "/docs/moved")
		equal(t, "dropped", res.stats.Dropped["excluded"], 2)
	})
}

func TestListedURLsAndLinksTakeTurns(t *testing.T) {
	onSite(t, testsite.Routes{"/b0": testsite.Page(testsite.Numbered("/d", 4)...)}, func(t *testing.T, r *rig) {
		r.list = testsite.Numbered(home+"b", 3)
		r.crawl()
		wantPaths(t, r.pages(), "/b0", "/d0", "/b1", "/d1", "/b2", "/d2", "/d3")
	})
}

func TestOfferedURLsJoinTheirLaneOrGetAReason(t *testing.T) {
	offer := func(c *crawler.Crawler, address string, bulk bool) string {
		u, _ := url.Parse(absolute(address))
		return c.Offer(u, bulk)
	}
	onSite(t, testsite.Routes{"/robots.txt": robotsTxt("Crawl-delay: 0.5"), "/late": testsite.Slow(time.Second, testsite.Page())}, func(t *testing.T, r *rig) {
		r.NoSitemaps, r.MaxPages, r.Exclude = true, 5, []*regexp.Regexp{regexp.MustCompile("zip")}
		r.list = testsite.Numbered(home+"b", 3)
		r.meanwhile = func(c *crawler.Crawler) {
			time.Sleep(700 * time.Millisecond)
			equal(t, "bulk", offer(c, "/late", true), "")
			equal(t, "discovered", offer(c, "http://me:secret@a.test/soon", false), "")
			equal(t, "known", offer(c, "/b0", false), "duplicate")
			equal(t, "filtered", offer(c, "/a.zip", false), "excluded")
			equal(t, "elsewhere", offer(c, "http://b.test/", false), "out-of-scope")
			time.Sleep(1900 * time.Millisecond)
			equal(t, "over the cap", offer(c, "/more", false), "max-pages")
		}
		r.crawl()
		wantPaths(t, r.pages(), "/b0", "/soon", "/b1", "/b2", "/late")
		equal(t, "Authorization", r.pages()[1].Header.Get("Authorization"), "")
	})
	onSite(t, testsite.Routes{}, func(t *testing.T, r *rig) {
		r.meanwhile = func(c *crawler.Crawler) {
			time.Sleep(time.Minute)
			equal(t, "after the end", offer(c, "/x", false), "crawl-ended")
		}
		r.crawl(home)
	})
}

func TestEqualEscapesAreOnePage(t *testing.T) {
	onSite(t, testsite.Routes{"/": testsite.Page("/~x", "/%7Ex", "/é", "/%c3%a9", "/a/b", "/a%2Fb", "/a%20b", "/a+b")}, func(t *testing.T, r *rig) {
		r.crawl(home)
		wantPaths(t, r.pages(), "/", "/~x", "/a/b", "/%C3%A9", "/a%2Fb", "/a%20b", "/a+b")
	})
}
