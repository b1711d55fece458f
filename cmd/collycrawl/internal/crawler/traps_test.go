package crawler_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// article answers with a text of its own and the links, under the robots directives.
func article(w http.ResponseWriter, r *http.Request, directives string, links ...string) {
	body := `<meta name="robots" content="` + directives + `"><p>This is ` + r.URL.RequestURI() + "</p>"
	for _, link := range links {
		body += `<a href="` + link + `">link</a>`
	}
	testsite.HTML(body)(w, r)
}

func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimLeft(text, "/abcdefghijklmnopqrstuvwxyz"))
	return n
}

// wiki has the articles /w?t=a0 and so on in a tree, and three useless URLs for each.
func wiki(articles int) testsite.Routes {
	return testsite.Routes{"*": func(w http.ResponseWriter, r *http.Request) {
		title := r.FormValue("t")
		if r.FormValue("do") != "" || title == "" {
			article(w, r, "noindex", "/w?t=a0", "/w?t="+title+r.FormValue("back"))
			return
		}
		links := []string{"/w?t=" + title + "&do=edit", "/w?t=" + title + "&do=history", "/login?back=" + title}
		for child := 2*number(title) + 1; child <= 2*number(title)+2 && child < articles; child++ {
			links = append(links, fmt.Sprint("/w?t=a", child))
		}
		article(w, r, "", links...)
	}}
}

// indexable counts the pages that were read and have no signal.
func (res *result) indexable() (n int) {
	for _, record := range res.records {
		if record.Outcome == "read" && len(record.Signals) == 0 {
			n++
		}
	}
	return n
}

func atMost(t *testing.T, what string, got, limit int) {
	t.Helper()
	if got > limit {
		t.Errorf("%s: %d, want at most %d", what, got, limit)
	}
}

func TestTheCapIsSpentOnContentAndWithoutOneNothingIsLost(t *testing.T) {
	onSite(t, wiki(100), func(t *testing.T, r *rig) {
		r.MaxPages = 110
		equal(t, "articles within the cap", r.crawl(home+"w?t=a0").indexable(), 100)
		r.MaxPages = 0
		equal(t, "pages without one", r.crawl(home+"w?t=a0").stats.Read, 400)
	})
}

func TestTheExcludeOfAWastedKindLeavesOutThatKindAlone(t *testing.T) {
	onSite(t, wiki(30), func(t *testing.T, r *rig) {
		var c *crawler.Crawler
		r.meanwhile = func(running *crawler.Crawler) { c = running }
		r.crawl(home + "w?t=a0")
		wasted := c.Summary().Wasted
		equal(t, "kinds", len(wasted), 2)
		equal(t, "the worst", wasted[0].Pattern, "/w?do&t")
		for _, kind := range wasted {
			r.Exclude = append(r.Exclude, regexp.MustCompile(kind.Exclude))
		}
		res := r.crawl(home + "w?t=a0")
		equal(t, "read, and articles", [2]int{res.stats.Read, res.indexable()}, [2]int{30, 30})
	})
}

func TestSkipTrapsDropsWithEvidenceAndRemembersAfterARestart(t *testing.T) {
	onSite(t, wiki(100), func(t *testing.T, r *rig) {
		r.SkipTraps, r.StateDir, r.stopAfter = true, t.TempDir(), 5050*time.Millisecond
		first := r.crawl(home + "w?t=a0")
		r.stopAfter = 0
		res := r.crawl(home + "w?t=a0")
		equal(t, "articles", first.indexable()+res.indexable(), 100)
		atMost(t, "requests", len(r.pages()), 118)
		equal(t, "read and dropped", res.stats.Read+res.stats.Dropped["trap"], 400)
		equal(t, "log lines", res.logged(`"level":"info"`, `"pattern":"/w?do&t"`, "noindex among indexable pages"), 1)

		r.crawl(home + "w?t=a0").want(ends{})
		r.SkipTraps = false
		equal(t, "pages after a run without the flag", r.crawl(home+"w?t=a0").stats.Read, 400)
	})
}

