package crawler_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// newIDs returns a function that puts a new session id in place of ID.
func newIDs() func(string) string {
	var issued atomic.Int64
	return func(text string) string {
		return strings.ReplaceAll(text, "ID", fmt.Sprintf("abcdef%026d", issued.Add(1)))
	}
}

func TestSessionAndTrackingIDsMakeNoNewPage(t *testing.T) {
	for _, form := range []string{"/%s;jsessionid=ID", "/(S(ID))/%s", "/%s?utm_source=ID&fbclid=ID", "/%s?visit=ID"} {
		withID := newIDs()
		site := testsite.Routes{"/sitemap.xml": testsite.Sitemap(absolute(withID(fmt.Sprintf(form, "b")))), "*": func(w http.ResponseWriter, r *http.Request) {
			testsite.Page(withID(fmt.Sprintf(form, "")), withID(fmt.Sprintf(form, "a")), withID(fmt.Sprintf(form, "b")))(w, r)
		}}
		onSite(t, site, func(t *testing.T, r *rig) {
			r.Params.Strip = []string{"visit"}
			r.crawl(home).want(ends{"/": "read", "/a": "read", "/b": "read"})
			wantPaths(t, r.pages(), "/", "/a", "/b")
		})
	}
}

func TestAnIDThatNamesContentMakesAPage(t *testing.T) {
	withID := newIDs()
	links := []string{"/p?sid=7", "/p?sid=8", withID("/p?id=ID"), withID("/p?id=ID"), withID("/p?session=ID"), withID("/p?session=ID")}
	onSite(t, testsite.Routes{"/": testsite.Page(links...)}, func(t *testing.T, r *rig) {
		equal(t, "read", r.crawl(home).stats.Read, 7)
	})
}

func TestANamedURLAndARedirectKeepTheirIDsAndAreReadOnce(t *testing.T) {
	withID := newIDs()
	site := testsite.Routes{"/named": testsite.Page("/named", "/needs"), "/needs": func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("sid") {
			testsite.Page(withID("/needs?sid=ID"))(w, r)
		} else {
			id := withID("ID")
			testsite.Reply(302, "", "Location", "/needs?sid="+id, "Set-Cookie", "forum_sid="+id)(w, r)
		}
	}}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.crawl(home+"named?utm_source=a", home+"named?utm_source=b").
			want(ends{"/named?utm_source=a": "read", "/named?utm_source=b": "duplicate", "/needs": "read"})
		equal(t, "requests", len(r.pages()), 3)
	})
}

func TestAPathThatRepeatsItselfIsLeftWithAWarning(t *testing.T) {
	onSite(t, testsite.Routes{"*": testsite.Page("a/b/")}, func(t *testing.T, r *rig) {
		res := r.crawl(home)
		res.want(ends{"/": "read", "/a/b/": "read", "/a/b/a/b/": "read"})
		equal(t, "dropped", res.stats.Dropped["trap"], 1)
		equal(t, "warnings", res.logged(`"level":"warn"`, "repeats itself"), 1)
	})
}

func TestNofollowLinksAreCountedAndAFlagFollowsThem(t *testing.T) {
	site := testsite.Routes{
		"/":     testsite.HTML(`<a rel="nofollow" href="/p?cart=1">x</a><a href="/meta">x</a>`),
		"/meta": testsite.HTML(`<meta name="robots" content="nofollow"><a href="/behind">x</a>`),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		res := r.crawl(home)
		res.want(ends{"/": "read", "/meta": "read"})
		equal(t, "dropped", res.stats.Dropped["nofollow"], 2)
		r.IgnoreNofollow = true
		r.crawl(home).want(ends{"/": "read", "/meta": "read", "/p?cart=1": "read", "/behind": "read"})
	})
}

func TestANoindexHubIsSkippedAndLeadsOnUnlessItOptsOutOfMore(t *testing.T) {
	hub := func(to, meta string, header ...string) http.HandlerFunc {
		return testsite.HTML(`<meta name="robots" content="`+meta+`"><a href="`+to+`">x</a>`, header...)
	}
	site := testsite.Routes{
		"/0": hub("/a", "noindex,follow"),
		"/1": hub("/b", "", "X-Robots-Tag", "noindex"),
		"/2": hub("/never", "noindex,nofollow"),
		"/3": hub("/never", "noindex,noai"),
		"/4": hub("/never", "noai", "X-Robots-Tag", "noindex"),
		"/5": hub("/never", "nofollow", "X-Robots-Tag", "noindex"),
		"/6": hub("/never", "noindex", "tdm-reservation", "1"),
		"/7": testsite.Reply(200, urlset(home+"c"), "Content-Type", "application/xml", "X-Robots-Tag", "noindex, follow"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.OptOut.Purposes, r.OutDir = []optout.Purpose{optout.Search}, t.TempDir()
		res := r.crawl(testsite.Numbered(home, 8)...)
		res.want(ends{
			"/0": "noindex", "/1": "noindex", "/2": "noindex", "/3": "noai", "/4": "noindex", "/5": "noindex", "/6": "noindex", "/7": "noindex",
			"/a": "read", "/b": "read", "/c": "read",
		})
		equal(t, "the hub's file", res.record("/0").File, "")
	})
}

func TestARefreshHeaderIsFollowedLikeALink(t *testing.T) {
	site := testsite.Routes{
		"/":   testsite.HTML("", "Refresh", "0; url=/p1"),
		"/p1": testsite.Reply(200, "", "Content-Type", "text/plain", "Refresh", "5;URL='p2'"),
		"/p2": testsite.HTML("", "Refresh", "0; url=http://b.test/"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		res := r.crawl(home)
		res.want(ends{"/": "read", "/p1": "read", "/p2": "read"})
		equal(t, "out of scope", res.stats.Dropped["out-of-scope"], 1)
	})
}
