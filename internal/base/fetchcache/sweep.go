package fetchcache

import (
	"runtime"
	"time"
	"weak"
)

// sweepGap is the least time between two sweeps.
const sweepGap = time.Minute

// sweepBy sees to it that a sweep runs at deadline, or within sweepGap of it.
// It needs c.mu.
func (c *Cache[K, V]) sweepBy(deadline time.Time) {
	wait := max(time.Until(deadline), sweepGap)
	at := time.Now().Add(wait)
	if c.sweeper != nil {
		if !at.Before(c.sweepAt) {
			return
		}
		c.sweeper.Stop()
	}
	// The timer must not keep alive a cache that its owner has dropped.
	self := weak.Make(c)
	c.sweepAt = at
	c.sweeper = time.AfterFunc(wait, func() {
		if c := self.Value(); c != nil {
			c.sweep()
		}
	})
}

// sweep drops the entries whose time is up. It lets go of the lock after each
// entry, so that no caller waits for the whole walk; a map may change while it
// is ranged over.
func (c *Cache[K, V]) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sweeper != nil {
		c.sweeper.Stop()
		c.sweeper = nil
	}
	now := time.Now()
	for _, e := range c.store.entries {
		if e.keepUntil.After(now) {
			c.sweepBy(e.keepUntil)
		} else {
			c.store.remove(e)
		}
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
	}
}
