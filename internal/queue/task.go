package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/queue/scheduler"
	"github.com/collycrawl/collycrawl/internal/queue/traps"
	"github.com/collycrawl/collycrawl/progress"
)

// Task is a job from its first run to its end.
type Task[W any] struct {
	*frontier.Job
	Work W
	// Unsafe is set by the caller for a request that must not be sent twice. The store
	// is told before it leaves, and Job.Sent is set for as long as it may have arrived.
	Unsafe bool

	queue     *Queue[W]
	scheduled *scheduler.Task[*Task[W]]
	queued    retry.Queued
	listing   *listing // set if it is no job, but reads sitemaps
	requested bool
	turns     int // since it was last known not to have been acted on
	marks     []frontier.Key

	yielding sync.Mutex // a program may follow links from goroutines of its own
	yield    traps.Page
}

// End is how a job ended.
type End struct {
	fetch.Result
	// Error is a failure in words, and may be empty.
	Error string
	// FinalURL is where its redirects ended, if it had any.
	FinalURL string
	// Change and BytesSaved are set if its page was compared with an earlier copy.
	Change     string
	BytesSaved int
	// Again leaves it in the store, for the next process to try.
	Again bool
}

// run gives a task one run.
func (q *Queue[W]) run(ctx context.Context, scheduled *scheduler.Task[*Task[W]]) scheduler.Next {
	if scheduled.OverCap {
		q.countOverCap(scheduled.Job)
		return scheduler.Next{}
	}
	if scheduled.Work == nil {
		if q.dropsAsTrap(&scheduled.Job) {
			return scheduler.Next{Unrequested: true}
		}
		scheduled.Work = &Task[W]{listing: listingOf(scheduled.Job)}
	}
	t := scheduled.Work
	if t.queue == nil {
		t.Job, t.queue, t.scheduled = &scheduled.Job, q, scheduled
		t.queued.Wake, t.queued.Sending = q.scheduler.Wake, t.sending
	}
	t.queued.Due, t.queued.Waited = scheduled.Due, scheduled.Waited
	ctx = retry.WithQueued(ctx, &t.queued)

	var next scheduler.Next
	var err error
	if t.listing != nil {
		err = q.readSitemaps(ctx, t.Host, t.listing)
		if err == nil && q.fleet != nil {
			q.endShared(frontier.Result{Job: *t.Job}, t.listing.Partial)
		}
	} else {
		next, err = q.runPage(ctx, t)
	}
	if later, ok := errors.AsType[*retry.Later](err); ok {
		return t.putOff(later)
	}
	if err != nil {
		if ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
			_ = q.Fail(err)
		}
		return scheduler.Next{Host: t.Host}
	}
	return next
}

// runPage saves a job's end after its caller has dealt with it, so that a kill in
// between repeats a page rather than loses one.
func (q *Queue[W]) runPage(ctx context.Context, t *Task[W]) (scheduler.Next, error) {
	end, err := q.cfg.Page(ctx, t)
	if err != nil {
		return scheduler.Next{}, err
	}
	requested := t.requested || end.Outcome != progress.Skipped
	result := frontier.Result{
		Job: *t.Job, Outcome: end.Outcome, Reason: end.Reason, Error: end.Error, FinalURL: end.FinalURL, Requested: requested, Marks: t.marks,
		Content: q.learn(t, end), Change: end.Change, BytesSaved: end.BytesSaved,
	}
	if end.Change != "" {
		q.crawl.Tracker.CountChange(end.Change, end.BytesSaved)
	}
	if q.fleet != nil {
		q.endShared(result, end.Again)
		return scheduler.Next{}, nil
	}
	if !end.Again {
		_ = q.Fail(q.store.Finish(result))
	}
	_ = q.Sync()
	q.crawl.Tracker.Finish(t.Host, end.Outcome, end.Reason)
	return scheduler.Next{Unrequested: !requested}, nil
}

func (t *Task[W]) putOff(later *retry.Later) scheduler.Next {
	if later.Retry {
		if t.turns == 1 { // the policy repeats only what was not acted on
			t.turns = 0
			_ = t.setSent(false)
		}
		t.queue.crawl.Settings().Log.Debug().Str("event", "retry").Str("host", later.Host).Msg("trying again")
	}
	if t.queue.fleet != nil {
		t.queue.putOffShared(*t.Job, later)
	}
	return scheduler.Next{Host: later.Host, NotBefore: later.NotBefore, Back: later.Retry}
}

func (t *Task[W]) sending() error {
	t.requested = true
	t.turns++
	t.scheduled.TookTurn()
	return t.setSent(t.Unsafe)
}

func (t *Task[W]) setSent(sent bool) error {
	if t.Sent == sent {
		return nil
	}
	t.Sent = sent
	return cmp.Or(t.queue.Fail(t.queue.store.Update(*t.Job)), t.queue.Sync())
}

// LeaveHost lets the host's next job start while this one is still running.
func (t *Task[W]) LeaveHost() {
	t.scheduled.LeaveHost()
	if t.queue.fleet != nil {
		t.queue.leaveShared(*t.Job, time.Time{})
	}
}

// Fetched reports whether the page with this key was fetched for another job. A URL
// that is only queued does not count: the cap may drop it, or it may redirect back.
func (t *Task[W]) Fetched(key frontier.Key) bool {
	return t.queue.store.Marked(key.Fetched()) && !slices.Contains(t.marks, key.Fetched())
}

// Arrive notes where the job's redirects ended, so that no link queues that URL again. If
// it gave a page, Arrive reports false if another job has fetched that page meanwhile.
// A URL that only redirects is never noted, since many chains may pass there.
func (t *Task[W]) Arrive(key frontier.Key, isPage bool) bool {
	if key != t.Key {
		t.mark(key)
		if t.queue.fleet != nil {
			t.queue.fleet.recent.add(key)
		}
	}
	return !isPage || t.mark(key.Fetched())
}

// mark reports whether the key is this job's.
func (t *Task[W]) mark(key frontier.Key) bool {
	if t.queue.store.Mark(key) {
		t.marks = append(t.marks, key)
	}
	return slices.Contains(t.marks, key)
}

// overCap tells the user and the caller of a job that MaxPages leaves out. It stays in the store, for a run with a higher cap.
func (q *Queue[W]) overCap(job frontier.Job) (skipped bool, err error) {
	q.crawl.Warn("limit", progress.Scope(job.Host), fetch.ReasonMaxPages).
		Msgf("reached the cap of %d pages and left the rest out; a max-pages of 0 lifts it", q.cfg.MaxPages)
	skipped, err = q.cfg.OverCap(job)
	return skipped, q.Fail(err)
}

func (q *Queue[W]) countOverCap(job frontier.Job) {
	switch skipped, err := q.overCap(job); {
	case err != nil:
	case skipped:
		q.crawl.Tracker.Finish(job.Host, progress.Skipped, fetch.ReasonMaxPages)
	default:
		q.crawl.Tracker.Unqueue(job.Host, 1)
		q.crawl.Tracker.Drop(fetch.ReasonMaxPages, 1)
	}
}
