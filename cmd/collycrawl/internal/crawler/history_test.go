package crawler_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

var histories = flag.Uint64("histories", 4, "how many random histories of a site to try")

// history is a site that changes at random from night to night, and the user who keeps a corpus of it.
// The home page links to every URL that there has ever been, so no page is kept only for want of a link.
type history struct {
	*rig
	random *rand.Rand
	site   testsite.Routes
	paths  []string
	// theirs has the files that the user has written or changed, and failing the paths that fail tonight.
	theirs  map[string]string
	failing []string
}

func (h *history) add(page http.HandlerFunc) (path string) {
	path = fmt.Sprintf("/p%dx", len(h.paths))
	h.paths, h.site[path] = append(h.paths, path), page
	h.site["/"] = testsite.Tagged(linksTo(h.paths...))
	return path
}

func (h *history) article() http.HandlerFunc {
	page := inTemplate("Article", prose(h.random.IntN(1e6), 60))
	if h.random.IntN(3) == 0 {
		return testsite.HTML(page)
	}
	return testsite.Tagged(page)
}

func (h *history) change() {
	pick := func() string { return h.paths[h.random.IntN(len(h.paths))] }
	path := pick()
	changes := []func(){
		func() { h.add(h.article()) },
		func() { h.site[path] = h.article() },
		func() { h.site[path] = h.article() },
		func() { h.site[path] = testsite.Reply([]int{404, 410, 451}[h.random.IntN(3)], "") },
		func() { h.site[path] = testsite.Redirect(h.add(h.site[path])) },
		func() { h.site[path] = testsite.Redirect(pick()) },
		func() { h.site[path] = testsite.Redirect("http://elsewhere.test/") },
		func() { h.site[path] = testsite.HTML("") },
		func() { h.site[path] = testsite.HTML("<p>Mine", "X-Robots-Tag", "noai") },
		func() { h.site[path] = testsite.Text(prose(h.random.IntN(1e6), 60)) },
		func() { h.site["/robots.txt"] = robotsTxt("Disallow: " + path) },
		func() { h.Exclude = []*regexp.Regexp{regexp.MustCompile(path)} },
		func() { h.Format = format(h.t, []string{"html", "markdown", "text"}[h.random.IntN(3)], "") },
		func() { h.failing = append(h.failing, path) },
		func() { h.touchFile(h.writeTheirs) },
		func() {
			h.touchFile(func(name string) { must(h.t, os.Remove(filepath.Join(h.OutDir, name))); delete(h.theirs, name) })
		},
		func() { h.writeTheirs("a.test/notes" + path[1:]) },
	}
	changes[h.random.IntN(len(changes))]()
}

func (h *history) touchFile(touch func(name string)) {
	names := slices.Sorted(maps.Keys(files(h.t, h.OutDir)))
	touch(names[h.random.IntN(len(names))])
}

func (h *history) writeTheirs(name string) {
	h.theirs[name] = "?" + h.saved(name)[min(1, len(h.saved(name))):] // of the same size
	must(h.t, os.WriteFile(filepath.Join(h.OutDir, name), []byte(h.theirs[name]), 0o600))
}

// breaksAfter fails after so many records, which stops a round while it is being applied.
type breaksAfter struct {
	strings.Builder
	left int
}

func (w *breaksAfter) Write(p []byte) (int, error) {
	if w.left--; w.left < 0 {
		return 0, errors.New("the disk is full")
	}
	return w.Builder.Write(p)
}

// night runs a round to its end, perhaps in several runs, and returns all their records.
func (h *history) night() *result {
	before, earlier := files(h.t, h.OutDir), &breaksAfter{left: h.random.IntN(8)}
	switch h.random.IntN(3) {
	case 0:
		h.stopAfter = time.Duration(50+100*h.random.IntN(9)) * time.Millisecond
		h.refresh()
		h.stopAfter = 0
		h.wantFiles(before)
	case 1:
		h.Records, h.Refresh = earlier, true
		equal(h.t, "the run fails", h.run() != nil, true)
	}
	h.stopAfter = time.Hour // a run that only finishes a round leaves its failures queued
	res, _ := h.refresh()
	res.output += earlier.String()
	return res
}

func TestAfterAnyHistoryAGoodNightLeavesWhatAFreshCrawlWouldSave(t *testing.T) {
	goodNights, badNights := 0, 0
	for seed := range *histories {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &history{random: rand.New(rand.NewPCG(seed, 21)), site: testsite.Routes{"*": http.NotFound}, theirs: map[string]string{}}
			for range 12 {
				h.add(h.article())
			}
			onSite(t, h.site, func(_ *testing.T, r *rig) {
				h.rig, r.Retries, r.inSlices = r, 0, true
				r.crawlToKeep()
				for range 6 {
					for range 1 + h.random.IntN(4) {
						h.change()
					}
					if r.Prune = h.random.IntN(5) > 0; h.random.IntN(5) == 0 {
						badNights++
						h.badNight()
					} else {
						goodNights += h.goodNight()
					}
				}
			})
		})
	}
	equal(t, "both kinds of night were tried", goodNights > 10 && badNights > 1, true)
}

// meanwhileServing runs a night during which some paths have another handler.
func (h *history) meanwhileServing(paths []string, handler http.HandlerFunc) *result {
	defer maps.Copy(h.site, maps.Clone(h.site))
	setAll(h.site, paths, handler)
	return h.night()
}

func (h *history) badNight() {
	before := files(h.t, h.OutDir)
	res := h.meanwhileServing(append([]string{"/"}, h.paths...), []http.HandlerFunc{http.NotFound, testsite.HTML("<p>Back soon")}[h.random.IntN(2)])
	equal(h.t, "sites held", len(res.held()), 1)
	h.wantFiles(before)
}

// goodNight returns 1 if the corpus was compared with a fresh one.
func (h *history) goodNight() (compared int) {
	before, want := files(h.t, h.OutDir), h.freshFiles()
	res := h.meanwhileServing(h.failing, testsite.Reply(500, ""))
	h.failing = nil
	equal(h.t, "held", fmt.Sprint(res.held()), "[]")
	got := files(h.t, h.OutDir)
	res.wantRemovalsNamed(before, got)
	if !h.Prune {
		return 0
	}
	if strings.Contains(res.output, `"retryable":true`) {
		// A page that failed in passing keeps its file. All is compared once it answers again.
		for name := range want {
			_, had := before[name]
			_, has := got[name]
			equal(h.t, name+" was lost", had && !has, false)
		}
		h.night()
	}
	maps.Copy(want, h.theirs)
	h.wantFiles(want)
	return 1
}
