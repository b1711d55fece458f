package queue

import (
	"github.com/collycrawl/collycrawl/progress"
)

// leftovers are the jobs that wait for each host, but are counted as failed for a reason.
type leftovers struct {
	jobs   map[string]int
	reason string
}

// CountAsFailed is for a queue that has stopped and may never run again, so that its jobs do not
// count as queued for good. They stay in the queue, and the next Run takes the count back.
func (q *Queue) CountAsFailed(reason string) {
	q.reopenLeftovers()
	left := leftovers{q.scheduler.JobsByHost(), reason}
	for host, n := range left.jobs {
		for range n {
			q.crawl.Tracker.Finish(host, progress.Failed, reason)
		}
	}
	q.leftovers.Store(&left)
}

func (q *Queue) reopenLeftovers() {
	if left := q.leftovers.Swap(nil); left != nil {
		for host, n := range left.jobs {
			for range n {
				q.crawl.Tracker.Reopen(host, progress.Failed, left.reason)
			}
		}
	}
}
