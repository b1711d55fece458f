// Package fetchcache keeps the results of slow fetches, with one fetch for each
// key however many callers wait for it.
package fetchcache

import (
	"container/list"
	"context"
	"runtime"
	"sync"
	"time"
	"weak"

	"github.com/collycrawl/collycrawl/internal/fetch/retry"
)

// Result is a fetched value and the terms on which it is kept.
type Result[V any] struct {
	Value V
	// Size is the bytes that the value and its key point to. The cache adds its
	// own bookkeeping.
	Size int
	// Group is the name under which Pin keeps the value.
	Group string
	// Lifetime is how long the value is handed out. With zero, only the caller
	// that started the fetch gets it: other waiters fetch for themselves, and an
	// older value stays as it is.
	Lifetime time.Duration
	// KeepStale is how long after its Lifetime the next Fetch can still see it.
	KeepStale time.Duration
}

// Fetch gets a value. stale is the key's previous value, or the zero V. A failure
// that callers should see is part of V.
//
// ctx has the values of the first caller's context, and ends when no caller waits
// any more; the result is then dropped.
type Fetch[V any] func(ctx context.Context, stale V) Result[V]

// Cache is a store bounded in bytes that first drops the least recently used
// values. It is safe for concurrent use, and runs no goroutine between fetches.
type Cache[V any] struct {
	mu       sync.Mutex // never held while waiting
	entries  map[string]*entry[V]
	flights  map[string]*flight[V]
	sweeping bool // whether a sweep is due or under way

	// The entries of a pinned group are kept apart from byUse, and do not count.
	byUse           list.List // of *entry, most recently used first
	bytes, maxBytes int       // of the entries in byUse
	pins            map[string]*pin
}

// flight is a fetch under way.
type flight[V any] struct {
	done    chan struct{}
	value   V    // set before done is closed
	shared  bool // whether value is for every waiter; false if the fetch panicked
	waiters int
	cancel  context.CancelFunc
}

// New returns a cache that holds about maxBytes at most.
func New[V any](maxBytes int) *Cache[V] {
	return &Cache[V]{entries: map[string]*entry[V]{}, flights: map[string]*flight[V]{}, pins: map[string]*pin{}, maxBytes: maxBytes}
}

// Peek returns key's value if it is within its lifetime. It never waits.
func (c *Cache[V]) Peek(key string) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.use(key); e != nil && e.fresh() {
		return e.value, true
	}
	return value, false
}

// Get returns key's value, from the cache, from the fetch under way, or by
// starting fetch. It fails only when ctx ends or its crawl is shut down first.
func (c *Cache[V]) Get(ctx context.Context, key string, fetch Fetch[V]) (value V, err error) {
	if err := ctx.Err(); err != nil {
		return value, err
	}
	c.mu.Lock()
	previous := c.use(key)
	if previous != nil && previous.fresh() {
		c.mu.Unlock()
		return previous.value, nil
	}
	f, joined := c.flights[key]
	var detached context.Context
	if !joined {
		f = &flight[V]{done: make(chan struct{})}
		detached, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
		c.flights[key] = f
	}
	f.waiters++
	c.mu.Unlock()

	switch {
	case joined:
	case ctx.Done() == nil:
		// This caller can never give up, so it fetches in its own goroutine, where it can recover from a panic.
		c.run(ctx, key, f, fetch, previous)
	default:
		go c.run(detached, key, f, fetch, previous)
	}
	retry.Sleep(ctx, time.Time{}, f.done)
	select {
	case <-f.done:
		if joined && !f.shared {
			return c.Get(ctx, key, fetch)
		}
		return f.value, nil
	default:
		c.leave(key, f)
		return value, retry.Ended(ctx)
	}
}

// Put keeps a value that was fetched under another key.
func (c *Cache[V]) Put(key string, result Result[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.put(key, result)
}

func (c *Cache[V]) run(ctx context.Context, key string, f *flight[V], fetch Fetch[V], previous *entry[V]) {
	var result Result[V]
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.end(key, f) && f.shared {
			c.put(key, result)
		}
		close(f.done)
	}()
	var stale V
	if previous != nil && time.Now().Before(previous.keepUntil) {
		stale = previous.value
	}
	result = fetch(ctx, stale)
	f.value, f.shared = result.Value, result.Lifetime > 0
}

