package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/queue/scheduler"
	"github.com/collycrawl/collycrawl/internal/queue/traps"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// Task is a job from its start to its end. It is the limits.Line in which its requests wait.
type Task struct {
	*frontier.Job
	// Unsafe is set by the caller for a request that must not be sent twice. The store
	// is told before it leaves, and Job.Sent is set for as long as it may have arrived.
	Unsafe bool

	queue     *Queue
	scheduled *scheduler.Task[*Task]
	listing   *listing // set if it is no job, but reads sitemaps

	interrupt context.CancelFunc
	// commit keeps Stop from interrupting it, and reports false if that comes too late.
	commit    func() bool
	runs      int
	requested bool
	attempts  int // since it was last known not to have been acted on
	retrying  bool
	marks     []frontier.Key

	linking sync.Mutex // a program may follow links from goroutines of its own
	links   []traps.Link
}

// End is how a job ended.
type End struct {
	// Result has all but the fields Job, Requested, Content and Marks.
	frontier.Result
	// Again leaves the job in the store, for the next process to try.
	Again bool
	// Fingerprint is that of its page, if it had one, and Noindex is set if the page said so.
	Fingerprint uint64
	Noindex     bool
}

// run is given each task that the scheduler starts.
func (q *Queue) run(ctx context.Context, scheduled *scheduler.Task[*Task]) scheduler.Next {
	if scheduled.OverCap && scheduled.Named && q.cfg.NamedPastCap && q.cfg.HostMaxPages[scheduled.Host] == 0 {
		scheduled.OverCap = false
		q.crawl.Tracker.LiftCap(scheduled.Host)
		return scheduler.Again // it has no turn yet
	}
	if scheduled.OverCap {
		q.countOverCap(scheduled.Job)
		return scheduler.Done
	}
	if scheduled.Work == nil {
		if q.dropsAsTrap(&scheduled.Job) {
			return scheduler.Unrequested
		}
		scheduled.Work = &Task{listing: listingOf(scheduled.Job)}
	}
	t := scheduled.Work
	ctx, cancel := context.WithCancel(limits.WithLine(ctx, t))
	defer cancel()
	ctx = fetch.CancelAtShutdown(ctx, cancel)
	unwatch := context.AfterFunc(q.stopped, cancel)
	defer unwatch()
	t.Job, t.queue, t.scheduled, t.interrupt, t.commit = &scheduled.Job, q, scheduled, cancel, sync.OnceValue(unwatch)

	run := q.runPage
	if t.listing != nil {
		run = q.runListing
	}
	next, err := run(ctx, t)
	if err == nil {
		return next
	}
	if ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
		_ = q.Fail(err)
	}
	return scheduler.Again
}

// runPage saves a job's end after its caller has dealt with it, so that a kill in
// between repeats a page rather than loses one.
func (q *Queue) runPage(ctx context.Context, t *Task) (scheduler.Next, error) {
	t.runs++
	returned := false
	defer func() {
		if !returned { // the panic goes on, and ends the process
			t.Panics++
			_ = cmp.Or(q.store.Update(*t.Job), q.store.Sync())
		}
	}()
	end, err := q.cfg.Page(ctx, t)
	if returned = true; err != nil {
		return scheduler.Again, err
	}
	if end.Outcome != progress.Failed {
		q.cfg.Left(*t.Job)
	}
	end.Job, end.Marks, end.Content = *t.Job, t.marks, q.learn(t, end)
	end.Requested = t.requested || end.Outcome != progress.Skipped
	if end.Change != "" {
		q.crawl.Tracker.CountChange(end.Change, end.BytesSaved)
	}
	if q.fleet != nil {
		q.endShared(end.Result, end.Again)
		return scheduler.Done, nil
	}
	if !end.Again {
		_ = q.Fail(q.store.Finish(end.Result))
	}
	_ = q.Sync()
	q.crawl.Tracker.Finish(t.Host, end.Outcome, end.Reason)
	q.failures.add(end.Result, end.Again)
	if !end.Requested {
		return scheduler.Unrequested, nil
	}
	return scheduler.Done, nil
}

