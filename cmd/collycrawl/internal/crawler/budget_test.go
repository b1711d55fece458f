package crawler_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// untilWhole runs a crawl again and again until no budget ends it, and returns how often it ran and all that was read.
func (r *rig) untilWhole(start string) (runs int, read map[string]bool) {
	r.t.Helper()
	r.inSlices, read = true, map[string]bool{}
	for spent := true; spent && runs < 100; runs++ {
		res := r.crawl(start)
		for address, record := range res.records {
			equal(r.t, address, record.Outcome, "read")
			read[address] = true
		}
		spent = res.crawler.Summary().Budget != ""
	}
	return runs, read
}

func TestACrawlThatABudgetEndsGoesOnAndLosesNothing(t *testing.T) {
	padding := "<!--" + strings.Repeat("x", 5000) + "-->"
	site := testsite.Routes{"/robots.txt": robotsTxt("Sitemap: " + strings.Join(testsite.Numbered("/map", 30), "\nSitemap: ")), "*": func(w http.ResponseWriter, r *http.Request) {
		if n := number(r.URL.Path); strings.HasPrefix(r.URL.Path, "/map") {
			testsite.Reply(200, fmt.Sprint(padding, "<urlset><url><loc>", home, "p", n, "</loc></url></urlset>"), "Content-Type", "application/xml")(w, r)
		} else {
			testsite.HTML(r.URL.Path+padding)(w, r)
		}
	}}
	for name, set := range map[string]func(*rig){
		"time":                 func(r *rig) { r.MaxTime = time.Second },
		"bytes":                func(r *rig) { r.MaxBytes = 40_000 },
		"time, with no-parent": func(r *rig) { r.MaxTime, r.NoParent = 250*time.Millisecond, true },
	} {
		onSite(t, site, func(t *testing.T, r *rig) {
			set(r)
			r.StateDir, r.stopAfter = t.TempDir(), time.Hour
			runs, read := r.untilWhole(home)
			equal(t, name+": read", len(read), 31)
			equal(t, name+": requests for pages and sitemaps", len(r.net.Arrivals())-len(r.net.Arrivals().Path("/robots.txt")), 61)
			equal(t, fmt.Sprint(name, ": it took several runs, and ended after ", runs), runs > 5 && runs < 100, true)
		})
	}
}

func TestARefreshThatABudgetEndsChangesNoFileUntilItsRoundIsFinished(t *testing.T) {
	edition := "first"
	site := testsite.Routes{"*": func(w http.ResponseWriter, r *http.Request) {
		words := strings.Join(testsite.Numbered(edition+r.URL.Path[1:]+"w", 50), " ")
		testsite.HTML(words+`<a href="/`+fmt.Sprint((number(r.URL.Path)+1)%20)+`">next</a>`)(w, r)
	}}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.StateDir, r.OutDir = t.TempDir(), t.TempDir()
		r.crawl(home + "0")
		count := func() (n int) {
			for _, body := range filesIn(t, r.OutDir) {
				n += min(strings.Count(body, "second"), 1)
			}
			return n
		}
		edition, r.Refresh, r.MaxTime, r.stopAfter, r.inSlices = "second", true, time.Second, time.Hour, true
		equal(t, "cut short", r.crawl(home+"0").crawler.Summary().Budget != "", true)
		equal(t, "files changed by then", count(), 0)
		r.untilWhole(home + "0")
		equal(t, "files changed in the end", count(), 20)
	})
}
