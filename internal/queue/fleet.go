package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/queue/keyset"
	"github.com/collycrawl/collycrawl/internal/queue/scheduler"
	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

const (
	// A job that must wait longer than this no longer counts against what its process may claim.
	longWait = time.Second
	// outagePause is the time between two tries to reach a shared store.
	outagePause = 200 * time.Millisecond
)

// fleet is what a queue on a shared store has besides. Jobs go to the store, and the
// scheduler has only those that this process has claimed.
type fleet struct {
	store      sharedstore.Store
	claimLimit int
	recent     recentKeys
	counts     countMirror
	stopping   atomic.Bool
}

// joinFleet is resume for a shared store.
func (q *Queue) joinFleet(store sharedstore.Store, bounds scheduler.Config) error {
	if q.cfg.SkipTraps {
		return errors.New("a shared crawl cannot skip traps, since no worker sees all the pages of a kind")
	}
	// Workers that split a host's pages must share its pace, also if the user has not asked for that.
	if pacer, ok := store.(interface{ Pace() limits.Store }); ok && !q.crawl.Limiter.Shared() {
		q.crawl.Limiter.Configure(limits.WithStore(pacer.Pace()))
	}
	q.fleet = &fleet{store: store, claimLimit: bounds.MaxRunning, counts: countMirror{tracker: q.crawl.Tracker}}
	bounds.Cap = 0 // the store keeps it
	q.scheduler = scheduler.New[*Task](store, bounds)
	if err := q.fleet.counts.update(store); err != nil {
		return err
	}
	if stats := q.crawl.Tracker.Stats(); stats.Read+stats.Failed+stats.Skipped+stats.Queued > 0 {
		q.crawl.Settings().Log.Info().Str("event", "resume").Int("done", stats.Read+stats.Failed+stats.Skipped).Int("pending", stats.Queued).
			Msg("joining the shared crawl")
	}
	return q.loadSharedNotes()
}

func (q *Queue) loadSharedNotes() error {
	return q.store.Load(frontier.Loader{Note: func(topic, name string, value []byte) error {
		if topic != topicListings {
			return q.cfg.Restored.Note(topic, name, value)
		}
		var saved savedListing
		if origin, err := url.Parse(name); err == nil && json.Unmarshal(value, &saved) == nil && saved.Found {
			q.crawl.Tracker.Expect(urls.Host(origin), 0)
		}
		q.noteFaults(name, saved.Faults)
		return nil
	}})
}

// addShared cannot tell whether another process has added the job. The store drops it then.
func (q *Queue) addShared(job frontier.Job, repeat bool) (reason string, err error) {
	switch isNew := q.fleet.recent.add(job.Key); {
	case repeat:
		err = q.store.Add(job)
	case isNew:
		err = q.fleet.store.AddOnce(job)
	default:
		return fetch.ReasonDuplicate, nil
	}
	if err != nil {
		return fetch.ReasonError, q.Fail(err)
	}
	return "", nil
}

// runInFleet runs jobs until the whole fleet has none left.
func (q *Queue) runInFleet(ctx context.Context) {
	f := q.fleet
	f.store.WaitWhile(ctx)
	q.scheduler.KeepOpen(true)
	// Claiming renews the leases, so it goes on until the last job has ended, even after ctx has.
	feeding, stop := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	wg.Go(func() { q.claimJobs(feeding, ctx) })
	wg.Go(func() { q.followCounts(feeding) })
	q.runJobs(ctx)
	stop()
	wg.Wait()
	f.stopping.Store(false)
	if err := f.counts.update(f.store); !errors.Is(err, sharedstore.ErrUnavailable) {
		_ = q.Fail(err)
	}
}

