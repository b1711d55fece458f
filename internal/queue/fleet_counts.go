package queue

import (
	"context"
	"time"

	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
	"github.com/collycrawl/collycrawl/progress"
)

const countEvery = 250 * time.Millisecond

// countMirror keeps a tracker in step with the counts of a whole fleet. It is for one goroutine at a time.
type countMirror struct {
	tracker *progress.Tracker
	told    map[string]sharedstore.HostCounts
}

// followCounts leaves it to claimJobs to report a store that fails.
func (q *Queue) followCounts(ctx context.Context) {
	for tick := time.Tick(countEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			_ = q.fleet.counts.update(q.fleet.store)
			_ = q.loadSharedNotes() // they say which hosts have a total
		}
	}
}

// update tells the tracker what has changed. What had ended before the first call counts as an earlier run.
func (m *countMirror) update(store sharedstore.Store) error {
	changed, err := store.Counts()
	first, end := m.told == nil, m.tracker.Finish
	if first {
		m.told, end = map[string]sharedstore.HostCounts{}, m.tracker.Restore
	}
	for _, now := range changed {
		before := m.told[now.Host]
		m.told[now.Host] = now
		// A page may have come and gone since the last look. It is queued first, so that the total never dips.
		added := now.Queued - before.Queued
		for ending, n := range now.Ended {
			if !first && ending.Outcome != "" {
				added += max(n-before.Ended[ending], 0)
			}
		}
		for range added {
			m.tracker.Queue(now.Host)
		}
		m.tracker.Unqueue(now.Host, -added)
		for ending, n := range now.Ended {
			n -= before.Ended[ending]
			if ending.Outcome == "" {
				m.tracker.Drop(ending.Reason, n)
				continue
			}
			for range n {
				end(now.Host, ending.Outcome, ending.Reason)
			}
		}
	}
	return err
}
