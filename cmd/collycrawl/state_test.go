package main

import (
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/testsite"
)

// tree is a site of pages /0 to /size-1, each linked from only one other, so that a lost link loses pages.
func tree(size int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.URL.Path[1:])
		var links []string
		for child := 2*n + 1; child <= 2*n+2 && child < size; child++ {
			links = append(links, "/"+strconv.Itoa(child))
		}
		testsite.Page(links...)(w, r)
	}
}

func TestACrawlKilledTenTimesReportsEveryPageAndKeepsTheWait(t *testing.T) {
	t.Parallel()
	const pages, kills, killInWait, wait = 300, 10, 7, 5 * time.Second
	var refuseNext atomic.Bool
	s := serve(t, testsite.Routes{"*": func(w http.ResponseWriter, r *http.Request) {
		if refuseNext.Swap(false) {
			testsite.Throttle("5")(w, r)
		} else {
			tree(pages)(w, r)
		}
	}})
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	args := []string{"--progress", "--verbose", "--rate", "50", "--timeout", "1m", "--state", dir, "--out", dir + "/pages", s.URL + "/0"}

	var runs []*outcome
	for kill := range kills {
		before := len(s.Arrivals().Pages())
		p := newProcess(t, args...).start()
		eventually(t, "more pages", func() bool { return len(s.Arrivals().Pages()) >= before+kill+10 })
		if kill == killInWait {
			refuseNext.Store(true)
			// This line is written once the wait has been saved.
			eventually(t, "the wait", func() bool { return strings.Contains(p.stderr.String(), `"event":"retry"`) })
		} else {
			time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
		}
		must(t, p.Process.Kill())
		runs = append(runs, p.wait())
	}
	lastStart := time.Now()
	runs = append(runs, newProcess(t, args...).start().wait().exits(0, `"phase":"done","read":300,"failed":0,"queued":0`))

	reported, repeats := map[string]bool{}, 0
	for i, o := range runs {
		for place, record := range o.records() {
			if reported[record.URL] {
				if repeats++; place != 0 {
					t.Errorf("run %d repeats %s, which was not in flight", i, record.URL)
				}
			}
			_, err := os.Stat(filepath.Join(dir, "pages", record.File))
			reported[record.URL] = record.Outcome == "read" && err == nil
		}
	}
	for _, address := range testsite.Numbered(s.URL+"/", pages) {
		equal(t, address+" is reported and saved", reported[address], true)
	}
	all, fetched := s.Arrivals(), len(s.Arrivals().Pages().Status(200))
	if fetched > pages+kills {
		t.Errorf("%d requests for %d pages", fetched, pages)
	}
	equal(t, "refusals", len(all.Status(429)), 1)
	equal(t, "requests inside the wait", all.InsideHold(wait), 0)
	wantPaceSince(t, lastStart, all.Where(func(a testsite.Arrival) bool { return a.At.After(lastStart) }), 40*time.Millisecond)
	t.Logf("%d pages were fetched twice and %d reported twice", fetched-pages, repeats)
}

func TestASecondProcessOnOneStateIsRefusedAndDisturbsNothing(t *testing.T) {
	t.Parallel()
	resumed := make(chan struct{})
	s := serve(t, testsite.Routes{"/": func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-resumed:
		case <-r.Context().Done():
		}
	}})
	args := []string{"--timeout", "0", "--state", t.TempDir(), s.URL}
	first := newProcess(t, args...).start()
	eventually(t, "the first request", func() bool { return len(s.Arrivals().Pages()) > 0 })
	run(t, args...).exits(1, "in use by another process")
	close(resumed)
	first.wait().exits(0, "1 read")
	equal(t, "records of a run after the end", len(run(t, args...).exits(0, "1 read").records()), 0)
	equal(t, "requests", len(s.Arrivals()), 3)
}

func TestADamagedStateIsExitOneBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	s, dir := serve(t, testsite.Routes{}), t.TempDir()
	for _, content := range []string{"some notes", ""} {
		must(t, os.WriteFile(filepath.Join(dir, "state.db"), []byte(content), 0o600))
		equal(t, "lines", len(run(t, "--progress", "--state", dir, s.URL).exits(1, dir, "damaged").events()), 1)
	}
	equal(t, "requests", len(s.Arrivals()), 0)
}

func TestARefreshSaysWhatChangedAndItsFlagsNeedEachOther(t *testing.T) {
	t.Parallel()
	s := serve(t, testsite.Routes{"/": testsite.Tagged(`<a href="/gone">x</a>`), "/gone": testsite.InTurn(testsite.Page(), http.NotFound)})
	args := []string{"--rate", "50", "--state", t.TempDir(), "--out", t.TempDir(), s.URL}
	run(t, args...).exits(0, "2 read")
	run(t, args...).exits(0, "nothing was fetched", "--refresh")
	o := run(t, append(args, "--refresh", "--prune")...).exits(0, "0 new, 0 changed, 1 gone, 1 unchanged")
	holds(t, o.stdout.String(), `"status":304`, `"change":"gone","pruned":"`)
	run(t, append(args, "--refresh", "--progress")...).exits(0, `"changes":{"unchanged":2},"bytes_saved":21`)

	run(t, "--refresh", s.URL).exits(2, "--state")
	run(t, append(args, "--prune")...).exits(2, "--refresh")
	run(t, append(args, "--trust-freshness")...).exits(2, "--refresh")
}
