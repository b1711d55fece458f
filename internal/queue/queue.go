// Package queue is the queue that Colly programs and the command both run on. It
// joins a scheduler and its store to a crawl's pace, counters and sitemaps, and leaves
// to its caller only what is done with a page.
package queue

import (
	"cmp"
	"context"
	"net/url"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/filelimit"
	"github.com/collycrawl/collycrawl/internal/queue/keyset"
	"github.com/collycrawl/collycrawl/internal/queue/scheduler"
	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
	"github.com/collycrawl/collycrawl/internal/queue/traps"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

const (
	defaultWorkers = 256
	// maxRunning bounds goroutines and sockets when many hosts hang.
	maxRunning = 2048
	// Without a store, a host's links are not kept past this many more than the cap
	// can take. The margin is for links that robots.txt refuses, which do not count.
	spareLinks = 50_000
)

// Config is a queue's settings, and what its caller does with the jobs. W is the
// caller's own state for a job between its runs.
type Config[W any] struct {
	// Store is nil for a queue that lives in memory.
	Store frontier.Store
	// Workers, if set, bounds the jobs that run at once, however slow they are.
	Workers int
	// MaxPages is the most pages requested in a scope, or 0.
	MaxPages int
	// SkipTraps drops the links of a kind that has proved to hold nothing new. Otherwise they only go last.
	SkipTraps bool
	// LimitsDepth reports whether the caller stops following links at some depth.
	LimitsDepth func() bool

	// Page runs a job. With a *retry.Later the job goes on another time. Any other
	// error stops the queue, and the job stays in it.
	Page func(context.Context, *Task[W]) (End, error)
	// OverCap is given each job that MaxPages leaves out, and reports whether it
	// counts as skipped rather than as dropped.
	OverCap func(frontier.Job) (skipped bool, err error)
	// Discard is told of a job that is dropped without a run.
	Discard func(frontier.Job)
	// Listing prepares the reading of an origin's sitemaps, but for Entry and FileRead.
	Listing func(origin *url.URL) (fetch.Chain, *fetch.Listing, error)
	// Listed is given each sitemap entry and the URL of its file, and reports whether it belongs to the crawl.
	Listed func(origin, entry *url.URL, file string) bool
	// Restored, if set, is told of each job that ended in an earlier run.
	Restored func(frontier.Result)
	// Note is told of the notes in the store that are not the queue's own. In a fleet that goes on while the queue runs.
	Note func(topic, name string)
}

// Queue is safe for concurrent use.
type Queue[W any] struct {
	cfg       Config[W]
	crawl     *fetch.Crawl
	store     frontier.Store
	scheduler *scheduler.Scheduler[*Task[W]]
	fleet     *fleet // nil unless the store is shared
	traps     *traps.Learner
	dropped   keyset.Set[frontier.Key]
	listed    sync.Map // of the origins whose sitemaps are read or queued

	savingPace sync.Mutex

	mu     sync.Mutex
	cancel context.CancelFunc // nil unless it runs
	err    error
}

// New returns a queue that goes on from what cfg.Store holds.
func New[W any](crawl *fetch.Crawl, cfg Config[W]) (*Queue[W], error) {
	q := &Queue[W]{cfg: cfg, crawl: crawl, store: cfg.Store}
	if cfg.Store == nil {
		q.store = &scheduler.MemoryStore{}
	}
	q.traps = traps.New(func(address string) bool { return q.Seen(frontier.KeyOf(address)) })
	if cfg.MaxPages > 0 {
		crawl.Tracker.SetCap(cfg.MaxPages)
	}
	bounds := scheduler.Config{
		Workers: cmp.Or(cfg.Workers, defaultWorkers), MaxRunning: cmp.Or(cfg.Workers, min(maxRunning, filelimit.Sockets())),
		Cap: cfg.MaxPages, Pace: q.pace, Pin: crawl.PinRobots,
	}
	if shared, ok := cfg.Store.(sharedstore.Store); ok {
		if err := q.joinFleet(shared, bounds); err != nil {
			return nil, err
		}
		return q, nil
	}
	q.scheduler = scheduler.New[*Task[W]](q.store, bounds)
	if cfg.Store != nil {
		if err := q.resume(); err != nil {
			return nil, err
		}
	}
	return q, nil
}

func (q *Queue[W]) pace(host string) (due time.Time, parallel int) {
	status := q.crawl.Limiter.Status(host)
	if status.GaveUp { // its jobs fail at once
		return time.Time{}, status.Parallel
	}
	return status.Due, status.Parallel
}

// Seen reports whether a job with this key was added, or a redirect has ended there.
// In a fleet it knows only of what this process did lately.
func (q *Queue[W]) Seen(key frontier.Key) bool {
	if q.fleet != nil {
		return q.fleet.recent.has(key)
	}
	return q.store.Marked(key)
}

// Add queues a job, unless its key was seen before and repeat is not set. It returns
// "" or the reason why it did not. An error also stops the queue.
func (q *Queue[W]) Add(job frontier.Job, repeat bool) (reason string, err error) {
	if q.fleet != nil {
		return q.addShared(job, repeat)
	}
	var last bool
	job.Lane, last = q.laneFor(job)
	if q.cfg.Store == nil && q.cfg.MaxPages > 0 && job.Lane != frontier.Bulk &&
		q.scheduler.HasBacklog(job.Host, job.Lane, q.cfg.MaxPages, q.cfg.MaxPages+spareLinks) && !q.Seen(job.Key) {
		q.Drop(job, fetch.ReasonMaxPages)
		return fetch.ReasonMaxPages, nil
	}
	if !q.store.Mark(job.Key) && !repeat {
		return fetch.ReasonDuplicate, nil
	}
	if err := q.store.Add(job); err != nil {
		return fetch.ReasonError, q.Fail(err)
	}
	q.crawl.Tracker.Queue(job.Host)
	q.scheduler.Added(job.Host, job.Lane, 1)
	if last {
		q.scheduler.SetLast(job.Host, job.Lane, true)
	}
	return "", nil
}

// Drop counts a URL that is never queued, once. Its URL must hold no password.
func (q *Queue[W]) Drop(job frontier.Job, reason string) {
	if q.dropped.Add(job.Key) {
		q.crawl.Tracker.Drop(reason, 1)
		if event := q.crawl.Note("drop", job.Host, reason); event.Enabled() {
			event.Str("url", safetext.Clean(job.URL, 2048)).Msg("leaving out URLs")
		}
	}
}

// Full reports whether the host's scope has reached MaxPages.
func (q *Queue[W]) Full(host string) bool { return q.scheduler.Full(host) }

// Size returns how many jobs wait.
func (q *Queue[W]) Size() int {
	if q.fleet != nil {
		unclaimed, _ := q.fleet.store.Size() // Run reports a store that fails
		return unclaimed + q.scheduler.Size()
	}
	return q.scheduler.Size()
}

// PutNote saves a name that Config.Note is told of after a restart.
func (q *Queue[W]) PutNote(topic, name string) error {
	return q.Fail(q.store.PutNote(topic, name, nil))
}

// Sync returns when all that was added is safe in the store.
func (q *Queue[W]) Sync() error { return q.Fail(q.store.Sync()) }

// Fail stops the queue if err is not nil, and returns it.
func (q *Queue[W]) Fail(err error) error {
	if err == nil {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.err = cmp.Or(q.err, err)
	if q.cancel != nil {
		q.cancel()
	}
	return err
}

// Run runs jobs until none is left, ctx ends, Stop is called or something fails. Only the last is an error.
func (q *Queue[W]) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	q.mu.Lock()
	q.cancel = cancel
	q.mu.Unlock()
	if q.fleet != nil {
		q.runInFleet(ctx)
	} else {
		q.runJobs(ctx)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	err := q.err
	q.cancel, q.err = nil, nil
	return err
}

func (q *Queue[W]) runJobs(ctx context.Context) {
	if q.Sync() == nil {
		_ = q.Fail(q.scheduler.Run(ctx, func(t *scheduler.Task[*Task[W]]) scheduler.Next { return q.run(ctx, t) }))
		_ = q.Sync()
	}
}

// Stop lets the jobs that are running finish, and makes Run start no other.
func (q *Queue[W]) Stop() {
	if q.fleet != nil {
		q.fleet.stopping.Store(true)
	}
	q.scheduler.Stop()
}

func (q *Queue[W]) running() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.cancel != nil
}
