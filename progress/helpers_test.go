package progress_test

import (
	"encoding/json"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/progress"
)

const site = "example.com"

// rig is a Tracker with a limiter that the test plays, and a record of its lines.
type rig struct {
	*progress.Tracker
	t *testing.T

	mu        sync.Mutex
	written   []progress.Line
	usual     progress.Pace
	paces     map[string]progress.Pace
	paceCalls int
}

func newRig(t *testing.T, limit int, interval time.Duration) *rig {
	r := &rig{t: t, usual: progress.Pace{Interval: interval}, paces: map[string]progress.Pace{}}
	r.Tracker = progress.NewTracker(progress.Config{Output: r, Pace: r.pace})
	r.SetCap(limit)
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) Write(p []byte) (int, error) {
	var line progress.Line
	if err := json.Unmarshal(p, &line); err != nil || p[len(p)-1] != '\n' {
		r.t.Errorf("a Write is not one whole line: %q", p)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.written = append(r.written, line)
	return len(p), nil
}

func (r *rig) pace(host string) progress.Pace {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.paceCalls++
	if p, ok := r.paces[host]; ok {
		return p
	}
	return r.usual
}

func (r *rig) setPace(host string, p progress.Pace) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.paces[host] = p
}

func (r *rig) hold(host string, d time.Duration) {
	r.setPace(host, progress.Pace{Interval: r.usual.Interval, HoldUntil: time.Now().Add(d), Asked: d, Reason: "retry-after"})
}

func (r *rig) lines() []progress.Line {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.written)
}

func (r *rig) last() progress.Line {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.written[len(r.written)-1]
}

func (r *rig) queue(host string, n int) {
	for range n {
		r.Queue(host)
	}
}

// read ends n queued pages, each after the given time.
func (r *rig) read(host string, n int, each time.Duration) {
	for range n {
		time.Sleep(each)
		r.Finish(host, progress.Read, "")
	}
}

// wantETA checks the last line's time left.
func (r *rig) wantETA(want float64) {
	r.t.Helper()
	if got := r.last().ETASeconds; got == nil {
		r.t.Errorf("no eta_s, want %v", want)
	} else if math.Abs(*got-want) > 0.01 {
		r.t.Errorf("eta_s = %v, want %v", *got, want)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
