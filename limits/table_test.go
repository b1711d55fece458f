package limits

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyHostsWithNothingToKeepAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(WithMaxRetryAfter(time.Hour))
		l.Restore(HostStatus{Host: "idle"})
		l.Restore(HostStatus{Host: "held", HoldUntil: time.Now().Add(time.Hour)})
		l.Restore(HostStatus{Host: "slowed", SlowedRate: 2})
		l.SetCrawlDelay("delayed", time.Second)
		for _, step := range []struct {
			sleep time.Duration
			want  []string
		}{
			{59 * time.Minute, []string{"delayed", "held", "slowed"}},
			{3 * time.Minute, []string{"delayed", "slowed"}},
			{24 * time.Hour, []string{"slowed"}},
		} {
			time.Sleep(step.sleep)
			l.hosts.mu.Lock()
			if got := slices.Sorted(maps.Keys(l.hosts.byName)); !slices.Equal(got, step.want) {
				t.Errorf("kept %v, want %v", got, step.want)
			}
			l.hosts.mu.Unlock()
		}
	})
}
