package crawler_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func urlset(location string) string { return "<urlset><url><loc>" + location + "</loc></url></urlset>" }

func TestSitemapsAreReadAsSitesPublishThem(t *testing.T) {
	const listed = home + "listed"
	for path, answer := range map[string]http.HandlerFunc{
		"/sitemap.php?page=1": testsite.HTML("\n<?xml version=\"1.0\"?>" + urlset(listed)),
		"/sitemap.xml.gz":     testsite.Reply(200, urlset(listed), "Content-Type", "application/gzip"),
		"/sitemap-gzip.xml":   testsite.Reply(200, gzipped(urlset(listed)), "Content-Type", "text/xml"),
		"/sitemap-cdata.xml":  testsite.Text(urlset("<![CDATA[" + listed + "]]>")),
		"/sitemap-blank.xml":  testsite.Text(urlset("\n\t  " + listed + "\n  ")),
		"/sitemap-index.xml":  testsite.Text("<sitemapindex><sitemap><loc>" + home + "sitemap.txt</loc></sitemap></sitemapindex>"),
		"/sitemap-moved.xml":  testsite.Redirect("/sitemap.txt"),
	} {
		route, _, _ := strings.Cut(path, "?")
		site := testsite.Routes{"/robots.txt": robotsTxt("Sitemap: " + absolute(path)), route: answer, "/sitemap.txt": testsite.Text(listed)}
		onSite(t, site, func(t *testing.T, r *rig) {
			res := r.crawl(home)
			res.want(ends{"/": "read", "/listed": "read"})
			equal(t, path+": warnings", res.logged(`"level":"warn"`), 0)
			wantNoneEarly(t, r.net.Arrivals(), interval)
		})
	}
}

func TestAMissingSitemapIsNoErrorAndGivesNoTotal(t *testing.T) {
	site := testsite.Routes{"/robots.txt": robotsTxt("Sitemap: /sitemap.xml.gz"), "/sitemap.xml.gz": testsite.Reply(404, "<html>gone")}
	onSite(t, site, func(t *testing.T, r *rig) {
		res := r.crawl(home)
		res.want(ends{"/": "read"})
		equal(t, "warnings", res.logged(`"level":"warn"`), 0)
		equal(t, "total known", res.stats.TotalKnown, false)
	})
}

func TestABrokenSitemapKeepsItsEntriesAndWarns(t *testing.T) {
	const start = "<urlset><url><loc>" + home + "kept</loc></url><url><loc>" + home + "cu"
	for name, answer := range map[string]http.HandlerFunc{
		"cut": testsite.Text(start),
		"stalled": func(w http.ResponseWriter, r *http.Request) {
			testsite.Text(start)(w, r)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		},
	} {
		site := testsite.Routes{
			"/robots.txt":    robotsTxt("Sitemap: /sitemap-1.xml", "Sitemap: /sitemap-2.xml"),
			"/sitemap-1.xml": answer, "/sitemap-2.xml": testsite.Sitemap(home + "next"),
		}
		onSite(t, site, func(t *testing.T, r *rig) {
			res := r.crawl(home)
			res.want(ends{"/": "read", "/kept": "read", "/next": "read"})
			equal(t, name+": warnings", res.logged(`"level":"warn"`, "sitemap-1.xml"), 1)
		})
	}
}

func TestAThrottledSitemapIsAskedForAgainAfterTheWait(t *testing.T) {
	site := testsite.Routes{"/sitemap.xml": testsite.InTurn(testsite.Throttle("7"), testsite.Reply(502, ""), testsite.Sitemap(home+"listed"))}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.crawl(home).want(ends{"/": "read", "/listed": "read"})
		wantPaths(t, r.net.Arrivals(), "/robots.txt", "/sitemap.xml", "/", "/sitemap.xml", "/sitemap.xml", "/listed")
		equal(t, "requests inside the wait", r.net.Arrivals().InsideHold(7*time.Second), 0)
	})
}

func TestSitemapsObeyRobotsTxtAndNoSitemaps(t *testing.T) {
	for rule, off := range map[string]bool{"Disallow: /sitemap": false, "Allow: /": true} {
		onSite(t, testsite.Routes{"/robots.txt": robotsTxt(rule), "/sitemap.xml": testsite.Sitemap(home + "x")}, func(t *testing.T, r *rig) {
			r.NoSitemaps = off
			r.crawl(home)
			wantPaths(t, r.net.Arrivals(), "/robots.txt", "/")
		})
	}
}

func TestASitemapOnAnotherHostKeepsThatHostsRulesAndListsOnlyPagesInScope(t *testing.T) {
	site := testsite.Routes{
		"a.test/robots.txt":    robotsTxt("Sitemap: http://cdn.test/sitemap.xml", "Sitemap: http://cdn.test/sitemap-private.xml"),
		"cdn.test/robots.txt":  robotsTxt("Crawl-delay: 20", "Disallow: /sitemap-private"),
		"cdn.test/sitemap.xml": testsite.Sitemap(home+"listed", "http://cdn.test/page"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		res := r.crawl(home)
		res.want(ends{"/": "read", "/listed": "read"})
		wantPaths(t, r.net.Arrivals().Host("cdn.test"), "/robots.txt", "/sitemap.xml")
		wantNoneEarly(t, r.net.Arrivals().Host("cdn.test"), 20*time.Second)
		equal(t, "dropped", res.stats.Dropped["out-of-scope"], 1)
	})
}

func TestSitemapsAreReadUntilTheyListTwiceTheCapInDifferentURLs(t *testing.T) {
	same := testsite.Sitemap(testsite.Numbered(home+"a", 6)...)
	site := testsite.Routes{
		"/robots.txt": robotsTxt(testsite.Numbered("Sitemap: /sitemap", 6)...),
		"/sitemap0":   same, "/sitemap1": same, "/sitemap2": same, "/sitemap3": same,
		"/sitemap4": testsite.Sitemap(testsite.Numbered(home+"b", 14)...),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.MaxPages = 10
		equal(t, "read", r.crawl(home).stats.Read, 10)
		wantPaths(t, r.net.Arrivals().Path("/sitemap5"))
	})
}
