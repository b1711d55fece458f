package progress_test

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/collycrawl/collycrawl/progress"
)

const tenth = 100 * time.Millisecond

func TestTimeLeft(t *testing.T) {
	// Each case starts with 100 URLs queued at ten a second.
	for name, c := range map[string]struct {
		limit int
		run   func(*rig)
		want  float64
	}{
		"the interval, on a fast site":   {0, func(r *rig) { r.read(site, 10, time.Millisecond) }, 9},
		"the measure, on a slow site":    {0, func(r *rig) { r.read(site, 10, 2*time.Second) }, 180},
		"the cap bounds what is left":    {30, func(r *rig) { r.read(site, 10, tenth) }, 2},
		"nothing is left past the cap":   {5, func(r *rig) { r.read(site, 10, tenth) }, 0},
		"listed URLs count, if unqueued": {0, func(r *rig) { r.Expect(site, 500) }, 50},
		"a slow start is not measured": {0, func(r *rig) {
			r.read(site, 1, time.Minute)
			r.read(site, 9, tenth)
		}, 9},
		"a hold is added": {0, func(r *rig) {
			r.hold(site, 30*time.Second)
			r.read(site, 1, 10*time.Second)
		}, 29.9},
		"a past hold is not measured": {0, func(r *rig) {
			r.read(site, 5, tenth)
			r.hold(site, time.Minute)
			r.read(site, 1, tenth)
			r.setPace(site, r.usual)
			r.read(site, 1, time.Minute)
			r.read(site, 3, tenth)
		}, 9},
		"nor is a throttle whose hold was never seen": {0, func(r *rig) {
			r.read(site, 9, tenth)
			r.Throttle(site)
			r.read(site, 1, 3*time.Second)
		}, 9},
		"a slower pace counts at once": {0, func(r *rig) {
			r.read(site, 9, tenth)
			r.setPace(site, progress.Pace{Interval: 30 * time.Second})
			r.read(site, 1, tenth)
		}, 2700},
		"an earlier slower pace is forgotten": {0, func(r *rig) {
			r.setPace(site, progress.Pace{Interval: 30 * time.Second})
			r.read(site, 9, 30*time.Second)
			r.setPace(site, r.usual)
			r.read(site, 1, 30*time.Second)
		}, 9},
		"a slow site stays slow at a faster pace": {0, func(r *rig) {
			r.read(site, 9, 2*time.Second)
			r.setPace(site, progress.Pace{Interval: tenth / 2})
			r.read(site, 1, 2*time.Second)
		}, 180},
		"instant skips do not hide a slow site": {0, func(r *rig) {
			r.read(site, 10, 2*time.Second)
			for range 40 {
				r.Finish(site, progress.Skipped, "robots")
			}
		}, 100},
		"idle time is not measured": {0, func(r *rig) {
			r.read(site, 100, tenth)
			time.Sleep(time.Hour)
			r.queue(site, 11)
			r.read(site, 1, tenth)
		}, 1},
		"hosts run side by side": {0, func(r *rig) {
			r.queue("www."+site, 50)
			r.read("www."+site, 1, tenth)
		}, 10},
		"hosts share the cap": {40, func(r *rig) {
			r.queue("www."+site, 100)
			r.Expect(site, 0)
		}, 2},
		"one visit at a time": {0, func(r *rig) {
			r.Unqueue(site, 100)
			r.Expect(site, 50)
			for range 10 {
				r.Queue(site)
				r.read(site, 1, time.Second)
			}
		}, 40},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, c.limit, tenth)
				r.queue(site, 100)
				c.run(r)
				r.wantETA(c.want)
			})
		})
	}
}

func TestAHugeTimeLeftDoesNotOverflow(t *testing.T) {
	r := newRig(t, 0, 24*time.Hour)
	r.Queue(site)
	r.Expect(site, math.MaxInt32)
	equal(t, "time left", r.Stats().TimeLeft, math.MaxInt64)
}

func TestALineDoesNotLookAtEveryHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hosts = 10_000
		r := newRig(t, 0, tenth)
		for i := range hosts {
			r.Queue(fmt.Sprintf("h%d.%s", i, site))
		}
		r.hold("h9999."+site, time.Minute)
		for i := range 1500 {
			r.read(fmt.Sprintf("h%d.%s", i, site), 1, time.Millisecond)
		}
		r.wantETA(58.6)
		if r.paceCalls > 3*hosts {
			t.Errorf("1,500 lines asked for a pace %d times", r.paceCalls)
		}
	})
}

func TestRateIsRecent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 0, 0)
		r.queue(site, 1000)
		r.read(site, 3, tenth)
		equal(t, "rate at the start", r.last().Rate, 10)
		r.read(site, 30, time.Second/2)
		equal(t, "rate after slowing", r.last().Rate, 2)
		r.read(site, 3, 20*time.Second)
		time.Sleep(19 * time.Second)
		equal(t, "rate between slow pages", r.Stats().Rate, 0.05)
		time.Sleep(2 * time.Minute)
		equal(t, "rate after a long silence", r.Stats().Rate, 0)
	})
}
