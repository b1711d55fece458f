package progress_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/progress"
)

func TestScope(t *testing.T) {
	for host, want := range map[string]string{
		"example.com": site, "a.b.example.com": site, "www.example.co.uk": "example.co.uk",
		"me.github.io": "me.github.io", "co.uk": "co.uk", "localhost": "localhost",
		"127.0.0.1": "127.0.0.1", "::ffff:1.2.3.4": "::ffff:1.2.3.4", "a..b": "a..b", "": "",
	} {
		equal(t, "scope of "+host, progress.Scope(host), want)
	}
}

func TestLinesOfOneCrawl(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		tr := progress.NewTracker(progress.Config{Output: &out})
		tr.SetCap(2000)
		tr.EndListing(site) // unmatched
		tr.BeginListing(site)
		tr.BeginListing("www." + site)
		tr.Expect(site, 3)
		tr.EndListing(site)
		tr.EndListing("www." + site)
		tr.Queue(site)
		tr.Queue("www." + site)
		tr.Throttle(site)
		tr.Drop(progress.OutOfScope, 1)
		tr.Unexpect(site)
		tr.Finish(site, progress.Skipped, "noai")
		tr.Finish("www."+site, progress.Failed, "timeout")
		tr.Restore("a.org", progress.Read, "")
		tr.Close()
		tr.Close()
		tr.Finish(site, progress.Read, "")
		equal(t, "output", strings.ReplaceAll(out.String(), `{"event":"progress","v":1,"scope":`, ""),
			`"example.com","phase":"listings","read":0,"failed":0,"queued":0,"cap":2000,"skipped":0,"throttled":0,"rate":0}
"example.com","phase":"listings","read":0,"failed":0,"queued":0,"total":3,"cap":2000,"skipped":0,"throttled":0,"rate":0}
"example.com","phase":"pages","read":0,"failed":0,"queued":0,"total":3,"cap":2000,"skipped":0,"throttled":0,"rate":0}
"example.com","phase":"pages","read":0,"failed":0,"queued":1,"total":2,"cap":2000,"skipped":1,"throttled":1,"rate":0}
"example.com","phase":"pages","read":0,"failed":1,"queued":0,"total":2,"cap":2000,"skipped":1,"throttled":1,"rate":0}
"a.org","phase":"done","read":1,"failed":0,"queued":0,"cap":2000,"skipped":0,"throttled":0,"rate":0,"eta_s":0}
"example.com","phase":"done","read":0,"failed":1,"queued":0,"total":2,"cap":2000,"skipped":1,"throttled":1,"rate":0,"eta_s":0}
`)
	})
}

func TestAnEmptyCrawlStillEnds(t *testing.T) {
	r := newRig(t, 0, 0)
	r.Drop(progress.OutOfScope, 2)
	r.Close()
	equal(t, "lines", len(r.lines()), 1)
	equal(t, "scope", r.last().Scope, "")
	equal(t, "phase", r.last().Phase, progress.PhaseDone)
}

func TestTotal(t *testing.T) {
	for _, c := range []struct{ limit, listed, queued, want int }{
		{0, 0, 0, 0}, {0, 0, 3, 3}, {0, 120, 3, 120}, {100, 120, 3, 100}, {100, 5, 300, 100},
	} {
		r := newRig(t, c.limit, 0)
		r.queue(site, c.queued)
		r.Expect(site, c.listed)
		equal(t, fmt.Sprint("total for ", c), *r.last().Total, c.want)
	}
}

func TestASkipMayComeBeforeItsSitemapEnds(t *testing.T) {
	r := newRig(t, 0, 0)
	r.Unexpect(site)
	r.Expect(site, 5)
	equal(t, "total", *r.last().Total, 4)
}

