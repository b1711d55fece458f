package crawler_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestAFailureNamesWhereItsURLWasFound(t *testing.T) {
	site := testsite.Routes{
		"/robots.txt": robotsTxt("Sitemap: /index.xml"), "/map.xml": testsite.Sitemap("/listed"),
		"/index.xml": testsite.Text("<sitemapindex><sitemap><loc>/map.xml</loc></sitemap></sitemapindex>"),
		"/":          testsite.Page("/1", "/2", "/moved"), "/moved": testsite.Redirect("/here"), "/here": testsite.Page("/3"), "*": http.NotFound,
	}
	for _, state := range []string{"", t.TempDir()} {
		onSite(t, site, func(t *testing.T, r *rig) {
			r.StateDir = state
			res := r.crawl("http://me:secret@a.test/")
			for page, want := range map[string]string{"/": "0", "/1": home + "1", "/2": home + "1", "/3": home + "here2", "/listed": home + "map.xml1"} {
				equal(t, page, fmt.Sprint(res.record(page).FoundOn, res.record(page).Depth), want)
			}
		})
	}
}

func TestEveryCountOfTheSummaryCoversAllRunsOfARound(t *testing.T) {
	site := testsite.Routes{
		"/":  testsite.InTurn(testsite.Throttle("1"), testsite.Page("/1", "/2", "/3", "/4", "http://b.test/")),
		"/1": http.NotFound, "/2": testsite.HTML("", "X-Robots-Tag", "noai"),
		"/3": testsite.Page("http://b.test/", "http://c.test/", "/5"), "/4": testsite.Reply(401, ""), "/5": http.NotFound,
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.StateDir, r.ObserveOnly = t.TempDir(), true
		summary := func() string {
			s := r.crawl(home).crawler.Summary()
			return fmt.Sprint(s.Resumed, s.Read, s.Failed, s.Throttled, s.Halvings, s.Observed, s.Dropped, s.Failures[:min(1, len(s.Failures))])
		}
		r.MaxPages = 3
		summary()
		r.MaxPages = 0
		for range 2 {
			got, example, _ := strings.Cut(summary(), " http://")
			equal(t, "the summary", got, "true 3 3 1 1 map[noai:1] map[out-of-scope:2] [{404 Not Found 2")
			equal(t, "the example has its source", strings.Contains(example, " "+home), true)
		}
		r.Refresh = true
		got, _, _ := strings.Cut(summary(), " http://")
		equal(t, "after a refresh", got, "false 3 3 0 0 map[noai:1] map[out-of-scope:2] [{404 Not Found 2")
	})
}

func TestACrawlThatEndsAtOnceSaysWhy(t *testing.T) {
	patterns := []*regexp.Regexp{regexp.MustCompile(`^/docs|page`)}
	for _, c := range []struct {
		start http.HandlerFunc
		set   func(*crawler.Config)
		want  string
	}{
		{testsite.HTML(linksTo("/a"), "X-Robots-Tag", "nofollow"), nil, "--ignore-nofollow"},
		{testsite.Redirect("http://b.test/new"), nil, "moved to another domain. To crawl it there, name http://b.test/new"},
		{testsite.Page("http://c.test/", "http://b.test/1", "http://b.test/2"), nil, "most often to b.test"},
		{testsite.Page("/docs/a"), func(c *crawler.Config) { c.Include = patterns }, "--include matched nothing"},
		{testsite.Page("/page"), func(c *crawler.Config) { c.Exclude = patterns }, "--exclude left"},
		{testsite.Page("/a"), func(c *crawler.Config) { c.NoParent = true }, "--no-parent"},
		{testsite.Page(), nil, "No links"},
		{testsite.Page(), func(c *crawler.Config) { c.MaxDepth = 0 }, ""},
		{testsite.Page("/a", "http://b.test/"), nil, ""},
		{testsite.HTML(linksTo("/a", "/b") + "<a rel=nofollow href=/c>x</a>"), nil, ""},
	} {
		onSite(t, testsite.Routes{"/docs/": c.start}, func(t *testing.T, r *rig) {
			if c.set != nil {
				c.set(&r.Config)
			}
			hints := r.crawl(home + "docs/").crawler.Summary().Hints
			if len(hints) > 1 || (hints == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(hints), c.want) {
				t.Errorf("got %q, want %q", hints, c.want)
			}
		})
	}
}

func TestTheUsersCookiesAreNeverCutToASitesLimits(t *testing.T) {
	var file, flood []string
	for i := range 60 {
		file = append(file, fmt.Sprintf("a.test\tFALSE\t/\tFALSE\t0\tmine%d\t%s", i, strings.Repeat("v", 200)))
		flood = append(flood, "Set-Cookie", fmt.Sprintf("theirs%d=1", i))
	}
	onSite(t, testsite.Routes{"/": testsite.HTML(linksTo("/next"), flood...)}, func(t *testing.T, r *rig) {
		var err error
		r.Cookies, _, err = crawler.ReadCookies(strings.NewReader(strings.Join(file, "\n")))
		must(t, err)
		r.crawl(home)
		sent := r.pages().Path("/next")[0].Header.Get("Cookie")
		equal(t, "the user's and the site's", [2]int{strings.Count(sent, "mine"), strings.Count(sent, "theirs")}, [2]int{60, 50})
	})
}
