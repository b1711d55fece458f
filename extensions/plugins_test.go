package extensions_test

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/gocolly/colly/v2"
	"go.uber.org/goleak"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestEachPluginAloneDoesOnlyItsPart(t *testing.T) {
	for name, c := range map[string]struct {
		plug   plugin
		read   []string
		robots int
		gap    time.Duration
	}{
		"Robots":    {extensions.Robots, []string{"/a", "/meta"}, 1, 0},
		"RateLimit": {extensions.RateLimit, []string{"/a", "/meta", "/private"}, 0, interval},
		"NoAI":      {extensions.NoAI, []string{"/a", "/private"}, 0, 0},
		"Progress":  {extensions.Progress, []string{"/a", "/meta", "/private"}, 0, 0},
		"Sitemaps":  {extensions.Sitemaps, []string{"/a", "/meta", "/private", "/listed"}, 1, 0},
	} {
		pages := guarded()
		pages["/sitemap.xml"] = testsite.Sitemap(site + "/listed")
		simulateAs(t, name, pages, func(r *rig) {
			var out lines
			r.use(c.plug, extensions.WithProgress(&out))
			r.visit("/a", "/meta", "/private")
			r.wantRead(c.read...)
			equal(r.T, "robots.txt fetches", len(r.Arrivals().Path("/robots.txt")), c.robots)
			wantPace(r.T, r.pages(), len(r.pages()), c.gap)
			written := out.progress(r.T)
			equal(r.T, "read in the last line", written[len(written)-1].Read, len(c.read))
		})
	}
}

func TestRobotsAloneKeepsACrawlDelay(t *testing.T) {
	simulate(t, routes{"/robots.txt": robotsTxt("Crawl-delay: 20")}, func(r *rig) {
		r.c.Async = true
		r.use(extensions.Robots)
		r.visit("/a", "/b", "/c")
		wantPace(r.T, r.Arrivals(), 4, 20*time.Second)
	})
}

func TestPluginsAndOptionsOfLaterCallsAddUp(t *testing.T) {
	pages := guarded()
	pages["/noindex"] = testsite.HTML("", "X-Robots-Tag", "noindex")
	simulate(t, pages, func(r *rig) {
		var skips list[string]
		hook := extensions.OnSkip(func(skip *extensions.SkipError) { skips.add(skip.Reason) })
		r.use(extensions.RateLimit, extensions.WithRate(2), hook)
		r.use(extensions.NoAI, extensions.WithRespectNoindex())
		r.use(extensions.Robots, hook)
		r.visit("/a", "/noindex", "/private")
		wantPace(r.T, r.Arrivals(), 3, 500*time.Millisecond)
		equal(r.T, "skips", skips.all(), []string{"noindex", "noindex", "robots", "robots"})
	})
}

func TestABadOptionIsNamedAndChangesNothing(t *testing.T) {
	for says, bad := range map[string]extensions.Option{
		`"My Bot"`:        extensions.WithRobotsAgent("My Bot"),
		`"mining"`:        extensions.WithPurpose("mining"),
		"page size":       extensions.WithMaxPageSize(0),
		`"site.test:80"`:  extensions.WithPublicAddressesOnly("site.test:80"),
		"*http.Transport": extensions.WithPublicAddressesOnly(), // on the transport below
		"nil":             nil,
	} {
		for _, calledBefore := range []bool{false, true} {
			simulateAs(t, says, routes{}, func(r *rig) {
				r.c.WithTransport(roundTripper(r.Transport().RoundTrip))
				if calledBefore {
					r.polite()
				}
				_, err := extensions.Polite(r.c, extensions.WithRate(1), extensions.WithResolver(dns{}), bad)
				wantError(r.T, err, says)
				r.polite()
				r.visit("/a", "/b")
				wantPace(r.T, r.pages(), 2, interval)
			})
		}
	}
}

func TestACollectorThatIsNotSetUpIsAnError(t *testing.T) {
	for _, plug := range []plugin{extensions.Polite, extensions.Sitemaps} {
		_, err := plug(nil)
		wantError(t, err, "nil")
		_, err = plug(&colly.Collector{})
		wantError(t, err, "colly.NewCollector")
	}
}

func TestACollectorOfAnotherCrawlStaysWithIt(t *testing.T) {
	simulate(t, guarded(), func(r *rig) {
		r.polite()
		foreign := r.collector()
		owner, err := extensions.Polite(foreign)
		must(r.T, err)
		if err := r.crawl.Attach(foreign); !errors.Is(err, extensions.ErrOtherCrawl) {
			r.Errorf("Attach gave %v", err)
		}
		_, err = r.crawl.Client(foreign)
		wantError(r.T, err, "not attached")

		visit(r.crawl.Clone(foreign), "/a", "/private")
		r.wantRequested("/a")
		r.wantCounts(counts{})
		equal(r.T, "read by the owner", owner.Stats().Read, 1)
		equal(r.T, "warnings", len(r.warnings("other-crawl")), 1)
	})
}

func TestClonesAreCollected(t *testing.T) {
	simulate(t, guarded(), func(r *rig) {
		r.c.AllowURLRevisit = true
		r.polite()
		var clones []weak.Pointer[colly.Collector]
		for _, path := range []string{"/a", "/private", "/meta"} {
			clone := r.crawl.Clone(r.c)
			_, err := extensions.Sitemaps(clone)
			must(r.T, err)
			visit(clone, path)
			clones = append(clones, weak.Make(clone))
		}
		synctest.Wait() // for the goroutines that end the last request
		runtime.GC()
		for i, clone := range clones {
			equal(r.T, fmt.Sprint("clone ", i, " is gone"), clone.Value() == nil, true)
		}
		r.wantCounts(counts{read: 1, skipped: 2})
	})
}

func TestNoGoroutineIsLeftWithoutClose(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	pages := guarded()
	pages["/busy"] = testsite.Throttle("0")
	server, _ := serve(t, pages)
	defer server.Close()
	c := colly.NewCollector(colly.Async())
	c.WithTransport(&http.Transport{})
	crawl, err := extensions.Polite(c, extensions.WithRate(50), extensions.WithRetries(1), extensions.WithProgress(&lines{}))
	must(t, err)
	visit(c, server.URL+"/a", server.URL+"/private", server.URL+"/header", server.URL+"/busy")
	equal(t, "read", crawl.Stats().Read, 1)
}

func TestPackagesLinkOnlyWhatTheyNeed(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		testsite.Missing(t, "the go command")
	}
	heavy := []string{"redis", "prometheus", "bbolt", "cobra", "x/term", "mpb", "chromedp"}
	noColly := append([]string{"gocolly"}, heavy...)
	for pkg, banned := range map[string][]string{
		".": heavy, "../limits": noColly, "../progress": noColly, "./robots": noColly, "./optout": noColly, "./sitemap": noColly,
	} {
		deps, err := exec.Command("go", "list", "-deps", pkg).Output()
		must(t, err)
		for _, name := range banned {
			if strings.Contains(string(deps), name) {
				t.Errorf("%s links %s", pkg, name)
			}
		}
	}
}

// Clones are only paced because they share the client that was hooked. Colly may change that.
func TestCollysCloneSharesItsClient(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		clone, carried := r.c.Clone(), 0
		r.c.WithTransport(roundTripper(func(req *http.Request) (*http.Response, error) {
			carried++
			return r.Transport().RoundTrip(req)
		}))
		visit(clone, "/a")
		equal(r.T, "requests of the clone through its parent's new transport", carried, 1)
	})
}
