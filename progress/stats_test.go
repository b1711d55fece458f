package progress_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/progress"
)

func TestStatsAsJSON(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		until := time.Now().Add(30 * time.Second).UTC()
		tr := progress.NewTracker(progress.Config{
			Pace: func(string) progress.Pace {
				return progress.Pace{Interval: tenth, HoldUntil: until, Asked: 30 * time.Second, Reason: "retry-after"}
			},
			Totals: func() progress.Totals { return progress.Totals{Deferrals: 7, Halvings: 1, Waited: 15 * tenth} },
		})
		tr.Restore(site, progress.Skipped, "noai")
		tr.Restore(site, progress.Failed, "timeout")
		tr.Restore(site, progress.Failed, "reset")
		tr.Reopen(site, progress.Failed, "reset")
		tr.Drop(progress.OutOfScope, 4)
		tr.Observe("robots")
		tr.Throttle(site)
		data, err := json.Marshal(tr.Stats())
		equal(t, "error", err, nil)
		equal(t, "JSON", string(data), strings.Join(strings.Fields(`{"v":1,"done":false,
			"read":0,"failed":1,"skipped":1,"queued":1,"total":2,"total_known":false,"rate":0,"eta_known":true,
			"throttled":1,"deferrals":7,"halvings":1,"requests":0,"bytes":0,"failed_by":{"timeout":1},"skipped_by":{"noai":1},
			"dropped":{"out-of-scope":4},"observed":{"robots":1},"reopened":{"failed":{"reset":1}},
			"scopes":[{"event":"progress","v":1,"scope":"example.com","phase":"pages","read":0,"failed":1,"queued":1,
			"skipped":1,"throttled":1,"rate":0,"eta_s":30.1}],"scope_count":1,
			"waits":[{"host":"example.com","reason":"retry-after","held":true,"until":"2000-01-01T00:00:30Z",
			"asked_s":30,"interval_s":0.1}],"wait_count":1,"eta_s":30.1,"waited_s":1.5}`), ""))
		var back progress.Stats
		if err := json.Unmarshal(data, &back); err != nil || !reflect.DeepEqual(back, tr.Stats()) {
			t.Errorf("read back %+v, %v; want %+v", back, err, tr.Stats())
		}
	})
}

func TestReasonsAreBounded(t *testing.T) {
	r := newRig(t, 0, 0)
	for i := range 1000 {
		r.Restore(site, progress.Failed, fmt.Sprint("r", i))
		r.Drop(fmt.Sprint("r", i), 1)
	}
	r.Drop(progress.OutOfScope, 3)
	r.Reopen(site, progress.Failed, "r999")
	s := r.Stats()
	equal(t, "reasons", len(s.FailedBy), 65)
	equal(t, "other", s.FailedBy["other"], 1000-64-1)
	equal(t, "out of scope", s.Dropped[progress.OutOfScope], 3)
}

func TestWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 0, tenth)
		r.setPace("slow.org", progress.Pace{Interval: 30 * time.Second, Reason: "crawl-delay"})
		r.queue("slow.org", 2)
		r.read("slow.org", 1, 0)
		r.Queue("usual.org")
		r.hold("idle.org", time.Hour)
		r.Throttle("idle.org")
		r.hold("listing.org", 5*time.Second)
		r.BeginListing("listing.org")
		var got []string
		for _, w := range r.Stats().Waits {
			got = append(got, fmt.Sprint(w.Host, " ", w.Held, time.Until(w.Until)))
		}
		equal(t, "waits", strings.Join(got, ", "), "listing.org true 5s, slow.org false 30s")
		r.Close()
		equal(t, "waits once done", r.Stats().WaitCount, 0)
	})
}

func TestStatsOfManyScopes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 0, time.Second)
		for i := range 3000 {
			host := fmt.Sprintf("s%d.com", i)
			r.hold(host, time.Duration(i+10)*time.Second)
			r.Queue(host)
		}
		s := r.Stats()
		equal(t, "listed and counted", [4]int{len(s.Scopes), s.ScopeCount, len(s.Waits), s.WaitCount}, [4]int{100, 3000, 100, 3000})
		equal(t, "first scope", s.Scopes[0].Scope, "s2999.com")
		equal(t, "last wait", s.Waits[99].Host, "s2900.com")
		equal(t, "time left", s.TimeLeft, 3010*time.Second)

		for i := 1; i < 3000; i++ {
			r.Unqueue(fmt.Sprintf("s%d.com", i), 1)
		}
		equal(t, "queued, at once", r.Stats().Queued, 1)
		time.Sleep(2 * time.Second)
		equal(t, "time left, soon after", r.Stats().TimeLeft, 9*time.Second)
		r.Close()
		equal(t, "phase, at once", r.Stats().Scopes[0].Phase, progress.PhaseDone)
	})
}

func TestStatsLetsOthersInAsItWalks(t *testing.T) {
	for _, format := range []string{"s%d.com", "h%d." + site} {
		const hosts = 30_000
		var tr *progress.Tracker
		looked := 0
		tr = progress.NewTracker(progress.Config{Pace: func(string) progress.Pace {
			looked++
			if looked == 1 {
				go tr.Close()
			}
			return progress.Pace{Interval: time.Second, Reason: "crawl-delay"}
		}})
		for i := range hosts {
			tr.Queue(fmt.Sprintf(format, i))
		}
		s := tr.Stats()
		equal(t, "closed during the walk", s.Done, true)
		equal(t, "waits once done", s.WaitCount, 0)
	}
}
