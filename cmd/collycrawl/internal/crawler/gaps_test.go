package crawler_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func (res *result) gaps() (text string) {
	for _, gap := range res.crawler.Summary().Incomplete {
		text += fmt.Sprint(gap.Reason, " ", gap.Count, map[bool]string{true: " asked"}[gap.Asked], ";")
	}
	return text
}

func TestTheDefaultCapSparesNamedURLsAndAChosenOneDoesNot(t *testing.T) {
	site := testsite.Routes{"*": func(w http.ResponseWriter, r *http.Request) { article(w, r, "", testsite.Numbered("/found", 30)...) }}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.MaxPages, r.DefaultCap, r.list = 20, true, testsite.Numbered(home+"n", 50)
		res := r.crawl()
		equal(t, "read: all that were named, and the links that came before the cap", res.stats.Read, 60)
		equal(t, "gaps", res.gaps(), "max-pages 20;")
		wantNoneEarly(t, r.pages(), interval)

		r.DefaultCap = false
		res = r.crawl()
		equal(t, "read", res.stats.Read, 20)
		equal(t, "gaps", res.gaps(), "max-pages 60 asked;")
	})
}

func TestASitemapThatCannotBeReadIsAGapInEveryRun(t *testing.T) {
	named := robotsTxt("Sitemap: /map.xml", "Disallow: /private")
	broken := testsite.Reply(200, "<urlset><url><loc>http://a.test/a</loc></url><url><loc>http://a.te", "Content-Type", "application/xml")
	for name, c := range map[string]struct {
		site testsite.Routes
		want string
	}{
		"there is none":       {testsite.Routes{}, ""},
		"the guess is a page": {testsite.Routes{"/sitemap.xml": testsite.Page()}, ""},
		"robots.txt refuses":  {testsite.Routes{"/robots.txt": robotsTxt("Disallow: /sitemap")}, ""},
		"it is missing":       {testsite.Routes{"/robots.txt": named, "/map.xml": http.NotFound}, "sitemap 1;"},
		"it fails":            {testsite.Routes{"/robots.txt": named, "/map.xml": testsite.Reply(500, "")}, "sitemap 1;"},
		"it is cut":           {testsite.Routes{"/robots.txt": named, "/map.xml": broken}, "sitemap 1;"},
		"a linked one is cut": {testsite.Routes{"/": testsite.Page("/map.xml"), "/map.xml": broken}, "sitemap 1;"},
	} {
		onSite(t, c.site, func(t *testing.T, r *rig) {
			r.StateDir = t.TempDir()
			equal(t, name, r.crawl(home).gaps(), c.want)
			equal(t, name+", in the next run", r.crawl(home).gaps(), c.want)
		})
	}
}

func TestNoParentReadsTheSitemapsPagesInAFolderThatANamedURLMovedTo(t *testing.T) {
	site := testsite.Routes{"/latest/": testsite.Redirect("/v2/"), "/sitemap.xml": testsite.Sitemap(home+"v2/a", home+"v1/a")}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.NoParent = true
		res := r.crawl(home + "latest/")
		res.want(ends{"/latest/": "read", "/v2/a": "read"})
		equal(t, "dropped", res.stats.Dropped["no-parent"], 1)
		equal(t, "requests for the sitemap", len(r.net.Arrivals().Path("/sitemap.xml")), 1)
		r.crawl(home+"blog/", home+"latest/").want(ends{"/blog/": "read", "/latest/": "read", "/v2/a": "read"})
	})
}

func TestAPageWhoseSiteRefusesBothAIUsesIsSkippedWithoutAPurpose(t *testing.T) {
	site := testsite.Routes{
		"/robots.txt": robotsTxt("Content-Signal: /both ai-input=no, ai-train=no", "Content-Signal: /split ai-train=no"),
		"/":           testsite.Page("/both", "/split", "/usage", "/one"),
		"/split":      testsite.HTML("", "Content-Signal", "ai-input=no"),
		"/usage":      testsite.HTML("", "Content-Usage", "ai-use=n, train-ai=n"),
		"/one":        testsite.HTML("", "Content-Signal", "ai-input=yes, ai-train=no"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.crawl(home).want(ends{"/": "read", "/both": "content-signal", "/split": "content-signal", "/usage": "content-usage", "/one": "read"})
		equal(t, "requests for what robots.txt has settled", len(r.pages().Path("/both")), 0)
		r.OptOut.IgnoreAI = true
		equal(t, "read with the default skips lifted", r.crawl(home).stats.Read, 5)
		r.OptOut.IgnoreAI, r.OptOut.Purposes = false, append(r.OptOut.Purposes, "search")
		equal(t, "read for search", r.crawl(home).stats.Read, 5)
	})
}

func TestMaxDepthLosesNoPageToALongerWay(t *testing.T) {
	site := testsite.Routes{"/n0": testsite.Page("/a"), "/a": testsite.Page("/b"), "/n9": testsite.Page("/b"), "/b": testsite.Page("/c")}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.MaxDepth, r.list = 2, testsite.Numbered(home+"n", 10)
		equal(t, "the depth of /c", r.crawl().record("/c").Depth, 2)
	})
}