func TestSkipTrapsDropsCopiesAndOtherOrders(t *testing.T) {
	site := testsite.Routes{"/": testsite.Page(testsite.Numbered("/d", 40)...), "*": func(w http.ResponseWriter, r *http.Request) {
		rows := []string{"<li>one of " + r.URL.Path + "</li>", "<li>two</li>"}
		if r.FormValue("o") == "down" {
			slices.Reverse(rows)
		}
		testsite.HTML(`<a href="?o=down">sort</a><a href="?print=1">print</a>`+strings.Join(rows, ""))(w, r)
	}}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.SkipTraps = true
		res := r.crawl(home)
		atMost(t, "requests", len(r.pages()), 41+24)
		equal(t, "read and dropped", res.stats.Read+res.stats.Dropped["trap"], 121)
	})
}

func TestSkipTrapsNeverCostsContent(t *testing.T) {
	const size = 60
	chain := func(prefix string, n int) []string { return []string{fmt.Sprint(prefix, min(n+1, size-1))} }
	posts := testsite.Numbered("/post/p", size)
	for name, c := range map[string]struct {
		first []string
		serve http.HandlerFunc
		want  int
	}{
		"pages that differ by a query and name one canonical": {testsite.Numbered("/?p=", size), func(w http.ResponseWriter, r *http.Request) {
			testsite.HTML(`<link rel="canonical" href="/"><p>`+r.URL.RawQuery)(w, r)
		}, size},
		"pages that differ by an image": {testsite.Numbered("/photo?id=", size), func(w http.ResponseWriter, r *http.Request) {
			testsite.HTML(`<p>Photo</p><img src="/`+r.FormValue("id")+`.jpg">`)(w, r)
		}, size},
		"noindex lists that are the only way": {testsite.Numbered("/list?page=", size), func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/list" {
				article(w, r, "noindex", posts[number(r.FormValue("page"))])
			} else {
				article(w, r, "")
			}
		}, size},
		"noindex lists whose first pages are all known": {append(posts[:50:50], "/list?page=0"), func(w http.ResponseWriter, r *http.Request) {
			if n := number(r.FormValue("page")); r.URL.Path == "/list" {
				article(w, r, "noindex", append(chain("/list?page=", n), posts[2*n%size], posts[(2*n+1)%size])...)
			} else {
				article(w, r, "")
			}
		}, size},
		"noindex second pages of known categories": {
			slices.Concat(posts[:50], testsite.Numbered("/cat/c", 30), testsite.Numbered("/more?page=2&of=c", 30)),
			func(w http.ResponseWriter, r *http.Request) {
				if n := number(r.FormValue("of")); r.URL.Path == "/more" {
					article(w, r, "noindex", posts[2*n], posts[2*n+1])
				} else {
					article(w, r, "")
				}
			}, size + 30,
		},
		"drafts that come first": {posts, func(w http.ResponseWriter, r *http.Request) {
			article(w, r, map[bool]string{true: "noindex"}[number(r.URL.Path) < 15])
		}, size - 15},
		"missing pages that come first": {testsite.Numbered("/item?id=", size), func(w http.ResponseWriter, r *http.Request) {
			if number(r.FormValue("id")) < 40 {
				w.WriteHeader(http.StatusNotFound)
			}
			article(w, r, "")
		}, size - 40},
		"one value of a switch that is content": {
			append(testsite.Numbered("/w?do=edit&id=", size), testsite.Numbered("/w?do=show&id=", size)...),
			func(w http.ResponseWriter, r *http.Request) {
				article(w, r, map[string]string{"edit": "noindex"}[r.FormValue("do")])
			}, size,
		},
	} {
		for _, depth := range []int{-1, 100} {
			site := testsite.Routes{"/about": testsite.Page(), "*": c.serve, "/start": testsite.Page(append([]string{"/about"}, c.first...)...)}
			onSite(t, site, func(t *testing.T, r *rig) {
				r.SkipTraps, r.MaxDepth = true, depth
				res := r.crawl(home + "start")
				delete(res.records, home)
				equal(t, fmt.Sprint(name, ", at depth ", depth), res.indexable()-2, c.want)
			})
		}
	}
}

func TestASiteThatIsAllNoindexHasNoTraps(t *testing.T) {
	site := testsite.Routes{"*": func(w http.ResponseWriter, r *http.Request) {
		article(w, r, "noindex", testsite.Numbered("/p?id=", 50)...)
	}}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.SkipTraps = true
		equal(t, "read", r.crawl(home).stats.Read, 51)
	})
}
