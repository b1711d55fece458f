package main

import (
	"net/http"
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
