package testsite

import (
	"testing"
	"time"
)

func spaced(n int, gap time.Duration) Arrivals {
	arrivals := make(Arrivals, n)
	for i := range arrivals {
		arrivals[i].At = time.Unix(0, 0).Add(time.Duration(i) * gap)
	}
	return arrivals
}

func TestTheJudgeSeesEarlyArrivals(t *testing.T) {
	const interval = 100 * time.Millisecond
	for gap, want := range map[time.Duration]int{100: 0, 99: 0, 98: 14, 60: 29} {
		if got := spaced(30, gap*time.Millisecond).Early(interval); got != want {
			t.Errorf("gaps of %d ms: %d early, want %d", gap, got, want)
		}
	}
	held := spaced(5, 400*time.Millisecond)
	held[0].Status = 429
	if got := held.InsideHold(time.Second); got != 2 {
		t.Errorf("%d inside the hold, want 2", got)
	}
}
