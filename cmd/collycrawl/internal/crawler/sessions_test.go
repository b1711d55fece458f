package crawler_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestStoriesThatDifferByAnAmbiguousIDAreAllRead(t *testing.T) {
	id := func(n int) string { return fmt.Sprintf("5f3a9c1e7b2d4f6a8c0e%04d", n%20) }
	views := func(n int) (links string) {
		for _, view := range []string{"story", "print", "comments"} {
			links += `<a href="/` + view + `?sid=` + id(n) + `">link</a>`
		}
		return links
	}
	site := testsite.Routes{"/": testsite.HTML(views(0)), "*": func(w http.ResponseWriter, r *http.Request) {
		n := number(r.FormValue("sid")[20:])
		testsite.HTML(fmt.Sprint("<p>", r.URL.Path, n, "</p>", views(n+1)), "Set-Cookie", "last_read="+id(n))(w, r)
	}}
	onSite(t, site, func(t *testing.T, r *rig) { equal(t, "read", r.crawl(home).stats.Read, 61) })
}

func TestAnAmbiguousIDIsASessionsOnceTheSiteShowsIt(t *testing.T) {
	for name, c := range map[string]struct {
		links    []string
		cookie   bool
		requests int
	}{
		"by a cookie":        {[]string{"/a", "/b"}, true, 3},
		"by all links":       {[]string{"/", "/a", "/b"}, false, 3},
		"by repeating pages": {[]string{"/a", "/b"}, false, 9},
	} {
		withID := newIDs()
		site := testsite.Routes{"*": func(w http.ResponseWriter, r *http.Request) {
			id, links := withID("ID"), []string{}
			for _, link := range c.links {
				links = append(links, link+"?sid="+id)
			}
			if c.cookie {
				w.Header().Set("Set-Cookie", "forum_sid="+id)
			}
			testsite.Page(links...)(w, r)
		}}
		onSite(t, site, func(t *testing.T, r *rig) {
			r.StateDir = t.TempDir()
			res := r.crawl(home)
			atMost(t, name+": requests", len(r.pages()), c.requests)
			for _, page := range []string{"/a", "/b"} {
				equal(t, name+": "+page+" was requested", slices.ContainsFunc(r.pages().Paths(), func(path string) bool { return strings.HasPrefix(path, page) }), true)
			}
			equal(t, name+": log lines", res.logged("session id"), 1)
			r.Refresh = true
			equal(t, name+": log lines of the next run", r.crawl(home).logged("session id"), 0)
		})
	}
}

func TestAPagerThatEscapesItsLinksTwiceEnds(t *testing.T) {
	const texts = 20
	for name, link := range map[string]func(query string, n int) string{
		"the old query follows": func(query string, n int) string { return html.EscapeString(fmt.Sprint("p=", n, "&", query)) },
		"the old query leads":   func(query string, n int) string { return html.EscapeString("x=1&"+query) + fmt.Sprint("&p=", n) },
		"it is encoded again": func(query string, n int) string {
			return html.EscapeString(fmt.Sprint("p=", n, "&", strings.ReplaceAll(query, ";", url.QueryEscape(";"))))
		},
	} {
		site := testsite.Routes{"/list": func(w http.ResponseWriter, r *http.Request) {
			var n int
			for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
				_, _ = fmt.Sscanf(pair, "p=%d", &n)
			}
			body := fmt.Sprint("<title>", n, "</title>")
			for _, to := range []int{0, max(n-1, 0), min(n+1, texts-1)} {
				body += `<a href="/list?` + html.EscapeString(link(r.URL.RawQuery, to)) + `">link</a>`
			}
			testsite.HTML(body)(w, r)
		}}
		onSite(t, site, func(t *testing.T, r *rig) {
			r.MaxPages = 100
			titles := map[string]bool{}
			for _, record := range r.crawl(home + "list?p=0").records {
				titles[record.Title] = true
			}
			equal(t, name+": texts", len(titles), texts)
			atMost(t, name+": requests", len(r.pages()), 60)
		})
	}
}

func TestListShowsNoSessionID(t *testing.T) {
	id := newIDs()("ID")
	onSite(t, testsite.Routes{"/": testsite.Reply(302, "", "Location", "/a?sid="+id, "Set-Cookie", "sid="+id)}, func(t *testing.T, r *rig) {
		r.StateDir = t.TempDir()
		written := r.crawl(home).output
		var listed strings.Builder
		must(t, crawler.List(r.StateDir, &listed))
		equal(t, "the record", listed.String(), written)
		equal(t, "it holds the id", strings.Contains(written, id), false)
	})
}
