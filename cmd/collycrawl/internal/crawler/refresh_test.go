package crawler_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// changes maps a path to what its record says has changed.
type changes map[string]string

// wantChanges checks that all other records say "unchanged".
func (res *result) wantChanges(records int, want changes) {
	res.t.Helper()
	got := changes{}
	for address, record := range res.records {
		if record.Change != "unchanged" {
			got["/"+strings.TrimPrefix(address, home)] = string(record.Change)
		}
	}
	if !maps.Equal(got, want) || len(res.records) != records {
		res.t.Errorf("the records are\n%swant %d, with %v", res.output, records, want)
	}
}

// refresh runs a refresh, and returns the requests for pages that it made.
func (r *rig) refresh() (*result, testsite.Arrivals) {
	r.t.Helper()
	before := len(r.pages())
	r.Refresh = true
	return r.crawl(home), r.pages()[before:]
}

func (r *rig) crawlToKeep() *result {
	r.StateDir, r.OutDir = r.t.TempDir(), r.t.TempDir()
	return r.crawl(home)
}

func (r *rig) saved(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.OutDir, name))
	return string(content)
}

func linksTo(paths ...string) string {
	return `<a href="` + strings.Join(paths, `">x</a><a href="`) + `">x</a>`
}

func TestARefreshDownloadsOnlyWhatChanged(t *testing.T) {
	const same = `<title>Same</title><link rel="canonical" href="/same"><a href="/deep">x</a>`
	site := testsite.Routes{
		"/": testsite.Tagged(linksTo("/same", "/edit", "/plain", "/delete", "/down", "/broken", "/old")), "*": http.NotFound,
		"/same": testsite.Tagged(same), "/deep": testsite.Tagged("deep"), "/edit": testsite.Tagged("one"), "/plain": testsite.HTML("no validators"),
		"/delete": testsite.Tagged("delete"), "/down": testsite.Tagged("down"), "/old": testsite.Redirect("/moved"), "/moved": testsite.Tagged("moved"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		first := r.crawlToKeep()
		equal(t, "a second run says so", r.crawl(home).logged("nothing was fetched", "--refresh"), 1)

		site["/edit"], site["/added"], site["/listed"] = testsite.Tagged(linksTo("/added")), testsite.Tagged("added"), testsite.Tagged("listed")
		site["/sitemap.xml"], site["/delete"], site["/down"] = testsite.Sitemap(home+"listed"), testsite.Reply(410, ""), testsite.Reply(500, "")
		res, requests := r.refresh()
		res.wantChanges(11, changes{"/edit": "changed", "/added": "new", "/listed": "new", "/delete": "gone", "/down": ""})
		probes := requests.Where(func(a testsite.Arrival) bool { return a.Header.Get("Cache-Control") == "no-cache" })
		equal(t, "the condition of the probe that the 500 caused", probes[0].Header.Get("If-None-Match"), "")
		equal(t, "pages downloaded", len(requests.Status(200))-len(probes), 4)
		equal(t, "the edited file", r.saved(res.record("/edit").File), linksTo("/added"))
		equal(t, "the file of the page that is gone", r.saved(first.record("/delete").File), "delete")
		was, is := first.record("/same"), res.record("/same")
		equal(t, "an unchanged record", fmt.Sprint(is.Status, *is.Bytes, is.Title, is.File, is.SHA256, is.Canonical),
			fmt.Sprint(304, len(same), "Same", was.File, was.SHA256, home+"same"))
		equal(t, "counted as unchanged", res.stats.Changes["unchanged"], 6)
		equal(t, "bytes saved", int(res.stats.BytesSaved), *first.record("/").Bytes+len(same+"deep"+"moved"))

		site["/down"] = testsite.Tagged("down")
		res, requests = r.refresh()
		res.wantChanges(11, changes{})
		wantPaths(t, requests.Status(200), "/plain")
	})
}

func TestTodaysRulesApplyToUnchangedPagesAndPruneRemovesOnlyOurFiles(t *testing.T) {
	const noindex = `<meta name="robots" content="noindex">`
	site := testsite.Routes{
		"/": testsite.Tagged(linksTo("/refused", "/noai", "/meta", "/quiet", "/gone", "/edited", "/lifted")),
		"*": testsite.Tagged("page"), "/meta": testsite.Tagged(noindex), "/quiet": testsite.Tagged("page", "X-Robots-Tag", "noindex"),
		"/lifted": testsite.Tagged(`<meta name="tdm-reservation" content="0">`, "tdm-reservation", "1"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		first := r.crawlToKeep()
		must(t, os.WriteFile(filepath.Join(r.OutDir, first.record("/edited").File), []byte("my notes"), 0o600))
		site["/robots.txt"], site["/noai"] = robotsTxt("Disallow: /refused"), testsite.Tagged("page", "X-Robots-Tag", "noai")
		site["/quiet"], site["/gone"], site["/edited"] = testsite.Tagged("page"), http.NotFound, http.NotFound // a 304 lifts nothing
		r.OptOut = optout.Policy{RespectNoindex: true}

		res, requests := r.refresh()
		res.want(ends{
			"/": "read", "/lifted": "read", "/refused": "robots", "/noai": "noai", "/meta": "noindex", "/quiet": "noindex",
			"/gone": "http-status", "/edited": "http-status",
		})
		res.wantChanges(8, changes{"/refused": "changed", "/noai": "changed", "/meta": "changed", "/quiet": "changed", "/gone": "gone", "/edited": "gone"})
		wantPaths(t, requests.Status(200))

		r.Prune, site["/quiet"] = true, testsite.Tagged("page", "X-Robots-Tag", "noindex")
		res, _ = r.refresh()
		for _, path := range []string{"/refused", "/noai", "/meta", "/quiet", "/gone"} {
			equal(t, path+": pruned, and its content", res.record(path).Pruned+r.saved(first.record(path).File), first.record(path).File)
		}
		equal(t, "a file that the user changed", r.saved(first.record("/edited").File), "my notes")
	})
}

