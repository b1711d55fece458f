package extensions_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/progress"
)

func troubled() routes {
	pages := guarded()
	pages["/gone"], pages["/reset"], pages["/busy"] = status(404), testsite.Reset, testsite.Throttle("1")
	pages["/go"], pages["/away"] = testsite.Redirect("/target"), testsite.Redirect("http://banned.test/")
	pages["/broken.xml"] = testsite.Reply(200, "<a><b></a>", "Content-Type", "text/xml")
	return pages
}

var troubles = []string{"/a", "/go", "/broken.xml", "/gone", "/reset", "/busy", "/private", "/meta", "/away"}

func TestEveryVisitIsCountedOnce(t *testing.T) {
	for _, async := range []bool{false, true} {
		for _, plain := range []bool{false, true} {
			simulate(t, troubled(), func(r *rig) {
				r.c.Async, r.c.AllowURLRevisit, r.c.DisallowedDomains = async, true, []string{"banned.test"}
				r.polite()
				c := r.c
				if plain {
					c = r.watch(c.Clone())
				}
				visit(c, append(troubles, "/a#top", "/gone", "/away")...)
				visit(c, troubles...)
				r.wantCounts(counts{read: 7, failed: 7, skipped: 7})
				stats := r.crawl.Stats()
				equal(r.T, "failed", stats.FailedBy, map[string]int{"http-status": 3, "error": 2, "throttled": 2})
				equal(r.T, "skipped", stats.SkippedBy, map[string]int{"robots": 2, "noai": 2, "out-of-scope": 3})
				equal(r.T, "warnings", r.warnings("drop"), []string{"banned.test out-of-scope"})
			})
		}
	}
}

func TestALineFollowsEveryPageAndCloseEndsEachScope(t *testing.T) {
	simulate(t, routes{}, func(r *rig) {
		var out lines
		r.c.Async = true
		r.polite(extensions.WithProgress(&out))
		for _, address := range []string{site + "/a", "http://www.site.test/b", other + "/c"} {
			must(r.T, r.c.Visit(address))
		}
		time.Sleep(time.Millisecond)
		r.wantCounts(counts{queued: 3})
		r.c.Wait()
		must(r.T, r.crawl.Close())
		must(r.T, r.crawl.Close())

		written := out.progress(r.T)
		equal(r.T, "lines", len(written), 5)
		done := map[string]counts{}
		for _, line := range written[3:] {
			equal(r.T, "phase", line.Phase, progress.PhaseDone)
			done[line.Scope] = counts{line.Read, line.Failed, line.Skipped, line.Queued}
		}
		equal(r.T, "done", done, map[string]counts{"site.test": {read: 2}, "other.test": {read: 1}})
	})
}

func TestAWriteErrorStopsNoPageAndComesFromClose(t *testing.T) {
	simulate(t, guarded(), func(r *rig) {
		reader, broken := io.Pipe()
		must(r.T, reader.Close())
		r.polite(extensions.WithProgress(broken))
		r.visit("/a", "/b")
		equal(r.T, "Close's error", errors.Is(r.crawl.Close(), io.ErrClosedPipe), true)
		r.visit("/private")
		r.wantRequested("/a", "/b")
	})
}

func TestAPageThatCollyDropsWithoutACallbackIsCountedByClose(t *testing.T) {
	simulate(t, routes{"/noise": testsite.Text("\x80")}, func(r *rig) {
		r.c.DetectCharset = true
		r.polite()
		wantError(r.T, r.c.Visit(site+"/noise"), "not detected")
		must(r.T, r.crawl.Close())
		r.wantCounts(counts{failed: 1})
	})
}

func TestEachKindOfTroubleIsAWarningOnceAHost(t *testing.T) {
	pages := troubled()
	pages["/robots.txt"] = robotsTxt("Disallow: /private", "Crawl-delay: 0.3")
	simulate(t, pages, func(r *rig) {
		r.polite(extensions.WithRate(500), extensions.WithMaxCrawlDelay(30*time.Millisecond))
		for _, origin := range []string{site, other} {
			r.visit(origin+"/private1", origin+"/private2", origin+"/meta", origin+"/header", origin+"/busy")
		}
		equal(r.T, "skip", r.warnings("skip"), []string{"site.test robots", "site.test noai", "other.test robots", "other.test noai"})
		equal(r.T, "hold", r.warnings("hold"), []string{"site.test retry-after", "other.test retry-after"})
		equal(r.T, "halve", r.warnings("halve"), []string{"site.test", "other.test"})
		equal(r.T, "clamp", r.warnings("clamp"), []string{"", "site.test", "other.test"})
		equal(r.T, "skip events at any level", strings.Count(r.log.String(), `"event":"skip"`), 8)
	})
}

// The test runs itself as a child, whose whole output is then judged.
func TestOnlyTheProgressPluginWritesUnasked(t *testing.T) {
	const variable = "COLLYCRAWL_TEST_CHILD"
	if mode := os.Getenv(variable); mode != "" {
		simulate(t, troubled(), func(r *rig) {
			r.c.DisallowedDomains = []string{"banned.test"}
			crawl, err := extensions.Polite(r.c, extensions.WithRate(500))
			must(r.T, err)
			if mode == "progress" {
				_, err = extensions.Progress(r.c)
				must(r.T, err)
			}
			r.visit(troubles...)
			must(r.T, crawl.Close())
		})
		return
	}
	for mode, writes := range map[string]bool{"silent": false, "progress": true} {
		var stderr lines
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env, child.Stderr = append(os.Environ(), variable+"="+mode, "GORACE=atexit_sleep_ms=0"), &stderr
		stdout, err := child.Output()
		must(t, err)
		equal(t, "only the test's verdict on standard output", strings.HasPrefix(string(stdout), "PASS\n"), true)
		if writes {
			equal(t, "every line is progress", len(stderr.progress(t)), strings.Count(stderr.String(), "\n"))
		}
		equal(t, mode+" writes", stderr.String() != "", writes)
	}
}
