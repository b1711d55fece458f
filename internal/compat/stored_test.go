// Package compat_test has each release's binary store a crawl, and today's go on with it.
// .ci/compat builds the releases; until it has, these tests skip.
package compat_test

import (
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

const (
	firstRelease  = "816cd77"
	secondRelease = "9a57d48"
)

func onEveryRelease(t *testing.T, test func(t *testing.T, release string)) {
	t.Parallel()
	for _, release := range []string{firstRelease, secondRelease} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			test(t, release)
		})
	}
}

func TestAHalfFinishedStateIsResumedAndRefreshed(t *testing.T) {
	onEveryRelease(t, func(t *testing.T, release string) {
		old, s, dir := released(t, release), newSite(t), t.TempDir()
		args := s.withState(dir)
		before := s.interruptHalfway(old, args)
		s.wantEachPageOnce(before, run(t, today(t), args))
		s.wantRefresh(release, dir)
	})
}

func TestAFinishedStateStaysFinishedAndIsRefreshed(t *testing.T) {
	onEveryRelease(t, func(t *testing.T, release string) {
		old, s, dir := released(t, release), newSite(t), t.TempDir()
		args := s.withState(dir)
		before := run(t, old, args)
		s.wantEachPageOnce(before, run(t, today(t), args))
		s.wantRefresh(release, dir)
	})
}

func TestAReleasesCorpusIsListedHeldOnABadNightAndPruned(t *testing.T) {
	onEveryRelease(t, func(t *testing.T, release string) {
		old, s, dir := released(t, release), newSite(t), t.TempDir()
		run(t, old, s.withState(dir))
		if listed := run(t, today(t), []string{"list", "--state", filepath.Join(dir, "state")}).lines(); listed != pageCount {
			t.Errorf("%d pages are listed, want %d", listed, pageCount)
		}
		args := append(s.withState(dir), "--refresh", "--prune")
		s.closed.Store(true)
		start(t, today(t), args).wantExit(4)
		s.closed.Store(false)
		run(t, today(t), append(args, "--format", "text"))
		files, _ := filepath.Glob(filepath.Join(dir, "pages", "*", "*"))
		if texts, _ := filepath.Glob(filepath.Join(dir, "pages", "*", "*.txt")); len(files) != pageCount || len(texts) != pageCount {
			t.Errorf("the folder holds %v, want only the new format", files)
		}
	})
}

func TestASharedCrawlIsResumed(t *testing.T) {
	t.Parallel()
	old, s := released(t, secondRelease), newSite(t) // the first release had no shared crawls
	args := []string{"--redis", testsite.StartRedis(t).URL(), "--crawl", "test", "--rate", "50", s.URL + "/0"}
	before := s.interruptHalfway(old, args)
	s.wantEachPageOnce(before, run(t, today(t), args))
}

func TestAHoldInRedisStillApplies(t *testing.T) {
	onEveryRelease(t, func(t *testing.T, release string) {
		old, current, redis, s := released(t, release), today(t), testsite.StartRedis(t), newSite(t)
		args := []string{"--redis", redis.URL(), "--no-sitemaps", s.URL + "/busy"}
		p := start(t, old, args)
		eventually(t, "the hold to be in Redis", func() bool {
			record, _ := redis.Do("GET collycrawl:v1:127.0.0.1")
			return strings.Contains(record, `"hold"`)
		})
		p.interrupt()
		if since := time.Since(s.Arrivals().Path("/busy")[0].At); since > hold-time.Second {
			t.Fatalf("the release stopped %v into the hold, so the rest of it is too short to judge", since)
		}
		if records := run(t, current, args).records(); len(records) != 1 || records[0].Outcome != "read" {
			t.Errorf("got %+v, want the page read", records)
		}
		if inside := s.Arrivals().InsideHold(hold); inside > 0 {
			t.Errorf("%d requests came during the hold", inside)
		}
	})
}

func (s *site) withState(dir string) []string {
	return []string{"--state", filepath.Join(dir, "state"), "--out", filepath.Join(dir, "pages"), "--rate", "50", s.URL + "/0"}
}

// interruptHalfway stops a crawl once it has reported half of the pages, and is waiting for the next.
func (s *site) interruptHalfway(program string, args []string) *process {
	s.answersLeft.Store(pageCount / 2)
	p := start(s.t, program, args)
	eventually(s.t, "half of the pages", func() bool { return p.lines() == pageCount/2 && s.answersLeft.Load() < 0 })
	p.interrupt()
	s.answersLeft.Store(noLimit)
	return p
}

// wantEachPageOnce checks that two runs together have fetched and reported every page, and none twice.
func (s *site) wantEachPageOnce(before, after *process) {
	s.t.Helper()
	var read []string
	for _, record := range append(before.records(), after.records()...) {
		if record.Outcome != "read" {
			s.t.Errorf("got %+v, want it read", record)
		}
		read = append(read, strings.TrimPrefix(record.URL, s.URL))
	}
	want := testsite.Numbered("/", pageCount)
	wantSame(s.t, "reported", read, want)
	wantSame(s.t, "fetched", s.Arrivals().Pages().Status(http.StatusOK).Paths(), want)
	if summary := after.stderr.String(); !strings.Contains(summary, allRead) {
		s.t.Errorf("the summary does not say %q:\n%s", allRead, summary)
	}
}

// wantRefresh edits the site, and checks that a refresh of the state in dir finds just that.
func (s *site) wantRefresh(release, dir string) {
	s.t.Helper()
	want := map[string]string{}
	for _, path := range testsite.Numbered("/", pageCount) {
		want[path] = "unchanged"
	}
	want[editedPage], want[addedPage] = "changed", "new"
	s.edited.Store(true)
	earlier := len(s.Arrivals())

	got := map[string]string{}
	for _, record := range run(s.t, today(s.t), append(s.withState(dir), "--refresh")).records() {
		got[strings.TrimPrefix(record.URL, s.URL)] += record.Change
	}
	if !maps.Equal(got, want) {
		s.t.Errorf("the refresh found %v, want %v", got, want)
	}
	asked := s.Arrivals()[earlier:].Pages()
	wantSame(s.t, "asked about", asked.Paths(), slices.Collect(maps.Keys(want)))
	if release != firstRelease { // which kept no validators
		wantSame(s.t, "downloaded", asked.Status(http.StatusOK).Paths(), []string{editedPage, addedPage})
	}
	// A page whose file had another name today would now have two.
	files, _ := filepath.Glob(filepath.Join(dir, "pages", "*", "*.html"))
	if len(files) != len(want) {
		s.t.Errorf("%d pages are saved, want %d", len(files), len(want))
	}
}

func wantSame(t *testing.T, what string, got, want []string) {
	t.Helper()
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("%s %v, want %v", what, got, want)
	}
}