func TestCountsNeverGoNegative(t *testing.T) {
	r := newRig(t, 0, 0)
	r.Finish(site, progress.Read, "")
	r.Reopen(site, progress.Failed, "never failed")
	r.Unqueue(site, 5)
	r.Unqueue(site, -5)
	r.Drop("excluded", -1)
	s := r.Stats()
	equal(t, "read, failed, queued, dropped", fmt.Sprint(s.Read, s.Failed, s.Queued, s.Dropped), "1 0 0 map[]")
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestCloseReturnsTheFirstWriteError(t *testing.T) {
	first := errors.New("disk full")
	next := first
	tr := progress.NewTracker(progress.Config{Output: writerFunc(func([]byte) (int, error) {
		defer func() { next = errors.New("later") }()
		return 0, next
	})})
	tr.Expect(site, 1)
	if err := tr.Close(); !errors.Is(err, first) {
		t.Errorf("Close = %v, want %v", err, first)
	}
}

func TestAStalledOutputDoesNotBlockStats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		tr := progress.NewTracker(progress.Config{Output: writerFunc(func(p []byte) (int, error) {
			<-release
			return len(p), nil
		})})
		go tr.Finish(site, progress.Read, "")
		synctest.Wait()
		tr.Queue(site)
		equal(t, "read", tr.Stats().Read, 1)
		close(release)
	})
}

func TestConcurrentLinesStayInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 0, 0)
		var wg sync.WaitGroup
		for i := range 8 {
			wg.Go(func() {
				host := fmt.Sprintf("h%d.%s", i, site)
				r.queue(host, 200)
				r.Stats()
				r.read(host, 200, 0)
			})
		}
		wg.Wait()
		equal(t, "lines", len(r.lines()), 1600)
		for i, line := range r.lines() {
			equal(t, "read", line.Read, i+1)
		}
	})
}

// More hosts are used than are remembered, so they are forgotten and made anew.
func TestRandomCallsAgreeWithAPlainCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, scopes = 12, 1500
		r, random := newRig(t, limit, time.Second), rand.New(rand.NewPCG(1, 2))
		queued, read, listed, listing := map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}
		for range 50_000 {
			time.Sleep(time.Millisecond)
			scope := fmt.Sprintf("s%d.com", random.IntN(scopes))
			host := fmt.Sprintf("h%d.%s", random.IntN(2), scope)
			switch op := random.IntN(10); {
			case op < 3:
				r.Queue(host)
				queued[host]++
			case op < 7 && queued[host] > 0:
				r.Finish(host, progress.Read, "")
				queued[host]--
				read[scope]++
			case op == 7 && listing[scope] < 2:
				r.BeginListing(host)
				r.Expect(host, 2)
				listing[scope]++
				listed[scope] += 2
			case op > 7 && listing[scope] > 0:
				r.EndListing(host)
				listing[scope]--
			}
		}
		before, total := len(r.lines()), 0
		r.Close()
		for _, l := range r.lines()[before:] {
			waiting := queued["h0."+l.Scope] + queued["h1."+l.Scope]
			want := min(max(listed[l.Scope], read[l.Scope]+waiting), limit)
			equal(t, "read and queued", [2]int{l.Read, l.Queued}, [2]int{read[l.Scope], waiting})
			equal(t, "has a total", l.Total != nil, listed[l.Scope] > 0)
			if l.Total != nil {
				equal(t, "total", *l.Total, want)
			}
			total += want
		}
		equal(t, "done lines", len(r.lines())-before, scopes)
		equal(t, "the crawl's total", r.Stats().Total, total)
	})
}

func TestLinesGoOnDuringALongWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 0, time.Second)
		r.SetOutput(nil)
		r.hold(site, time.Minute)
		r.Queue(site)
		r.Restore("finished.org", progress.Read, "")
		r.SetOutput(r)
		for i := 1; i <= 10; i++ {
			time.Sleep(4 * time.Second)
			synctest.Wait()
			equal(t, "lines", len(r.lines()), i)
			r.wantETA(float64(61 - 4*i))
		}
		r.Unqueue(site, 1)
		time.Sleep(time.Hour)
		equal(t, "lines once idle", len(r.lines()), 10)
	})
}

func TestManyWaitingScopesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 0, 0)
		for i := range 200 {
			r.BeginListing(fmt.Sprintf("s%d.com", i))
		}
		time.Sleep(13500 * time.Millisecond) // ten beats after the silence
		seen := map[string]bool{}
		for _, l := range r.lines()[200:] {
			seen[l.Scope] = true
		}
		equal(t, "lines", len(r.lines()), 400)
		equal(t, "scopes heard from", len(seen), 200)
	})
}
