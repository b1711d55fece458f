// Package frontier decides who goes next. It keeps a queue for each host and starts
// only what is due, so that a host which must wait ties up no goroutine.
//
// Colly programs use it through extensions.Queue, and meet this package only to
// choose or write a [Store].
package frontier

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/timeheap"
	"github.com/collycrawl/collycrawl/progress"
)

// Config sets a Frontier's bounds. None of its functions is called under a lock.
type Config struct {
	// Workers bounds the tasks that run at once. One that has run for a while is
	// waiting for a slow host, and gives up its place; MaxRunning bounds all together.
	Workers, MaxRunning int
	// Cap bounds the jobs started in one scope. Zero means no bound.
	Cap int
	// Pace says when a host is due, and how many of its tasks may run at once.
	Pace func(host string) (due time.Time, parallel int)
	// Pin is called when work on a host begins, and its result when none is left.
	Pin func(host string) (unpin func())
}

// Task is a job, or some other work for a host, from its first run to its end.
type Task[T any] struct {
	Job
	// Work is the caller's own state.
	Work T
	// OverCap is set for a job that the cap leaves out. It is run only to be accounted for.
	OverCap bool
	// Due is the time for which the task waited before this run, and Waited how long.
	Due    time.Time
	Waited time.Duration

	frontier *Frontier[T]
	on       *hostQueue[T] // where it runs, and nil once it has left its place
	hadTurn  bool
	scope    *scope[T] // nil unless it counts towards a cap
	after    int       // as a retry, it waits until its host has given out this many jobs
}

// Next says what becomes of a task after a run. The zero value ends it.
type Next struct {
	// Host is where the task goes on, at the front of the queue unless Back is set.
	Host string
	Back bool
	// NotBefore keeps that host waiting, even if it is due.
	NotBefore time.Time
	// Unrequested gives an ended job's share of the cap back.
	Unrequested bool
}

// Frontier schedules the jobs of a Store, each with a T of the caller's. It is safe for concurrent use.
type Frontier[T any] struct {
	cfg   Config
	store Store
	wake  chan struct{}

	mu      sync.Mutex
	hosts   map[string]*hostQueue[T]
	scopes  map[string]*scope[T]
	waiting timeheap.Heap[*hostQueue[T]]
	// warm and fresh hold the hosts that are ready.
	warm, fresh []*hostQueue[T]
	picks       int
	size        int

	workers, stalled int
	stopping, open   bool
	err              error
}

// New returns a Frontier that knows of none of the store's jobs yet.
func New[T any](store Store, cfg Config) *Frontier[T] {
	return &Frontier[T]{
		cfg: cfg, store: store, wake: make(chan struct{}, 1),
		hosts: map[string]*hostQueue[T]{}, scopes: map[string]*scope[T]{},
	}
}

// Added says that the store has more jobs in a lane.
func (f *Frontier[T]) Added(host, lane string, jobs int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	h := f.host(host)
	h.lane(lane).jobs += jobs
	h.jobs += jobs
	f.size += jobs
	if h.state == idle {
		f.schedule(h)
	}
}

// AddWork puts a task that is no job at the front of a host's queue. No cap counts it.
func (f *Frontier[T]) AddWork(host string, work T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	h := f.host(host)
	h.front = append(h.front, &Task[T]{Job: Job{Host: h.name}, Work: work})
	f.schedule(h)
}

// Wake cancels the wait that a task asked for with NotBefore.
func (f *Frontier[T]) Wake(host string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if h := f.hosts[host]; h != nil {
		h.notBefore, h.woken = time.Time{}, true
		f.schedule(h)
	}
}

// Size returns how many jobs wait, for their first run or for another.
func (f *Frontier[T]) Size() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.size
}

// Backlog returns how many jobs wait in one lane.
func (f *Frontier[T]) Backlog(host, lane string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if h := f.hosts[host]; h != nil {
		return h.lane(lane).jobs
	}
	return 0
}

// Links returns how many jobs wait in all lanes but Bulk.
func (f *Frontier[T]) Links(host string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if h := f.hosts[host]; h != nil {
		return h.jobs - h.lane(Bulk).jobs
	}
	return 0
}

// SetLast makes a lane wait until the host's others are empty, or take turns again.
// It holds for as long as the host has work.
func (f *Frontier[T]) SetLast(host, lane string, last bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if h := f.hosts[host]; h != nil {
		h.lane(lane).last = last
	}
}

// CountTowardCap counts a page of an earlier run.
func (f *Frontier[T]) CountTowardCap(host string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s := f.scope(host); s != nil {
		s.started++
	}
}

// Full reports whether the host's scope has reached its cap.
func (f *Frontier[T]) Full(host string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.full(f.scope(host))
}

// The methods below need f.mu.

func (f *Frontier[T]) full(s *scope[T]) bool { return s != nil && s.started >= f.cfg.Cap }

func (f *Frontier[T]) host(name string) *hostQueue[T] {
	h := f.hosts[name]
	if h == nil {
		h = &hostQueue[T]{name: strings.Clone(name), scope: f.scope(name), parallel: 1}
		f.hosts[h.name] = h
		if h.scope != nil {
			h.scope.hosts = append(h.scope.hosts, h)
		}
	}
	return h
}

func (f *Frontier[T]) forget(h *hostQueue[T]) {
	delete(f.hosts, h.name)
	if h.scope != nil {
		h.scope.hosts = slices.DeleteFunc(h.scope.hosts, func(other *hostQueue[T]) bool { return other == h })
	}
	if h.unpin != nil {
		go h.unpin()
	}
}

// scope returns nil without a cap.
func (f *Frontier[T]) scope(host string) *scope[T] {
	if f.cfg.Cap == 0 {
		return nil
	}
	name := progress.Scope(host)
	s := f.scopes[name]
	if s == nil {
		s = &scope[T]{}
		f.scopes[strings.Clone(name)] = s
	}
	return s
}

// schedule has a worker look at h, if it has work and room for it. The worker
// finds out whether it is due.
func (f *Frontier[T]) schedule(h *hostQueue[T]) {
	if h.state == ready || h.state == starting {
		return
	}
	h.state = idle
	switch {
	case h.jobs == 0 && !h.hasBegun():
		if h.running == 0 {
			f.forget(h)
		}
		return
	case h.running >= h.parallel:
		return
	case h.warm:
		f.warm = append(f.warm, h)
	default:
		f.fresh = append(f.fresh, h)
	}
	h.state = ready
	f.nudge()
}

func (f *Frontier[T]) nudge() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}
