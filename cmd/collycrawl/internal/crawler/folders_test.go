package crawler_test

import (
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestNoParentKeepsACrawlInItsFolder(t *testing.T) {
	links := testsite.Page("/docs/a", "/docs/sub/b", "/", "/docs2/c", "/docs/%2e%2e/d", "http://www.a.test/docs/e", "/v2/f")
	inside := func(more ends) ends {
		more["/docs/a"], more["/docs/sub/b"], more["http://www.a.test/docs/e"] = "read", "read", "read"
		return more
	}
	site := testsite.Routes{
		"/docs/": links, "/docs/index.html": links, "/docs": testsite.Redirect("/docs/"),
		"/docs/login": testsite.Redirect("/login"), "/login": links,
		"/latest/": testsite.Redirect("/v2/"), "/v2/": links,
		"/old/": testsite.Page("away"), "/old/away": testsite.Redirect("/elsewhere"),
	}
	for start, want := range map[string]ends{
		"/docs/":           inside(ends{}),
		"/docs/index.html": inside(ends{}),
		"/docs":            inside(ends{}),
		"/docs/login":      inside(ends{}),
		"/latest/":         {"/v2/f": "read"},
		"/old/":            {"/old/away": "no-parent"},
	} {
		want[start] = "read"
		onSite(t, site, func(_ *testing.T, r *rig) {
			r.NoParent = true
			r.crawl(absolute(start)).want(want)
		})
	}
}

func TestNoParentFiltersSitemapsAndOutlivesARestart(t *testing.T) {
	site := testsite.Routes{
		"/sitemap.xml": testsite.Sitemap("/v2/listed", "/latest/listed", "/other"),
		"/latest/":     testsite.Redirect("/v2/"), "/v2/": testsite.Page("a"), "/v2/a": testsite.Page("b", "/c"),
	}
	onSite(t, site, func(_ *testing.T, r *rig) {
		r.NoParent, r.StateDir, r.MaxPages = true, t.TempDir(), 1
		r.crawl(home + "latest/").want(ends{"/latest/": "read"})
		r.MaxPages = 0
		r.crawl(home + "latest/").want(ends{"/latest/listed": "read", "/v2/listed": "read", "/v2/a": "read", "/v2/b": "read"})
	})
}
