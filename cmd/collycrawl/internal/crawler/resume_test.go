package crawler_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestAResumedCrawlRequestsOnlyWhatIsLeft(t *testing.T) {
	site := testsite.Routes{
		"/sitemap.xml": testsite.Sitemap(testsite.Numbered(home, 20)...),
		"/0":           testsite.Redirect("/moved"), "/1": testsite.Page("/linked"), "/19": testsite.Page("/moved"),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.StateDir, r.stopAfter = t.TempDir(), 1050*time.Millisecond
		first := r.crawl(home)
		r.stopAfter = 0
		second := r.crawl(home)
		equal(t, "records of the first run", len(first.records), 8)
		equal(t, "records of the second", len(second.records), 14)
		equal(t, "the total", second.stats.Total, 22)
		equal(t, "the total is known", second.stats.TotalKnown, true)
		equal(t, "pages requested", len(r.pages()), 23)
		wantPaths(t, r.net.Arrivals().Path("/sitemap.xml"), "/sitemap.xml")
		wantNoneEarly(t, r.net.Arrivals(), interval)

		before := len(r.net.Arrivals())
		r.crawl(home).want(ends{})
		equal(t, "requests after the end", len(r.net.Arrivals()), before)
	})
}

func TestAHoldASlowedRateAndACrawlDelaySurviveARestart(t *testing.T) {
	site := testsite.Routes{"a.test/0": testsite.InTurn(testsite.Throttle("100"), testsite.Page()), "b.test/robots.txt": robotsTxt("Crawl-delay: 20")}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.StateDir, r.list = t.TempDir(), testsite.Numbered("http://b.test/", 3)
		for _, r.stopAfter = range []time.Duration{25 * time.Second, 25 * time.Second, 0} {
			r.crawl(testsite.Numbered(home, 10)...)
		}
		equal(t, "requests inside the wait", r.net.Arrivals().Host("a.test").InsideHold(100*time.Second), 0)
		equal(t, "pages", len(r.pages()), 14)
		wantNoneEarly(t, r.pages().Host("a.test"), 2*interval)
		wantNoneEarly(t, r.net.Arrivals().Host("b.test"), 20*time.Second)
	})
}

func TestOnlyPassingFailuresAreTriedAgainOnTheNextRun(t *testing.T) {
	once := func(fault http.HandlerFunc) http.HandlerFunc { return testsite.InTurn(fault, testsite.Page()) }
	down := testsite.Reply(500, "")
	site := testsite.Routes{
		"/0": once(down), "/1": once(testsite.Throttle("1")), "/2": once(testsite.Slow(time.Hour, down)),
		"/3": once(http.NotFound), "/4": once(testsite.HTML("", "X-Robots-Tag", "noai")),
		"a.test/sitemap.xml": testsite.InTurn(down, testsite.Sitemap(home+"listed")),
		"b.test/robots.txt":  testsite.InTurn(down, down, down, http.NotFound),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.StateDir, r.Retries, r.list = t.TempDir(), 0, testsite.Numbered(home, 5)
		equal(t, "failed at first", r.crawl("http://b.test/").stats.Failed, 5)
		res := r.crawl("http://b.test/")
		res.want(ends{"/0": "read", "/1": "read", "/2": "read", "/listed": "read", "http://b.test/": "read"})
		equal(t, "failed in the end", res.stats.Failed, 1)
	})
}

func TestTheCapHoldsAcrossRunsAndCanBeRaised(t *testing.T) {
	onSite(t, testsite.Routes{"/": testsite.Page(testsite.Numbered("/", 9)...)}, func(t *testing.T, r *rig) {
		r.StateDir = t.TempDir()
		for _, r.MaxPages = range []int{3, 3, 7} {
			r.crawl(home)
			equal(t, "pages", len(r.pages()), r.MaxPages)
		}
	})
}

func TestURLsThatAFilterSkippedAreLookedAtAgainOnTheNextRun(t *testing.T) {
	site := testsite.Routes{"/1": testsite.Reply(200, "%PDF", "Content-Type", "application/pdf")}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.StateDir, r.Exclude, r.list = t.TempDir(), []*regexp.Regexp{regexp.MustCompile("0")}, testsite.Numbered(home, 2)
		r.crawl().want(ends{"/0": "excluded", "/1": "content-type"})
		r.Exclude = nil
		r.crawl().want(ends{"/0": "read"})
	})
}

// The released binary wrote this file. It was killed during a hold, with a redirect, a
// refusal, a 404, a PDF and some sitemap entries behind it.
func TestAStateOfTheFirstReleaseGoesOn(t *testing.T) {
	const origin = "http://127.0.0.1:18471"
	packed, err := os.ReadFile("testdata/state-v1.db.gz")
	must(t, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	file, err := io.ReadAll(unpacked)
	must(t, err)
	site := testsite.Routes{"/later": testsite.Page("/", "/new", "/gone", "/fresh"), "/later2": testsite.Redirect("/new")}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.StateDir = t.TempDir()
		must(t, os.WriteFile(filepath.Join(r.StateDir, "state.db"), file, 0o600))
		began := time.Now()
		res := r.crawl() // the state knows its scope
		want := ends{origin + "/later2": "duplicate"}
		for _, path := range []string{"/busy", "/later", "/fresh", "/listed4", "/listed5", "/listed6", "/listed7"} {
			want[origin+path] = "read"
		}
		res.want(want)
		equal(t, "read, failed, skipped", [3]int{res.stats.Read, res.stats.Failed, res.stats.Skipped}, [3]int{13, 1, 3})
		equal(t, "the total is known", res.stats.TotalKnown, true)
		// The test's clock is before the file's, so the hold is cut to its whole length.
		equal(t, "the hold", r.net.Arrivals()[0].At.Sub(began), 200*time.Second)
		wantNoneEarly(t, r.net.Arrivals(), 2*interval)
	})
}
