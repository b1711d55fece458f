// Package fetchcache keeps the results of slow fetches, with one fetch for each
// key however many callers wait for it.
package fetchcache

import (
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

// Fetch gets a value. If hasStale, stale is the key's previous value. A failure
// that callers should see is part of V.
//
// ctx has the values of the first caller's context, and ends when no caller waits
// any more; the result is then dropped.
type Fetch[V any] func(ctx context.Context, stale V, hasStale bool) Result[V]

// Cache is a store bounded in bytes that first drops the least recently used
// values. It is safe for concurrent use, and runs no goroutine between fetches.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex // never held while waiting
	store   store[K, V]
	flights map[K]*flight[V]
	sweeper *time.Timer // nil while there is nothing to expire
	sweepAt time.Time
}

// flight is a fetch under way.
type flight[V any] struct {
	done    chan struct{}
	value   V    // set before done is closed
	shared  bool // whether value is for every waiter; false if the fetch panicked
	waiters int
	cancel  context.CancelFunc // nil if the first caller cannot leave
}

// New returns a cache that holds about maxBytes at most.
func New[K comparable, V any](maxBytes int) *Cache[K, V] {
	return &Cache[K, V]{
		store:   store[K, V]{entries: map[K]*entry[K, V]{}, maxBytes: maxBytes, pins: map[string]*pin{}},
		flights: map[K]*flight[V]{},
	}
}

// Pin keeps a group's values, present and future, from being dropped for room,
// until each Pin of it is undone. They still expire. A second unpin does nothing.
func (c *Cache[K, V]) Pin(group string) (unpin func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store.pin(group)
	pinned := true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if pinned {
			pinned = false
			c.store.unpin(group)
		}
	}
}

// Peek returns key's value if it is within its lifetime. It never waits.
func (c *Cache[K, V]) Peek(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.store.use(key); e != nil && e.fresh() {
		return e.value, true
	}
	return value, false
}

// Get returns key's value, from the cache, from the fetch under way, or by
// starting fetch. It fails only when ctx ends first, with ctx's error.
func (c *Cache[K, V]) Get(ctx context.Context, key K, fetch Fetch[V]) (value V, err error) {
	if err := ctx.Err(); err != nil {
		return value, err
	}
	c.mu.Lock()
	previous := c.store.use(key)
	if previous != nil && previous.fresh() {
		c.mu.Unlock()
		return previous.value, nil
	}
	f, joined := c.flights[key]
	if joined {
		f.waiters++
		c.mu.Unlock()
	} else {
		f = c.start(ctx, key, fetch, previous)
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

// start needs c.mu, and unlocks it. A caller that cannot leave does the fetch
// itself, so that it can recover from a panic in it.
func (c *Cache[K, V]) start(ctx context.Context, key K, fetch Fetch[V], previous *entry[K, V]) *flight[V] {
	f := &flight[V]{done: make(chan struct{}), waiters: 1}
	if ctx.Done() != nil {
		ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
	}
	c.flights[key] = f
	c.mu.Unlock()

	if f.cancel == nil {
		c.run(ctx, key, f, fetch, previous)
		return f
	}
	go func() {
		defer f.cancel()
		c.run(ctx, key, f, fetch, previous)
	}()
	return f
}

func (c *Cache[K, V]) run(ctx context.Context, key K, f *flight[V], fetch Fetch[V], previous *entry[K, V]) {
	var result Result[V]
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.forget(key, f) && f.shared {
			c.sweepBy(c.store.put(key, result))
		}
		close(f.done)
	}()
	var stale V
	hasStale := previous != nil && time.Now().Before(previous.keepUntil)
	if hasStale {
		stale = previous.value
	}
	result = fetch(ctx, stale, hasStale)
	f.value, f.shared = result.Value, result.Lifetime > 0
}

func (c *Cache[K, V]) leave(key K, f *flight[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.waiters--
	if f.waiters == 0 {
		c.forget(key, f)
		f.cancel()
	}
}

// forget reports whether f was still key's flight. It needs c.mu.
func (c *Cache[K, V]) forget(key K, f *flight[V]) bool {
	if c.flights[key] != f {
		return false
	}
	delete(c.flights, key)
	return true
}
