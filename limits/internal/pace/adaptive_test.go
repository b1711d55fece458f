package pace_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/rateheader"
	"github.com/collycrawl/collycrawl/internal/testsite"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

var (
	epoch    = time.Unix(1_700_000_003, 370_000_000)
	adaptive = pace.Config{Interval: pace.Every(50), Parallel: 1, MaxHold: 5 * time.Minute, Adaptive: true}
)

// tally is one stretch of a simulated crawl.
type tally struct{ admitted, refused, longestStreak int }

// simulate crawls flat out for an hour and counts what happens from the given time on.
func simulate(gate testsite.Gate, limitAt func(time.Duration) float64, from time.Duration) tally {
	var state pace.State
	var result tally
	for now := epoch; now.Sub(epoch) < time.Hour; {
		wait, admitted := gate(now, limitAt(now.Sub(epoch)))
		retryAfter := time.Duration(testsite.WholeSeconds(wait)) * time.Second
		status := http.StatusTooManyRequests
		if admitted {
			status = http.StatusOK
		}
		state.Observe(now, adaptive, state.Send(0), pace.Reply{Reply: rateheader.Reply{Status: status, Throttle: !admitted, HasRetryAfter: !admitted, RetryAfter: retryAfter}})
		result.longestStreak = max(result.longestStreak, state.Streak.Count)
		switch {
		case now.Sub(epoch) < from:
		case admitted:
			result.admitted++
		default:
			result.refused++
		}
		if now = now.Add(state.Interval(adaptive)); state.Hold.Until.After(now) {
			now = state.Hold.Until
		}
	}
	return result
}

func eachGate(t *testing.T, limits []float64, check func(t *testing.T, gate testsite.Gate, limit float64)) {
	for _, limit := range limits {
		for name, gate := range map[string]testsite.Gate{
			"bucket of 1":    testsite.TokenBucket(1),
			"bucket of 3":    testsite.TokenBucket(3),
			"bucket of 10 s": testsite.TokenBucket(10 * limit),
			"fixed window":   testsite.FixedWindow(10 * time.Second),
			"sliding window": testsite.SlidingWindow(10 * time.Second),
		} {
			t.Run(fmt.Sprint(name, " at ", limit), func(t *testing.T) { check(t, gate, limit) })
		}
	}
}

func (got tally) meets(t *testing.T, limit float64, stretch time.Duration) {
	t.Helper()
	used, refused := float64(got.admitted)/stretch.Seconds()/limit, float64(got.refused)/float64(got.admitted+got.refused)
	t.Logf("used %.1f%%, refused %.2f%%", 100*used, 100*refused)
	if used < 0.9 || refused > 0.01 || got.longestStreak > 3 {
		t.Errorf("used %.1f%% of the limit with %.2f%% refused and up to %d refusals in a row", 100*used, 100*refused, got.longestStreak)
	}
}

func TestAdaptivePaceFindsAHiddenLimit(t *testing.T) {
	limits := []float64{0.5, 0.6, 0.7, 0.8, 1, 1.3, 1.5, 2, 3, 5, 7, 10, 12.5, 13, 17, 22, 25, 26, 33, 40}
	eachGate(t, limits, func(t *testing.T, gate testsite.Gate, limit float64) {
		simulate(gate, func(time.Duration) float64 { return limit }, 5*time.Minute).meets(t, limit, 55*time.Minute)
	})
}

func TestAdaptivePaceFollowsALimitThatChanges(t *testing.T) {
	for factor, settled := range map[float64]time.Duration{0.5: 35 * time.Minute, 2: 45 * time.Minute} {
		t.Run(fmt.Sprint("times ", factor), func(t *testing.T) {
			eachGate(t, []float64{1, 2, 5, 10, 20}, func(t *testing.T, gate testsite.Gate, limit float64) {
				limitAt := func(elapsed time.Duration) float64 {
					if elapsed >= 30*time.Minute {
						return limit * factor
					}
					return limit
				}
				simulate(gate, limitAt, settled).meets(t, limit*factor, time.Hour-settled)
			})
		})
	}
}

func TestAdaptivePaceRecoversFromAnOutage(t *testing.T) {
	down := func(now time.Time, _ float64) (time.Duration, bool) {
		return 30 * time.Second, now.Sub(epoch) < time.Minute || now.Sub(epoch) > 20*time.Minute
	}
	got := simulate(down, func(time.Duration) float64 { return 0 }, 35*time.Minute)
	if rate := float64(got.admitted) / (25 * 60); rate < 49 || rate > 50.01 {
		t.Errorf("%.2f requests a second after the outage, want the configured 50", rate)
	}
}
