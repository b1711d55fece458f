// Package frontier keeps a line of URLs for each host and starts only what is
// due, so that a host which must wait ties up no goroutine.
package frontier

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// Config sets a Frontier's bounds.
type Config struct {
	// Workers bounds the jobs that run at once, and Parallel those of one host.
	Workers, Parallel int
	// Cap bounds the items started in one scope. Zero means no bound.
	Cap  int
	Pace func(host string) limits.HostStatus
	// OverCap is given each item that the cap leaves out. It must not call the Frontier.
	OverCap func(host string, item Item)
}

// Job is an item, or some other request to a host, from its first turn to its end.
type Job[T any] struct {
	Item
	// Host is the one that the item was added under.
	Host string
	// Work is the caller's own state for the job.
	Work T

	scope *scope[T] // nil unless it counts towards a cap
	after int       // as a retry, it waits until its line has given out this many items
}

// Next says what becomes of a job after a turn. The zero value ends it.
type Next struct {
	// Host is where the job goes on, at the front of the line unless Back is set.
	Host string
	Back bool
	// NotBefore is set when the job found its host not due.
	NotBefore time.Time
	// Unrequested gives an ended job's share of the cap back.
	Unrequested bool
}

// scope counts towards one cap.
type scope[T any] struct {
	started int
	// open is the started items that have not ended, and may still give their share back.
	open   int
	parked []*line[T]
}

// Frontier schedules jobs that carry a T. It is safe for concurrent use.
type Frontier[T any] struct {
	cfg    Config
	wake   chan struct{}
	waited atomic.Int64

	mu      sync.Mutex
	lines   map[string]*line[T]
	scopes  map[string]*scope[T]
	waiting dueHeap[T]
	// warm and fresh hold the lines that are due.
	warm, fresh []*line[T]
	picks       int
	running     int
	closed      bool
}

// New returns an empty Frontier.
func New[T any](cfg Config) *Frontier[T] {
	return &Frontier[T]{cfg: cfg, wake: make(chan struct{}, 1), lines: map[string]*line[T]{}, scopes: map[string]*scope[T]{}}
}

// Add puts an item at the back of its lane. accept runs first, unless the crawl
// has ended, and no job can start or end meanwhile.
func (f *Frontier[T]) Add(host string, item Item, accept func()) (added bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return false
	}
	accept()
	l := f.line(host)
	if item.Bulk {
		l.bulk.push(item)
	} else {
		l.discovered.push(item)
	}
	f.schedule(l)
	return true
}

// AddWork puts a job that is not a page at the front of a host's line. No cap counts it.
func (f *Frontier[T]) AddWork(host string, work T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	l := f.line(host)
	l.front = append(l.front, &Job[T]{Host: l.host, Work: work})
	f.schedule(l)
}

// Charge counts a page of an earlier run towards its scope's cap.
func (f *Frontier[T]) Charge(host string) {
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
	s := f.scope(host)
	return s != nil && s.started >= f.cfg.Cap
}

// Waited returns the time that hosts with work have spent not being due.
func (f *Frontier[T]) Waited() time.Duration { return time.Duration(f.waited.Load()) }

func (f *Frontier[T]) line(host string) *line[T] {
	l := f.lines[host]
	if l == nil {
		l = &line[T]{host: strings.Clone(host), scope: f.scope(host)}
		f.lines[l.host] = l
	}
	return l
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
