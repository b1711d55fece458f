// Package scheduler decides who goes next. It keeps a queue for each host, and starts a task
// only once it has the host's turn, so that a host which must wait ties up no goroutine.
//
// A task that needs another turn, for a redirect or a retry, calls [Task.Wait]. That parks
// its goroutine in the host's queue, and gives its place as a worker to another task.
package scheduler

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/timeheap"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// Refresh is the lane of jobs that have ended before. It goes ahead of the others.
const Refresh = "refresh"

// Config sets a Scheduler's bounds. None of its functions is called under a lock.
type Config struct {
	// Workers bounds the tasks that run at once. One that has run for a while is
	// waiting for a slow host, and gives up its place; MaxRunning bounds all together.
	Workers, MaxRunning int
	// Cap bounds the jobs started in one scope. Zero means no bound.
	Cap int
	// HostCaps makes each of its hosts a scope of its own, with that bound.
	HostCaps map[string]int
	// TryTurn is the Limiter's, and Parallel says how many of a host's tasks may run at once.
	TryTurn  func(ctx context.Context, host string, wake func(string)) (*limits.Turn, time.Time, error)
	Parallel func(host string) int
	// Pin is called when work on a host begins, and its result when none is left.
	Pin func(host string) (unpin func())
}

// Task is a job, or some other work for a host, from its start to its end.
type Task[T any] struct {
	frontier.Job
	// Work is the caller's own state.
	Work T
	// OverCap is set for a job that the cap leaves out. It is run only to be accounted for.
	OverCap bool

	scheduler *Scheduler[T]
	on        *hostQueue[T] // where it runs, and nil once it has left its place
	grant     grant         // until Wait hands it out
	stall     *time.Timer
	resume    chan struct{} // nil unless it is parked
	scope     *scope[T]     // nil unless it counts towards a cap
	after     int           // as a retry, it waits until its host has given out this many jobs
}

// grant is a host's turn, or the error that its requests get in place of one.
type grant struct {
	host string
	turn *limits.Turn
	err  error
}

// Next says what becomes of a task after a run.
type Next uint8

const (
	// Done ends the task.
	Done Next = iota
	// Unrequested ends it too, and gives its share of the cap back.
	Unrequested
	// Again puts it at the front of its host's queue, to be run once more in a later turn.
	Again
)

// Scheduler schedules the jobs of a Store, each with a T of the caller's. It is safe for concurrent use.
type Scheduler[T any] struct {
	cfg   Config
	store frontier.Store
	wake  chan struct{}

	mu      sync.Mutex
	hosts   map[string]*hostQueue[T]
	scopes  map[string]*scope[T]
	waiting timeheap.Heap[*hostQueue[T]]
	// warm and fresh hold the hosts that are ready.
	warm, fresh []*hostQueue[T]
	picks       int
	size        int

	// parked counts the tasks that are in Wait, and parkedFrom those of each job's own host.
	parked     int
	parkedFrom map[string]int

	workers, stalled int
	stopping, open   bool
	err              error
}

// New returns a Scheduler that knows of none of the store's jobs yet.
func New[T any](store frontier.Store, cfg Config) *Scheduler[T] {
	return &Scheduler[T]{
		cfg: cfg, store: store, wake: make(chan struct{}, 1),
		hosts: map[string]*hostQueue[T]{}, scopes: map[string]*scope[T]{}, parkedFrom: map[string]int{},
	}
}

// Added says that the store has more jobs in a lane.
func (s *Scheduler[T]) Added(host, lane string, jobs int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.host(host)
	h.lane(lane).jobs += jobs
	h.jobs += jobs
	s.size += jobs
	if h.state == idle {
		s.schedule(h)
	}
}

// AddWork puts a task that is no job at the front of a host's queue. No cap counts it.
func (s *Scheduler[T]) AddWork(host string, work T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.host(host)
	h.front = append(h.front, &Task[T]{Job: frontier.Job{Host: h.name}, Work: work})
	s.schedule(h)
}

