// Package sharedstore is what the queue asks of a store on which several processes split one crawl.
package sharedstore

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/progress"
)

// Sitemaps is the lane in which a Store keeps the reading of a host's
// sitemaps. It goes ahead of the others, and its jobs count as no pages.
const Sitemaps = "sitemaps"

// ErrUnavailable means that a Store cannot be reached for now. It has kept the changes made so far.
var ErrUnavailable = errors.New("the shared queue cannot be reached")

// A Store is a frontier.Store that several processes work on at once. The store decides
// who goes next and keeps the cap, and each process schedules only the jobs that it has
// claimed. Take returns those. They go to other processes if Claim is no longer called.
//
// Its lanes are Bulk, Discovered and Sitemaps. Load tells of the notes that it has not
// told of yet, and of nothing else. Mark and Marked know the Marks of all processes'
// results, but not the keys of jobs, which only AddOnce checks.
type Store interface {
	frontier.Store
	// WaitWhile makes Sync wait for a store that is unavailable, until ctx ends.
	WaitWhile(ctx context.Context)
	// AddOnce is Add, unless any process has added a job with the same key.
	AddOnce(frontier.Job) error
	// Claim waits a moment at most for jobs whose hosts are due. This process then has
	// at most limit jobs that have not left their hosts. pageCap bounds the pages in a scope, unless it is 0.
	// Jobs that come with an error are claimed all the same.
	Claim(ctx context.Context, limit, pageCap int) (Claimed, error)
	// KeepOverCap lets a job of Claimed.OverCap be taken after all.
	KeepOverCap(frontier.Job)
	// LeaveHost lets the next job of a claimed job's host be claimed. Only the first call counts.
	LeaveHost(frontier.Job, HostPace)
	// Postpone is Finish for a job that the crawl's next run tries again.
	Postpone(frontier.Result) error
	// Failed lists the results that are failures, and RetryFailed queues their jobs again, as Reopened returns them.
	Failed() iter.Seq2[frontier.Result, error]
	RetryFailed() error
	// Counts returns those of the hosts that have changed since it was last called.
	Counts() ([]HostCounts, error)
	// Size returns how many pages wait to be claimed.
	Size() (int, error)
}

// Claimed is the answer to a Claim.
type Claimed struct {
	// Jobs can now be taken.
	Jobs []frontier.Job
	// OverCap are jobs that the cap leaves out. They are not taken, only postponed.
	OverCap []frontier.Job
	// Done is set if no job of the crawl waits or is claimed, by any process.
	Done bool
}

// HostPace says when a host's next jobs may be claimed.
type HostPace struct {
	Due      time.Time
	Interval time.Duration
	Parallel int
}

// HostCounts is how far all processes have come with one host.
type HostCounts struct {
	Host string
	// Queued counts the pages that wait or are claimed.
	Queued int
	Ended  map[Ending]int
}

// Ending is one way in which jobs end. A job that was dropped has no Outcome.
type Ending struct {
	Outcome progress.Outcome
	Reason  string
}

// Reopened returns a job that has failed as it is queued again, with a clean record.
func Reopened(job frontier.Job) frontier.Job {
	job.Sent, job.Panics, job.Reopened = false, 0, job.Reopened+1
	return job
}
