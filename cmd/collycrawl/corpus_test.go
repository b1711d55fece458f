package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/testsite"
)

// twoNights serves one site, and another once night is set.
func twoNights(t *testing.T, first, second http.Handler) (s *site, night *atomic.Bool) {
	night = new(atomic.Bool)
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if night.Load() {
			second.ServeHTTP(w, r)
		} else {
			first.ServeHTTP(w, r)
		}
	})), night
}

func TestABadNightIsExitFourAndTheListStaysUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	start := testsite.Page("/a", "/b", "/c")
	s, night := twoNights(t, testsite.Routes{"/": start}, testsite.Routes{"/": start, "*": http.NotFound})
	state := t.TempDir()
	args := []string{"--rate", "50", "--state", state, "--out", t.TempDir(), "--refresh", "--fail-on-errors", s.URL}
	run(t, args...).exits(0)
	night.Store(true)
	run(t, args...).exits(4, "Of its 4 known pages, 3 would be lost", "gave: 404 Not Found", "--accept-changes")
	run(t, append(args, "--progress")...).exits(4, `"known":4,"lost":3`).events()
	asked, list := len(s.Arrivals()), run(t, "list", "--state", state).exits(0).records()
	equal(t, "the list", fmt.Sprint(len(list), list[3].URL, list[3].File != "", len(s.Arrivals())), fmt.Sprint(4, s.URL+"/c", true, asked))

	run(t, append(args, "--accept-changes")...).exits(3, "3 gone", "Files that should go: 3", "--prune")
	equal(t, "pages in the list", len(run(t, "list", "--state", state).records()), 1)

	run(t, "--accept-changes", s.URL).exits(2, "--refresh")
	run(t, "list").exits(2, "--state")
	run(t, "list", "--state", filepath.Join(state, "typo")).exits(1, "no state")
}

func TestARefreshKilledAtAnyStageIsFinishedAndNamesEveryRemoval(t *testing.T) {
	t.Parallel()
	const pages, gone = 40, 15
	text := func(version string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { testsite.Text(r.URL.Path+" "+version)(w, r) }
	}
	start := testsite.Page(testsite.Numbered("/", pages)...)
	second := testsite.Routes{"/": start, "*": text("new")}
	for _, path := range testsite.Numbered("/", gone) {
		second[path] = http.NotFound
	}
	s, night := twoNights(t, testsite.Routes{"/": start, "*": text("old")}, second)
	out := t.TempDir()
	args := []string{"--rate", "50", "--state", t.TempDir(), "--out", out, "--refresh", "--prune", s.URL}
	count := func(version string) (n int) {
		names, _ := filepath.Glob(out + "/*/*.txt")
		for _, name := range names {
			if content, _ := os.ReadFile(name); strings.HasSuffix(string(content), version) {
				n++
			}
		}
		return n
	}
	run(t, args...).exits(0)
	night.Store(true)

	records, asked := "", len(s.Arrivals())
	for stage, hasCome := range []func(process) bool{
		func(process) bool { return len(s.Arrivals()) > asked+pages/2 },
		func(process) bool { return count("new") > 0 },
		func(p process) bool { return p.stdout.String() != "" },
	} {
		p := newProcess(t, args...).start()
		eventually(t, "the next stage", func() bool { return hasCome(p) })
		_ = p.Process.Kill() // it may have ended
		if records += p.wait().stdout.String(); stage == 0 {
			equal(t, "old files while the round is open", count("old"), pages)
		}
	}
	records += run(t, args...).exits(0).stdout.String()
	pruned := map[string]bool{}
	for _, record := range jsonLines[crawler.Record](t, records) {
		pruned[record.Pruned] = true
	}
	delete(pruned, "")
	equal(t, "old, new and named as pruned", [3]int{count("old"), count("new"), len(pruned)}, [3]int{0, pages - gone, gone})
}

func TestRecordsThatAreAppendedStartOnALineOfTheirOwn(t *testing.T) {
	t.Parallel()
	const whole = `{"url":"http://a.test/"}`
	s := serve(t, testsite.Routes{})
	for left, want := range map[string]string{
		whole + "\n" + `{"url":"http://a.te` + strings.Repeat("x", 9000): whole + "\n", `{"u`: "", whole: whole + "\n", "notes": "notes\n",
	} {
		name := fileWith(t, left)
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
		must(t, err)
		(&app{stdout: file, stderr: &output{}}).run(t.Context(), []string{"--no-sitemaps", s.URL})
		must(t, file.Close())
		content, err := os.ReadFile(name)
		must(t, err)
		before, _, _ := strings.Cut(string(content), `{"url":"`+s.URL)
		equal(t, "before the new record", before, want)
	}
}
