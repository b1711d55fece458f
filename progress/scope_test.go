package progress

import (
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnIdleTrackerKeepsFewHostsAndNoTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := NewTracker(Config{Output: io.Discard})
		name := func(i int) string { return fmt.Sprintf("s%d.com", i) }
		for i := range 3000 {
			tr.BeginListing("www." + name(i))
			tr.Queue(name(i))
		}
		for i := range 3000 {
			tr.Finish(name(i), Read, "")
			tr.EndListing(name(i))
		}
		time.Sleep(2 * beatEvery)
		tr.mu.Lock()
		defer tr.mu.Unlock()
		detailed := 0
		for _, s := range tr.scopes {
			if s.work != nil {
				detailed++
			}
		}
		if len(tr.hosts) > maxIdleHosts || detailed > maxIdleHosts || tr.beating {
			t.Errorf("%d hosts and the detail of %d scopes are kept; timer set: %v", len(tr.hosts), detailed, tr.beating)
		}
	})
}