func TestTrustedFreshnessSendsNoRequestUntilTheMaxAge(t *testing.T) {
	sitemap := func(day string) http.HandlerFunc {
		return testsite.Text("<urlset><url><loc>/dated</loc><lastmod>2001-01-01</lastmod></url>" +
			"<url><lastmod>" + day + "</lastmod><loc>/redated</loc></url><url><loc>/</loc></url></urlset>")
	}
	site := testsite.Routes{
		"/": testsite.Tagged(linksTo("/stale", "/always"), "Cache-Control", "max-age=86400"), "/sitemap.xml": sitemap("2001-01-01"),
		"/stale":  testsite.Tagged("", "Cache-Control", "max-age=86400", "Age", "86000"),
		"/always": testsite.Tagged("", "Cache-Control", "no-cache, max-age=86400"),
		"/dated":  testsite.Tagged("page"), "/redated": testsite.Tagged("", "Cache-Control", "max-age=86400"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.crawlToKeep()
		time.Sleep(time.Hour)
		r.TrustFreshness, site["/sitemap.xml"] = true, sitemap("2000-01-01")
		res, requests := r.refresh()
		res.wantChanges(5, changes{})
		equal(t, "requests", len(requests), 3)
		wantPaths(t, append(requests.Path("/"), requests.Path("/dated")...))

		site["/robots.txt"] = robotsTxt("Disallow: /dated")
		res, _ = r.refresh()
		equal(t, "a trusted page that robots.txt refuses", res.record("/dated").Reason, "robots")

		r.RefreshMaxAge = time.Hour
		res, requests = r.refresh()
		res.wantChanges(5, changes{})
		equal(t, "pages downloaded past the age", len(requests.Status(200)), 4)
	})
}

func TestAnInterruptedRefreshGoesOnAndStaysWithinTheCap(t *testing.T) {
	site := testsite.Routes{"/": testsite.Tagged(linksTo(testsite.Numbered("/", 40)...)), "*": testsite.Tagged("page")}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.MaxPages = 20
		r.crawlToKeep()
		r.stopAfter, r.inSlices = 1050*time.Millisecond, true // between two requests
		first, _ := r.refresh()
		r.stopAfter = 0
		second, _ := r.refresh()
		equal(t, "it was cut short", first.stats.Read > 0 && first.stats.Read < 20, true)
		equal(t, "the records of each run", [2]int{len(first.records), len(second.records)}, [2]int{0, 20})
		equal(t, "unchanged over both runs", second.stats.Changes["unchanged"], 20)
		equal(t, "answers of 200 and of 304", [2]int{len(r.pages().Status(200)), len(r.pages().Status(304))}, [2]int{20, 20})
	})
}

func TestValidatorsStayWithTheirPageAndAMissingFileIsFetchedAgain(t *testing.T) {
	site := testsite.Routes{"/": testsite.Tagged(linksTo("/alias", "/target", "/lost")), "/alias": testsite.Redirect("/target"), "*": testsite.Tagged("page")}
	onSite(t, site, func(t *testing.T, r *rig) {
		first := r.crawlToKeep()
		must(t, os.Remove(filepath.Join(r.OutDir, first.record("/lost").File)))
		res, requests := r.refresh()
		res.wantChanges(4, changes{})
		wantPaths(t, requests.Status(200), "/lost")
		equal(t, "the file", r.saved(res.record("/lost").File), "page")

		site["/alias"] = testsite.Redirect("/other")
		_, requests = r.refresh()
		equal(t, "the condition for the new target", requests.Path("/other")[0].Header.Get("If-None-Match"), "")
		equal(t, "requests for the old one", len(requests.Path("/target").Status(304)), 1)
	})
}

func TestAStateOfTheFirstReleaseRefreshesInFullOnce(t *testing.T) {
	packed, err := os.Open("testdata/state-v1.db.gz")
	must(t, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	must(t, err)
	file, err := io.ReadAll(unpacked)
	must(t, err)
	onSite(t, testsite.Routes{"*": testsite.Tagged("page")}, func(t *testing.T, r *rig) {
		r.StateDir, r.Refresh = t.TempDir(), true
		must(t, os.WriteFile(filepath.Join(r.StateDir, "state.db"), file, 0o600))
		read := r.crawl().stats.Read
		equal(t, "pages downloaded", len(r.pages().Status(200)), read)
		equal(t, "unchanged the second time", r.crawl().stats.Changes["unchanged"], read)
		equal(t, "answers of 304", len(r.pages().Status(304)), read)
		equal(t, "there are pages", read > 12, true)
	})
}