// wakeHost has a host asked for its turn again, since that may have come sooner than it said.
func (s *Scheduler[T]) wakeHost(host string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h := s.hosts[host]; h != nil {
		h.woken = true
		s.schedule(h)
	}
}

// Size returns how many jobs wait for a turn.
func (s *Scheduler[T]) Size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size
}

// HasBegun reports whether any task that has begun, or any work from AddWork, waits for a turn.
func (s *Scheduler[T]) HasBegun() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.hosts {
		if h.hasBegun() {
			return true
		}
	}
	return false
}

// HasBacklog reports whether at least inLane jobs wait in the lane, and at least links in all the host's lanes but Bulk.
func (s *Scheduler[T]) HasBacklog(host, lane string, inLane, links int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.hosts[host]
	return h != nil && h.jobs-h.lane(frontier.Bulk).jobs >= links && h.lane(lane).jobs >= inLane
}

// SetLast makes a lane wait until the host's others are empty, or take turns again.
// It holds for as long as the host has work.
func (s *Scheduler[T]) SetLast(host, lane string, last bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h := s.hosts[host]; h != nil {
		h.lane(lane).last = last
	}
}

// CountTowardCap counts n more pages of earlier runs, or fewer.
func (s *Scheduler[T]) CountTowardCap(host string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sc := s.scope(host); sc != nil {
		sc.started += n
	}
}

// Full reports whether the host's scope has reached its cap.
func (s *Scheduler[T]) Full(host string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.full(s.scope(host))
}

// The methods below need s.mu.

func (s *Scheduler[T]) full(sc *scope[T]) bool { return sc != nil && sc.started >= sc.limit }

func (s *Scheduler[T]) host(name string) *hostQueue[T] {
	h := s.hosts[name]
	if h == nil {
		h = &hostQueue[T]{name: strings.Clone(name), scope: s.scope(name), parallel: 1}
		s.hosts[h.name] = h
		if h.scope != nil {
			h.scope.hosts = append(h.scope.hosts, h)
		}
	}
	return h
}

func (s *Scheduler[T]) forget(h *hostQueue[T]) {
	delete(s.hosts, h.name)
	if h.scope != nil {
		h.scope.hosts = slices.DeleteFunc(h.scope.hosts, func(other *hostQueue[T]) bool { return other == h })
	}
	if h.unpin != nil {
		go h.unpin()
	}
}

// scope returns nil without a cap.
func (s *Scheduler[T]) scope(host string) *scope[T] {
	limit, own := s.cfg.HostCaps[host]
	if !own {
		limit = s.cfg.Cap
	}
	if limit == 0 {
		return nil
	}
	name := progress.Scope(host)
	if own {
		name = "host " + host // its domain may have the same name
	}
	sc := s.scopes[name]
	if sc == nil {
		sc = &scope[T]{limit: limit}
		s.scopes[strings.Clone(name)] = sc
	}
	return sc
}

// schedule has a worker look at h, if it has work and room for it. The worker
// finds out whether it is due.
func (s *Scheduler[T]) schedule(h *hostQueue[T]) {
	if h.state == ready || h.state == starting {
		return
	}
	h.state = idle
	switch {
	case h.jobs == 0 && !h.hasBegun():
		if h.running == 0 {
			s.forget(h)
		}
		return
	case h.running >= h.parallel:
		return
	case h.warm:
		s.warm = append(s.warm, h)
	default:
		s.fresh = append(s.fresh, h)
	}
	h.state = ready
	s.nudge()
}

func (s *Scheduler[T]) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// JobsByHost returns how many jobs wait for each host.
func (s *Scheduler[T]) JobsByHost() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	jobs := map[string]int{}
	for _, h := range s.hosts {
		jobs[h.name] += h.jobs
		for _, task := range slices.Concat(h.front, h.retries) {
			if task.Lane != "" {
				jobs[task.Host]++
			}
		}
	}
	return jobs
}