// claimJobs feeds the scheduler until ctx ends. It takes no more jobs once the run has ended.
func (q *Queue) claimJobs(ctx, run context.Context) {
	f, log := q.fleet, q.crawl.Settings().Log
	var jobs []frontier.Job
	for away := false; ctx.Err() == nil; {
		limit := f.claimLimit
		if f.stopping.Load() || run.Err() != nil {
			limit = 0
		}
		claimed, err := f.store.Claim(ctx, limit, q.cfg.MaxPages)
		q.postponeOverCap(claimed.OverCap)
		// A job may need a note that was put before it, such as that its host is in scope.
		if jobs = append(jobs, claimed.Jobs...); len(jobs) > 0 || claimed.Done {
			notesErr := q.loadSharedNotes()
			if notesErr == nil {
				q.schedule(jobs)
				jobs = nil
			}
			err = cmp.Or(err, notesErr)
		}
		q.scheduler.KeepOpen(!claimed.Done)

		unavailable := errors.Is(err, sharedstore.ErrUnavailable)
		switch {
		case unavailable && !away:
			log.Warn().Str("event", "queue-lost").Err(err).Msg("keeping what was found, and waiting for the shared queue")
		case err == nil && away:
			log.Info().Str("event", "queue-back").Msg("the shared queue is back")
		case !unavailable:
			_ = q.Fail(err)
		}
		if away = unavailable; err != nil {
			time.Sleep(outagePause)
		}
	}
	q.schedule(jobs) // for the next Run
}

func (q *Queue) schedule(jobs []frontier.Job) {
	for _, job := range jobs {
		q.scheduler.Added(job.Host, job.Lane, 1)
	}
}

func (q *Queue) postponeOverCap(jobs []frontier.Job) {
	for _, job := range jobs {
		if job.Named && q.cfg.NamedPastCap {
			q.fleet.store.KeepOverCap(job)
			q.crawl.Tracker.LiftCap(job.Host)
			q.scheduler.Added(job.Host, job.Lane, 1)
			continue
		}
		if q.overCap(job) != nil {
			return
		}
		result := frontier.Result{Job: job, Reason: fetch.ReasonMaxPages}
		if job.Named {
			result.Outcome = progress.Skipped
		}
		_ = q.Fail(q.fleet.store.Postpone(result))
	}
}

// endShared saves a job's end. The tracker learns of it from the store, like those of other processes.
func (q *Queue) endShared(result frontier.Result, again bool) {
	q.leaveShared(result.Job)
	if again {
		_ = q.Fail(q.fleet.store.Postpone(result))
	} else {
		_ = q.Fail(q.store.Finish(result))
	}
	_ = q.Sync()
}

// beforeSharedWait keeps a job that waits long, or for another host, from holding up its own host or its process.
func (q *Queue) beforeSharedWait(job frontier.Job, host string, behind bool) {
	if host != job.Host || behind || time.Until(q.crawl.Limiter.Status(host).Due) > longWait {
		q.leaveShared(job)
	}
}

// leaveShared lets any process claim the next job of this job's host, once that host is due.
func (q *Queue) leaveShared(job frontier.Job) {
	status := q.crawl.Limiter.Status(job.Host)
	pace := sharedstore.HostPace{Interval: status.Interval, Parallel: status.Parallel}
	if !status.GaveUp { // or else its jobs fail at once
		pace.Due = status.Due
	}
	q.fleet.store.LeaveHost(job, pace)
}

// mostRecentKeys take about 40 MB.
const mostRecentKeys = 4 << 20

// recentKeys spares a shared store the links that every page of a site has. The store has
// the whole seen set, so this one may start afresh when it is large. Its zero value is empty.
type recentKeys struct {
	mu   sync.Mutex
	keys keyset.Set[frontier.Key]
	size int
}

// add reports whether key is new.
func (r *recentKeys) add(key frontier.Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.size >= mostRecentKeys {
		r.keys, r.size = keyset.Set[frontier.Key]{}, 0
	}
	isNew := r.keys.Add(key)
	if isNew {
		r.size++
	}
	return isNew
}

func (r *recentKeys) has(key frontier.Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.keys.Has(key)
}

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
				added += n - before.Ended[ending]
				for range before.Ended[ending] - n {
					m.tracker.Reopen(now.Host, ending.Outcome, ending.Reason)
				}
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
