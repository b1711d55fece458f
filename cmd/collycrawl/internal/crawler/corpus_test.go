package crawler_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestPruneRemovesTheFileOfAPageThatIsNoMoreAndTheSummaryCountsThemWithoutIt(t *testing.T) {
	site := handbook()
	onSite(t, site, func(t *testing.T, r *rig) {
		r.Format = format(t, "markdown", "")
		r.crawlToKeep()
		before := files(t, r.OutDir)
		site["/new"], r.Exclude = site[articles[0]], []*regexp.Regexp{regexp.MustCompile("docs/19")}
		for i, handler := range []http.HandlerFunc{
			testsite.Redirect("/new"), testsite.Redirect("/nowhere"), testsite.Redirect("http://b.test/"),
			testsite.HTML(""), testsite.Reply(451, ""), testsite.HTML("text", "X-Robots-Tag", "noai"),
		} {
			site[articles[i]] = handler
		}
		res, _ := r.refresh()
		equal(t, "files that should go, and all files", [2]int{res.crawler.Summary().Stale, len(files(t, r.OutDir))}, [2]int{7, 22})

		r.Prune = true
		res, _ = r.refresh()
		r.wantFiles(r.freshFiles())
		res.wantRemovalsNamed(before, files(t, r.OutDir))
	})
}

func TestAFileThatSomeoneElseWroteOrChangedIsNeverTouched(t *testing.T) {
	site := handbook()
	onSite(t, site, func(t *testing.T, r *rig) {
		first := r.crawlToKeep()
		site["/"], site["/new"] = testsite.Tagged(linksTo(append(articles, "/new")...)), testsite.Tagged("new")
		theirs := map[string]string{"notes.txt": "notes"}
		for name, content := range r.freshFiles() {
			if content == "new" {
				theirs[name] = "another program's"
			}
		}
		for _, path := range articles[:3] {
			name := first.record(path).File
			theirs[name] = strings.ToUpper(r.saved(name)) // of the same size
		}
		for name, content := range theirs {
			must(t, os.WriteFile(filepath.Join(r.OutDir, name), []byte(content), 0o600))
		}
		r.Prune, site[articles[0]], site[articles[1]] = true, http.NotFound, testsite.Tagged("edited")
		res, _ := r.refresh()
		for name, content := range theirs {
			equal(t, name, r.saved(name), content)
		}
		equal(t, "files left alone", res.crawler.Summary().Edited, 3)
	})
}

func TestAFileBelongsToTheFinalURL(t *testing.T) {
	site := handbook()
	site["/"] = testsite.Tagged(linksTo(append([]string{"/random"}, articles...)...))
	site["/random"] = testsite.InTurn(testsite.Redirect(articles[15]), testsite.Redirect(articles[7]), testsite.Redirect(articles[2]))
	onSite(t, site, func(t *testing.T, r *rig) {
		r.Prune = true
		r.crawlToKeep()
		corpus := files(t, r.OutDir)
		for range 2 {
			r.refresh()
			r.wantFiles(corpus)
		}
		equal(t, "pages in the list", strings.Count(r.listed(), "\n"), 21)
		equal(t, "a file is named after /random", strings.Contains(fmt.Sprint(corpus), "/random-"), false)
	})
}

func TestAURLTakenOutOfTheListIsFetchedOnlyIfALinkLeadsThere(t *testing.T) {
	site := testsite.Routes{"/": testsite.Tagged(linksTo("/1")), "*": testsite.Tagged("page")}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.Prune, r.list = true, testsite.Numbered(home, 3)
		first := r.crawlToKeep()
		r.list, r.inSlices = r.list[:1], true
		res, requests := r.refresh()
		res.want(ends{"/": "read", "/0": "read", "/1": "read", "/2": "unlisted"})
		equal(t, "requests for it, and its file", fmt.Sprint(len(requests.Path("/2")), res.record("/2").Pruned), fmt.Sprint(0, first.record("/2").File))
		r.wantFiles(r.freshFiles())

		res, requests = r.refresh()
		res.wantChanges(3, changes{})
		wantPaths(t, requests.Status(200))
	})
}

func TestACopyAnswersOnlyTheRequestThatItWasMadeFor(t *testing.T) {
	cookies := func(value string) *crawler.CookieJar {
		jar, _, err := crawler.ReadCookies(strings.NewReader("a.test\tFALSE\t/\tFALSE\t0\tuser\t" + value + "\n"))
		must(t, err)
		return jar
	}
	for name, c := range map[string]struct {
		vary   string
		change func(*rig)
		want   int
	}{
		"the same":            {"User-Agent, Accept-Encoding, Cookie", func(r *rig) { r.Cookies = cookies("ann") }, 304},
		"a header not varied": {"Cookie", func(r *rig) { r.UserAgent += "/2" }, 304},
		"a varied header":     {"user-agent", func(r *rig) { r.UserAgent += "/2" }, 200},
		"Vary: *":             {"*", func(*rig) {}, 200},
		"another token":       {"", func(r *rig) { r.Header = http.Header{"X-Token": {"bob"}} }, 200},
		"other cookies":       {"", func(r *rig) { r.Cookies = cookies("bob") }, 200},
		"no cookies":          {"", func(r *rig) { r.Cookies = nil }, 200},
	} {
		onSite(t, testsite.Routes{"/": testsite.Tagged("page", "Vary", c.vary)}, func(t *testing.T, r *rig) {
			r.Cookies, r.Header = cookies("ann"), http.Header{"X-Token": {"ann"}}
			r.crawlToKeep()
			c.change(r)
			res, _ := r.refresh()
			equal(t, name, res.record("/").Status, c.want)
		})
	}
}

