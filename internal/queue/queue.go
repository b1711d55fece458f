// Package queue joins a scheduler and its store to a crawl's pace, counters and sitemaps.
// It leaves to its caller only how a page is requested, and what is done with it.
package queue

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/filelimit"
	"github.com/collycrawl/collycrawl/internal/queue/keyset"
	"github.com/collycrawl/collycrawl/internal/queue/scheduler"
	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
	"github.com/collycrawl/collycrawl/internal/queue/traps"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/progress"
)

const (
	defaultWorkers = 256
	// maxRunning bounds goroutines and sockets when many hosts hang.
	maxRunning = 2048
	// Without a store, a host's links are not kept past this many more than the cap
	// can take. The margin is for links that robots.txt refuses, which do not count.
	spareLinks = 50_000
)

// Config is a queue's settings, and what its caller does with the jobs.
type Config struct {
	// Store is nil for a queue that lives in memory.
	Store frontier.Store
	// Workers, if set, bounds the jobs that run at once, however slow they are.
	Workers int
	// MaxPages is the most pages requested in a scope, or 0.
	MaxPages int
	// HostMaxPages takes its place for some hosts, each of which is counted alone.
	HostMaxPages map[string]int
	// NamedPastCap has named URLs requested even when MaxPages is reached.
	NamedPastCap bool
	// SkipTraps drops the links of a kind that has proved to hold nothing new. Otherwise they only go last.
	SkipTraps bool
	// LimitsDepth reports whether the caller stops following links at some depth.
	LimitsDepth func() bool

	// Page runs a job from its start to its end, with ctx for its requests. After an
	// error the job stays in the queue, which stops unless ctx has ended.
	Page func(ctx context.Context, t *Task) (End, error)
	// OverCap is given each named URL that MaxPages leaves out. Those count as skipped, and others as dropped.
	OverCap func(frontier.Job) error
	// Left is told of each job that will not run again in this process, as one that has failed may.
	Left func(frontier.Job)
	// Listing prepares the reading of an origin's sitemaps.
	Listing func(origin *url.URL) (fetch.Chain, *fetch.Listing, error)
	// Restored is told of the results in the store, and of the notes that are not the queue's own.
	// In a fleet, notes keep coming while the queue runs.
	Restored frontier.Loader
}

// Queue is safe for concurrent use.
type Queue struct {
	cfg       Config
	crawl     *fetch.Crawl
	store     frontier.Store
	scheduler *scheduler.Scheduler[*Task]
	fleet     *fleet // nil unless the store is shared
	traps     *traps.Learner
	dropped   keyset.Set[frontier.Key]
	listed    sync.Map // of the origins whose sitemaps are read or queued
	faults    sync.Map // of each listing's Faults, by its name

	leftovers atomic.Pointer[leftovers]

	failures   failures
	savingPace sync.Mutex
	stopped    context.Context // ends with Stop

	mu sync.Mutex
	// cancel ends a Run at once, and stop only the tasks that have sent nothing yet. They are nil unless it runs.
	cancel, stop context.CancelFunc
	err          error
}

// New returns a queue that goes on from what cfg.Store holds.
func New(crawl *fetch.Crawl, cfg Config) (*Queue, error) {
	q := &Queue{cfg: cfg, crawl: crawl, store: cfg.Store}
	if cfg.Store == nil {
		q.store = &scheduler.MemoryStore{}
	}
	q.traps = traps.New(func(address string) bool { return q.Seen(frontier.KeyOf(address)) })
	if cfg.MaxPages > 0 && len(cfg.HostMaxPages) == 0 { // the tracker's estimate knows only one cap
		crawl.Tracker.SetCap(cfg.MaxPages)
	}
	bounds := scheduler.Config{
		Workers: cmp.Or(cfg.Workers, defaultWorkers), MaxRunning: cmp.Or(cfg.Workers, min(maxRunning, filelimit.Sockets())),
		Cap: cfg.MaxPages, HostCaps: cfg.HostMaxPages, TryTurn: crawl.Limiter.TryTurn, Parallel: func(host string) int { return crawl.Limiter.Status(host).Parallel },
		Pin: crawl.PinRobots,
	}
	if shared, ok := cfg.Store.(sharedstore.Store); ok {
		if len(cfg.HostMaxPages) > 0 {
			return nil, errors.New("a shared crawl counts pages by domain, and cannot give a host its own cap")
		}
		if err := q.joinFleet(shared, bounds); err != nil {
			return nil, err
		}
		return q, nil
	}
	q.scheduler = scheduler.New[*Task](q.store, bounds)
	if cfg.Store != nil {
		if err := q.resume(); err != nil {
			return nil, err
		}
	}
	return q, nil
}

