package fetchcache

import (
	"container/list"
	"runtime"
	"sync"
	"time"
	"weak"
)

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
