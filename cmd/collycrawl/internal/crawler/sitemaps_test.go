package crawler_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestTheTargetOfAStartPageJoinsTheCrawlWithItsSitemaps(t *testing.T) {
	for _, target := range []string{"www.a.test", "en.a.test"} {
		site := testsite.Routes{
			"a.test/":              testsite.Redirect("http://sso.a.test/"),
			"sso.a.test/":          testsite.Redirect("http://" + target + "/"),
			target + "/":           testsite.Page("/linked", "http://sso.a.test/login"),
			target + "/robots.txt": robotsTxt("Sitemap: /sitemap-all.xml"),
			"/sitemap-all.xml":     testsite.Sitemap("http://" + target + "/listed"),
			"/linked":              testsite.Page("/last"),
		}
		onSite(t, site, func(t *testing.T, r *rig) {
			r.Header, r.StateDir, r.MaxPages = http.Header{"X-Key": {"secret"}}, t.TempDir(), 1
			r.crawl(home).want(ends{"/": "read"})
			r.MaxPages = 0 // the next run must know the host too
			at := "http://" + target
			r.crawl(home).want(ends{at + "/linked": "read", at + "/listed": "read", at + "/last": "read"})
			for _, arrival := range r.net.Arrivals().Host(target) {
				equal(t, "the header for "+arrival.Path, arrival.Header.Get("X-Key"), "")
			}
		})
	}
}

func TestASitemapThatAStartPageAndItsTargetShareIsReadOnce(t *testing.T) {
	twin := func(w http.ResponseWriter, r *http.Request) { testsite.Redirect("http://www.a.test"+r.URL.Path)(w, r) }
	site := testsite.Routes{
		"a.test/": twin, "a.test/robots.txt": twin, "/robots.txt": robotsTxt("Sitemap: http://www.a.test/sitemap.xml"),
		"/sitemap.xml": testsite.Sitemap("http://www.a.test/listed"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.crawl(home).want(ends{"/": "read", "http://www.a.test/listed": "read"})
		wantPaths(t, r.net.Arrivals().Path("/sitemap.xml"), "/sitemap.xml")
	})
}

func TestASitemapOrFeedThatComesAsAPageIsCrawled(t *testing.T) {
	const entry = home + "entry"
	as := func(media, body string) http.HandlerFunc { return testsite.Reply(200, body, "Content-Type", media) }
	for path, answer := range map[string]http.HandlerFunc{
		"/map":           as("application/xml", urlset(entry)),
		"/map.php":       as("text/html", `<?xml version="1.0"?>`+urlset(entry)),
		"/map.xml.gz":    as("application/gzip", gzipped(urlset(entry))),
		"/a-sitemap.txt": as("text/plain", entry+"\n"),
		"/rss":           as("application/rss+xml", "<rss><channel><item><link>"+entry+"</link></item></channel></rss>"),
		"/atom":          as("text/xml", `<feed><entry><link href="entry"/></entry></feed>`),
		"/index":         as("application/xml", "<sitemapindex><sitemap><loc>/part</loc></sitemap></sitemapindex>"),
		"/big-sitemap":   as("application/xml", urlset(entry)+strings.Repeat("<!-- -->", 1000)),
	} {
		site := testsite.Routes{"/": testsite.Page(path), path: answer, "/part": testsite.Sitemap(entry)}
		for _, start := range []string{home, absolute(path)} {
			onSite(t, site, func(t *testing.T, r *rig) {
				r.MaxPageSize = 4000
				equal(t, path+" from "+start, r.crawl(start).record(entry).Outcome, "read")
			})
		}
	}
}

func TestOtherFilesThatHoldURLsAreNoSitemaps(t *testing.T) {
	site := testsite.Routes{
		"/":          testsite.Page("/notes.txt", "/data.xml"),
		"/notes.txt": testsite.Text(home + "never\n"),
		"/data.xml":  testsite.Reply(200, "<data><loc>"+home+"never</loc></data>", "Content-Type", "application/xml"),
	}
	onSite(t, site, func(_ *testing.T, r *rig) {
		r.crawl(home).want(ends{"/": "read", "/notes.txt": "read", "/data.xml": "content-type"})
	})
}

func TestTheFilesOfANamedIndexSurviveARestart(t *testing.T) {
	site := testsite.Routes{
		"/index":        testsite.Text("<sitemapindex><sitemap><loc>/sitemap-part</loc></sitemap></sitemapindex>"),
		"/sitemap-part": testsite.Slow(2*time.Second, testsite.Sitemap(home+"entry")),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.StateDir, r.stopAfter = t.TempDir(), time.Second
		r.crawl(home + "index").want(ends{"/index": "read"})
		r.stopAfter = 0
		r.crawl(home + "index").want(ends{"/entry": "read"})
	})
}