// Seen reports whether a job with this key was added, or a redirect has ended there.
// In a fleet it knows only of what this process did lately.
func (q *Queue) Seen(key frontier.Key) bool {
	if q.fleet != nil {
		return q.fleet.recent.has(key)
	}
	return q.store.Marked(key)
}

// Add queues a job, unless its key was seen before and repeat is not set. It returns
// "" or the reason why it did not. An error also stops the queue.
func (q *Queue) Add(job frontier.Job, repeat bool) (reason string, err error) {
	if q.fleet != nil {
		return q.addShared(job, repeat)
	}
	var last bool
	job.Lane, last = q.laneFor(job)
	if limit := q.maxPages(job.Host); q.cfg.Store == nil && limit > 0 && job.Lane != frontier.Bulk &&
		q.scheduler.HasBacklog(job.Host, job.Lane, limit, limit+spareLinks) && !q.Seen(job.Key) {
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

// Drop counts a URL that is never queued, once in all runs on a store.
func (q *Queue) Drop(job frontier.Job, reason string) {
	if !q.dropped.Add(job.Key) {
		return
	}
	if q.cfg.Store != nil && q.fleet == nil {
		_ = q.Fail(q.store.PutNote(topicDropped, keyName(job.Key)+" "+reason, nil))
	}
	q.crawl.Tracker.Drop(reason, 1)
	// Links to other sites need no attention, and a line for each host would bury what does.
	if reason == progress.OutOfScope && q.crawl.Settings().Log.GetLevel() > zerolog.DebugLevel {
		return
	}
	withURL(q.crawl.Note("drop", job.Host, reason), job.URL).Msg("leaving out URLs")
}

// withURL adds a job's URL to a log event, without any password.
func withURL(event *zerolog.Event, address string) *zerolog.Event {
	if event.Enabled() {
		if u, err := url.Parse(address); err == nil {
			event.Str("url", safetext.URL(u))
		}
	}
	return event
}

// maxPages returns the cap that holds for a host, or 0.
func (q *Queue) maxPages(host string) int {
	if limit, own := q.cfg.HostMaxPages[host]; own {
		return limit
	}
	return q.cfg.MaxPages
}

// Full reports whether the host's scope has reached MaxPages.
func (q *Queue) Full(host string) bool { return q.scheduler.Full(host) }

// Size returns how many jobs wait.
func (q *Queue) Size() int {
	if q.fleet != nil {
		unclaimed, _ := q.fleet.store.Size() // Run reports a store that fails
		return unclaimed + q.scheduler.Size()
	}
	return q.scheduler.Size()
}

// HasWork reports whether a job waits, or sitemaps are still to be read.
func (q *Queue) HasWork() bool { return q.Size() > 0 || q.scheduler.HasBegun() }

// Sync returns when all that was added is safe in the store.
func (q *Queue) Sync() error { return q.Fail(q.store.Sync()) }

// Fail stops the queue if err is not nil, and returns it.
func (q *Queue) Fail(err error) error {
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
func (q *Queue) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopped, stop := context.WithCancel(context.Background())
	defer stop()
	q.mu.Lock()
	q.cancel, q.stop, q.stopped = cancel, stop, stopped
	if q.err != nil { // from before it ran
		cancel()
	}
	q.mu.Unlock()
	q.reopenLeftovers()
	undo, shutDown := q.crawl.StopAtShutdown(func() {
		q.Stop()
		q.crawl.CancelAfterGrace(cancel)
	})
	defer undo()
	switch {
	case shutDown != nil:
	case q.fleet != nil:
		q.runInFleet(ctx)
	default:
		q.runJobs(ctx)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	err := q.err
	q.cancel, q.stop, q.err = nil, nil, nil
	return err
}

func (q *Queue) runJobs(ctx context.Context) {
	if q.Sync() == nil {
		_ = q.Fail(q.scheduler.Run(ctx, func(t *scheduler.Task[*Task]) scheduler.Next { return q.run(ctx, t) }))
		_ = q.Sync()
	}
}

// Stop lets the jobs that are running finish, and makes Run start no other.
func (q *Queue) Stop() {
	if q.fleet != nil {
		q.fleet.stopping.Store(true)
	}
	q.scheduler.Stop()
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stop != nil {
		q.stop()
	}
}

func (q *Queue) running() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.cancel != nil
}