func (c *Cache[V]) leave(key string, f *flight[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.waiters--
	if f.waiters == 0 {
		c.end(key, f)
	}
}

// end cancels f, and reports whether it was still key's flight. It needs c.mu.
func (c *Cache[V]) end(key string, f *flight[V]) bool {
	f.cancel()
	if c.flights[key] != f {
		return false
	}
	delete(c.flights, key)
	return true
}

// entryOverhead is about the bytes of an entry, its list element and its map slot.
const entryOverhead = 200

type entry[V any] struct {
	key                   string
	value                 V
	group                 string
	size                  int
	freshUntil, keepUntil time.Time

	pin     *pin          // nil while the entry is in byUse
	element *list.Element // in pin.entries or byUse
}

type pin struct {
	count   int
	entries list.List // of *entry
}

func (e *entry[V]) fresh() bool { return time.Now().Before(e.freshUntil) }

// Pin keeps a group's values, present and future, from being dropped for room,
// until each Pin of it is undone. They still expire. A second unpin does nothing.
func (c *Cache[V]) Pin(group string) (unpin func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pins[group] == nil {
		c.pins[group] = &pin{}
	}
	c.pins[group].count++
	return sync.OnceFunc(func() { c.unpin(group) })
}

func (c *Cache[V]) unpin(group string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pins[group]
	p.count--
	if p.count > 0 {
		return
	}
	delete(c.pins, group)
	for p.entries.Len() > 0 {
		e := p.entries.Back().Value.(*entry[V])
		c.remove(e)
		c.add(e)
	}
	c.makeRoom()
}

// The methods below need c.mu, except sweep, which takes it.

// use returns key's entry, or nil, and makes it the last to be dropped.
func (c *Cache[V]) use(key string) *entry[V] {
	e := c.entries[key]
	if e != nil && e.pin == nil {
		c.byUse.MoveToFront(e.element)
	}
	return e
}

func (c *Cache[V]) put(key string, result Result[V]) {
	if previous := c.entries[key]; previous != nil {
		c.remove(previous)
	}
	e := &entry[V]{key: key, value: result.Value, group: result.Group, size: result.Size + entryOverhead}
	e.freshUntil = time.Now().Add(result.Lifetime)
	e.keepUntil = e.freshUntil.Add(result.KeepStale)
	c.add(e)
	c.makeRoom()
	c.scheduleSweep()
}

// add files e under its group's pin, or else in byUse if it can ever fit.
func (c *Cache[V]) add(e *entry[V]) {
	e.pin = c.pins[e.group]
	switch {
	case e.pin != nil:
		e.element = e.pin.entries.PushFront(e)
	case e.size <= c.maxBytes:
		e.element = c.byUse.PushFront(e)
		c.bytes += e.size
	default:
		return
	}
	c.entries[e.key] = e
}

func (c *Cache[V]) remove(e *entry[V]) {
	delete(c.entries, e.key)
	if e.pin != nil {
		e.pin.entries.Remove(e.element)
		return
	}
	c.byUse.Remove(e.element)
	c.bytes -= e.size
}

func (c *Cache[V]) makeRoom() {
	for c.bytes > c.maxBytes {
		oldest := c.byUse.Back().Value.(*entry[V])
		c.remove(oldest)
		if c.pins[oldest.group] != nil { // pinned since it was stored
			c.add(oldest)
		}
	}
}

// sweepGap is the time between two sweeps.
const sweepGap = time.Minute

// scheduleSweep sets a timer only while there are entries.
func (c *Cache[V]) scheduleSweep() {
	if c.sweeping || len(c.entries) == 0 {
		return
	}
	c.sweeping = true
	self := weak.Make(c) // the timer must not keep alive a cache that its owner has dropped
	time.AfterFunc(sweepGap, func() {
		if c := self.Value(); c != nil {
			c.sweep()
		}
	})
}

// sweep drops the entries whose time is up. It lets go of the lock after each
// entry, so that no caller waits for the whole walk; a map may change while it
// is ranged over.
func (c *Cache[V]) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for _, e := range c.entries {
		if !e.keepUntil.After(now) {
			c.remove(e)
		}
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
	}
	c.sweeping = false
	c.scheduleSweep()
}
