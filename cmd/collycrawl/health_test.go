package main

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

func TestURLsThatWereGivenUpOnAreExplainedAndTriedByTheNextRun(t *testing.T) {
	for advice, trouble := range map[string]http.HandlerFunc{
		"--give-up-after waits longer": testsite.Reply(502, ""),
		"answers 403 to everything":    testsite.Reply(403, ""),
		"sends a bot check":            testsite.HTML("", "Cf-Mitigated", "challenge"),
	} {
		t.Run(advice, func(t *testing.T) {
			t.Parallel()
			sick := make(chan struct{})
			s := serve(t, testsite.Routes{"/": testsite.InTurn(testsite.Page("/a", "/b", "/c"), trouble), "*": func(w http.ResponseWriter, r *http.Request) {
				select {
				case <-sick:
					testsite.Page()(w, r)
				default:
					trouble(w, r)
				}
			}})
			args := []string{s.URL, "--state", t.TempDir(), "--give-up-after", "500ms", "--max-retry-after", "1s", "--rate", "50"}
			holds(t, run(t, args...).stderr.String(), "URLs given up on: 3", advice, "Run the same command later")
			close(sick)
			run(t, args...).exits(0, "4 read, 0 failed")
		})
	}
}

func TestCheckDoesNotWaitForASickHost(t *testing.T) {
	down := testsite.Reply(502, "")
	s := serve(t, testsite.Routes{"/": testsite.InTurn(testsite.Page(), down), "*": down})
	run(t, "check", "--rate", "50", s.URL+"/", s.URL+"/a", s.URL+"/b")
	equal(t, "requests for pages", len(s.Arrivals().Pages()), 3)

	s = serve(t, down)
	run(t, "check", s.URL)
	equal(t, "requests for robots.txt", len(s.Arrivals().Path("/robots.txt")), 3)
}

// bannable is a site of 30 pages that answers 403 to all of them while banned is set.
func bannable(t *testing.T, banned *atomic.Bool) (s *site, list string) {
	s = serve(t, testsite.Routes{"*": func(w http.ResponseWriter, r *http.Request) {
		if banned.Load() {
			w.WriteHeader(http.StatusForbidden)
		} else {
			testsite.HTML("<title>"+r.URL.Path)(w, r)
		}
	}})
	return s, fileWith(t, strings.Join(testsite.Numbered(s.URL+"/", 30), "\n"))
}

func wantFewRequestsSince(t *testing.T, s *site, before int) {
	t.Helper()
	if n := len(s.Arrivals()) - before; n > 12 {
		t.Errorf("%d requests during the ban, want at most 12", n)
	}
}

func TestASharedCrawlThatBeginsInABanLosesNoPage(t *testing.T) {
	t.Parallel()
	var banned atomic.Bool
	banned.Store(true)
	s, list := bannable(t, &banned)
	args := inCrawl(testsite.StartRedis(t), "--urls", list, "--rate", "50", "--give-up-after", "1s")
	for _, p := range []process{newProcess(t, args...).start(), newProcess(t, args...).start()} {
		p.wait()
	}
	wantFewRequestsSince(t, s, 0)
	banned.Store(false)
	run(t, args...).exits(0, "30 read, 0 failed")
}

func TestARefreshThatBeginsInABanLosesNoPage(t *testing.T) {
	t.Parallel()
	var banned atomic.Bool
	s, list := bannable(t, &banned)
	args := []string{"--urls", list, "--state", t.TempDir(), "--refresh", "--rate", "50", "--give-up-after", "1s"}
	run(t, args...).exits(0, "30 read, 0 failed")
	before := len(s.Arrivals())
	banned.Store(true)
	run(t, args...)
	wantFewRequestsSince(t, s, before)
	banned.Store(false)
	run(t, args...).exits(0, "30 read, 0 failed")
}
