package crawler_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits"
)

func TestPassingFailuresAreRetriedTwiceAtThePace(t *testing.T) {
	for name, c := range map[string]struct {
		fault  http.HandlerFunc
		reason string
	}{
		"reset": {testsite.Reset, "error"},
		"reset in the body": {func(w http.ResponseWriter, r *http.Request) {
			testsite.HTML("<html>half", "Content-Length", "100")(w, r)
			_ = http.NewResponseController(w).Flush()
			testsite.Reset(w, r)
		}, "error"},
		"timeout": {testsite.Slow(time.Hour, testsite.Page()), "timeout"},
		"502":     {testsite.Reply(502, ""), "http-status"},
		"504":     {testsite.Reply(504, ""), "http-status"},
	} {
		t.Run(name, func(t *testing.T) {
			site := testsite.Routes{
				"/robots.txt": robotsTxt("Crawl-delay: 3"),
				"/heals":      testsite.InTurn(c.fault, c.fault, testsite.Page()), "/stays": c.fault,
			}
			onSite(t, site, func(t *testing.T, r *rig) {
				res := r.crawl(home+"heals", home+"stays")
				res.want(ends{"/heals": "read", "/stays": c.reason})
				equal(t, "retryable", res.record("/stays").Retryable, true)
				if name == "reset in the body" { // half a page waits in memory, so it goes first; and the whole one begins otherwise
					wantPaths(t, r.pages(), "/heals", "/heals", "/heals", "/heals", "/stays", "/stays", "/stays")
				} else {
					wantPaths(t, r.pages(), "/heals", "/stays", "/heals", "/stays", "/heals", "/stays")
				}
				wantNoneEarly(t, r.net.Arrivals(), 3*time.Second)
			})
		})
	}
}

func TestOtherFailuresAreNotRetriedAndNoneIsWithRetriesZero(t *testing.T) {
	site := testsite.Routes{"/0": http.NotFound, "/1": testsite.Reply(501, ""), "/2": testsite.Reply(502, ""), "/3": testsite.Throttle("1")}
	for retries, pages := range map[int]int{3: 2, 0: 4} {
		onSite(t, site, func(t *testing.T, r *rig) {
			r.Retries = retries
			equal(t, "failed", r.crawl(testsite.Numbered(home, pages)...).stats.Failed, pages)
			equal(t, "requests", len(r.pages()), pages)
		})
	}
}

func TestAThrottledPageWaitsAtTheBackOfAHalvedLine(t *testing.T) {
	onSite(t, testsite.Routes{"a.test/0": testsite.InTurn(testsite.Throttle("7"), testsite.Page())}, func(t *testing.T, r *rig) {
		r.list = testsite.Numbered("http://b.test/", 10)
		res := r.crawl(testsite.Numbered(home, 3)...)
		equal(t, "read", res.stats.Read, 13)
		held := r.pages().Host("a.test")
		wantPaths(t, held, "/0", "/1", "/2", "/0")
		equal(t, "the wait", held.Gaps()[0], 7*time.Second)
		wantNoneEarly(t, held, 2*interval)
		equal(t, "the other host's time", r.pages().Host("b.test").Span(), 9*interval)
	})
}

func TestAPageThatIsAlwaysThrottledFailsWithItsStatus(t *testing.T) {
	onSite(t, testsite.Routes{"/": testsite.Reply(503, "")}, func(t *testing.T, r *rig) {
		res := r.crawl(home)
		res.want(ends{"/": "throttled"})
		if got := res.record("/"); got.Status != 503 || !got.Retryable || !strings.Contains(got.Error, "attempts: 4") {
			t.Errorf("record: %+v", got)
		}
		equal(t, "waits", [3]time.Duration(r.pages().Gaps()), [3]time.Duration{5 * time.Second, 15 * time.Second, 45 * time.Second})
	})
}

func TestTheURLsOfAHostThatOnlyRefusesFailWithoutARequestEach(t *testing.T) {
	for hold, want := range map[time.Duration][2]int{900 * time.Millisecond: {10, 70}, 2 * time.Minute: {1, 1}} {
		for _, parallel := range []int{1, 4} {
			onSite(t, testsite.Routes{"*": testsite.Slow(50*time.Millisecond, testsite.Throttle("120"))}, func(t *testing.T, r *rig) {
				r.Parallel = parallel
				r.with(limits.WithGiveUpAfter(time.Minute), limits.WithMaxRetryAfter(hold))
				res := r.crawl(testsite.Numbered(home, 200)...)
				equal(t, "gave up on", res.stats.FailedBy["gave-up"], 200)
				if n := len(r.pages()); n < want[0] || n > want[1] {
					t.Errorf("holds of %v: %d requests", hold, n)
				}
			})
		}
	}
}

func TestNoPageIsRequestedWhileRobotsTxtCannotBeFetched(t *testing.T) {
	site := testsite.Routes{"/robots.txt": testsite.Reply(500, "")}
	onSite(t, site, func(t *testing.T, r *rig) {
		res := r.crawl(home+"0", home+"1")
		res.want(ends{"/0": "robots-unreachable", "/1": "robots-unreachable"})
		wantPaths(t, r.net.Arrivals(), slices.Repeat([]string{"/robots.txt"}, 8)...)
		equal(t, "time waited", r.net.Arrivals().Span(), time.Minute)
		equal(t, "warnings", res.logged(`"level":"warn"`), 1)
	})
	onSite(t, site, func(_ *testing.T, r *rig) {
		r.FailOpen = true
		r.crawl(home).want(ends{"/": "read"})
	})
}

func TestARootThatIsSkippedIsStillTheOnlyProbe(t *testing.T) {
	site := testsite.Routes{
		"/":       testsite.HTML(`<meta name="robots" content="noindex"><a href="/a">a</a><a href="/broken">b</a>`),
		"/broken": testsite.Reply(500, ""),
	}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.OptOut.RespectNoindex = true
		r.crawl(home).want(ends{"/": "noindex", "/a": "read", "/broken": "http-status"})
		wantPaths(t, r.pages(), "/", "/a", "/broken", "/broken", "/", "/broken")
	})
}

func TestAFileThatHasChangedWhenItsDownloadGoesOnIsReadAnew(t *testing.T) {
	half := func(w http.ResponseWriter, r *http.Request) {
		testsite.Reply(200, "old", "Content-Type", "text/plain", "Content-Length", "100")(w, r)
		_ = http.NewResponseController(w).Flush()
		testsite.Reset(w, r)
	}
	onSite(t, testsite.Routes{"/a": testsite.Redirect("/b"), "/b": testsite.InTurn(half, testsite.Text("new text"))}, func(t *testing.T, r *rig) {
		r.MaxDepth = 0
		res := r.crawl(home + "a")
		res.want(ends{"/a": "read"})
		equal(t, "bytes", *res.record("/a").Bytes, len("new text"))
	})
}