func TestA304ForAnotherVersionIsNotBelieved(t *testing.T) {
	site := testsite.Routes{"/": testsite.InTurn(testsite.Tagged("one"), testsite.Reply(304, "", "ETag", `"other"`), testsite.Tagged("two"))}
	onSite(t, site, func(t *testing.T, r *rig) {
		r.crawlToKeep()
		res, requests := r.refresh()
		equal(t, "the file", r.saved(res.record("/").File), "two")
		wantNoneEarly(t, requests, interval)
	})
}

func TestALastmodOfTodaysDateAloneIsNotTrusted(t *testing.T) {
	site := testsite.Routes{"*": testsite.Tagged("page"), "/sitemap.xml": testsite.Text("<urlset><url><loc>/</loc><lastmod>2000-01-01</lastmod></url></urlset>")}
	onSite(t, site, func(t *testing.T, r *rig) { // whose clock starts on that day
		r.crawlToKeep()
		r.TrustFreshness = true
		for _, want := range []int{1, 1, 1, 0} { // that day; the next, which is still that day in the west; the first that knows
			_, requests := r.refresh()
			equal(t, "requests on "+time.Now().String(), len(requests), want)
			time.Sleep(24 * time.Hour)
		}
	})
}

func TestMissingFilesAreFetchedWithoutARefresh(t *testing.T) {
	onSite(t, handbook(), func(t *testing.T, r *rig) {
		r.StateDir = t.TempDir()
		r.crawl(home)
		r.OutDir, r.stopAfter = filepath.Join(t.TempDir(), "added"), 1050*time.Millisecond
		equal(t, "some are saved", len(r.crawl(home).records) > 5, true)
		must(t, os.RemoveAll(r.OutDir))
		r.stopAfter = 0
		equal(t, "records", len(r.crawl(home).records), 21)
		r.wantFiles(r.freshFiles())
		r.crawl(home).want(ends{})
	})
}

// run is a crawl that may fail.
func (r *rig) run() error {
	c, err := crawler.New(r.Config)
	must(r.t, err)
	c.AddSeed(&url.URL{Scheme: "http", Host: "a.test", Path: "/"}, true)
	return errors.Join(c.Run(r.t.Context()), c.Close())
}

func TestFilesThatAreDeletedDuringARunFailIt(t *testing.T) {
	onSite(t, handbook(), func(t *testing.T, r *rig) {
		r.StateDir, r.OutDir = t.TempDir(), t.TempDir()
		time.AfterFunc(1050*time.Millisecond, func() { _ = os.RemoveAll(filepath.Join(r.OutDir, "a.test")) })
		if err := r.run(); err == nil || !strings.Contains(err.Error(), "missing") {
			t.Errorf("got %v, want the missing files named", err)
		}
		r.crawl(home)
		r.wantFiles(r.freshFiles())
	})
}

func TestAFolderAndItsIndexFileAreOnePageIfTheirBytesAreEqual(t *testing.T) {
	start, same := testsite.Tagged(linksTo("/index.html", "/a/", "/a/index.html", "/b/", "/b/other.html")), testsite.Tagged("same")
	site := testsite.Routes{"/": start, "/index.html": start, "/a/index.html": testsite.Tagged("other"), "*": same}
	onSite(t, site, func(t *testing.T, r *rig) {
		want := ends{"/": "read", "/index.html": "duplicate", "/a/": "read", "/a/index.html": "read", "/b/": "read", "/b/other.html": "read"}
		r.crawl(home).want(want)
		r.stopAfter = 250 * time.Millisecond // after the first page
		equal(t, "records before the stop", len(r.crawlToKeep().records), 1)
		r.stopAfter = 0
		equal(t, "after a restart", r.crawl(home).record("/index.html").Reason, "duplicate")
		res, _ := r.refresh()
		res.want(want)
		res.wantChanges(6, changes{})
		equal(t, "files", len(files(t, r.OutDir)), 5)
	})
}

func TestPagesThatAnOlderConverterSavedAreConvertedAgain(t *testing.T) {
	onSite(t, handbook(), func(t *testing.T, r *rig) {
		r.Format = format(t, "markdown", "")
		r.crawlToKeep()
		r.Format = r.Format.OfNextConverter()
		res, requests := r.refresh()
		equal(t, "downloaded, and held", [2]int{len(requests.Status(200)), len(res.held())}, [2]int{21, 0})
		_, requests = r.refresh()
		equal(t, "downloaded the night after", len(requests.Status(200)), 0)
	})
}