// Wait implements limits.Line.
func (t *Task) Wait(host string, behind bool) (*limits.Turn, error) {
	q := t.queue
	if behind, t.retrying = behind || t.retrying, false; behind {
		if t.attempts == 1 { // only what was not acted on is repeated
			t.attempts = 0
			_ = t.setSent(false)
		}
		q.crawl.Settings().Log.Debug().Str("event", "retry").Str("host", host).Msg("trying again")
	}
	if q.fleet != nil && !t.scheduled.HasTurn(host) {
		q.beforeSharedWait(*t.Job, host, behind)
	}
	turn, err := t.scheduled.Wait(host, behind)
	if errors.Is(err, scheduler.ErrStopped) {
		t.interrupt()
		return nil, context.Canceled
	}
	if t.listing != nil {
		t.commit() // like a page, a sitemap that has its turn is read to its end
	}
	return turn, err
}

// GiveBackTurn is for fetch.PageOptions.
func (t *Task) GiveBackTurn() { t.scheduled.GiveBackTurn() }

// Retry makes the job's next request wait behind the host's other jobs.
func (t *Task) Retry() { t.retrying = true }

// Sending is for fetch.PageOptions.
func (t *Task) Sending() error {
	if !t.commit() {
		t.interrupt()
		return context.Canceled
	}
	t.requested = true
	t.attempts++
	return t.setSent(t.Unsafe)
}

func (t *Task) setSent(sent bool) error {
	if t.Sent == sent {
		return nil
	}
	t.Sent = sent
	return cmp.Or(t.queue.Fail(t.queue.store.Update(*t.Job)), t.queue.Sync())
}

// LeaveHost lets the host's next job start while this one is still running.
func (t *Task) LeaveHost() {
	t.scheduled.LeaveHost()
	if t.queue.fleet != nil {
		t.queue.leaveShared(*t.Job)
	}
}

// Fetched reports whether the page with this key was fetched for another job. A URL
// that is only queued does not count: the cap may drop it, or it may redirect back.
func (t *Task) Fetched(key frontier.Key) bool {
	return t.queue.store.Marked(key.Fetched()) && !slices.Contains(t.marks, key.Fetched())
}

// Arrive notes where the job's redirects ended, so that no link queues that URL again. If
// it gave a page, Arrive reports false if another job has fetched that page meanwhile.
// A URL that only redirects is never noted, since many chains may pass there.
func (t *Task) Arrive(key frontier.Key, isPage bool) bool {
	if key != t.Key {
		t.mark(key)
		if t.queue.fleet != nil {
			t.queue.fleet.recent.add(key)
		}
	}
	return !isPage || t.mark(key.Fetched())
}

// mark reports whether the key is this job's.
func (t *Task) mark(key frontier.Key) bool {
	if t.queue.store.Mark(key) {
		t.marks = append(t.marks, key)
	}
	return slices.Contains(t.marks, key)
}

// overCap tells the user and the caller of a job that MaxPages leaves out. It stays in the store, for a run with a higher cap.
func (q *Queue) overCap(job frontier.Job) error {
	q.crawl.Warn("limit", progress.Scope(job.Host), fetch.ReasonMaxPages).
		Msgf("reached the cap of %d pages and left the rest out; a max-pages of 0 lifts it", q.maxPages(job.Host))
	if q.cfg.Left(job); !job.Named {
		return nil
	}
	return q.Fail(q.cfg.OverCap(job))
}

func (q *Queue) countOverCap(job frontier.Job) {
	switch {
	case q.overCap(job) != nil:
	case job.Named:
		q.crawl.Tracker.Finish(job.Host, progress.Skipped, fetch.ReasonMaxPages)
	default:
		q.crawl.Tracker.Unqueue(job.Host, 1)
		q.crawl.Tracker.Drop(fetch.ReasonMaxPages, 1)
	}
}

// Shared reports whether other processes may take the job.
func (t *Task) Shared() bool { return t.queue.fleet != nil }

// IsFirstRun is false for a job that a stop has interrupted, or that has failed before.
func (t *Task) IsFirstRun() bool { return t.runs == 1 && t.Reopened == 0 }
