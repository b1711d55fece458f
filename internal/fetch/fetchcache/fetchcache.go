// Package fetchcache keeps the results of slow fetches, with one fetch for each
// key however many callers wait for it.
package fetchcache

import (
	"container/list"
	"context"
	"sync"
	"time"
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
// starting fetch. It fails only when ctx ends first, with ctx's error.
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
	select {
	case <-f.done:
		if joined && !f.shared {
			return c.Get(ctx, key, fetch)
		}
		return f.value, nil
	case <-ctx.Done():
		c.leave(key, f)
		return value, ctx.Err()
	}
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
