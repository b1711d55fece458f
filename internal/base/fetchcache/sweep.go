package fetchcache

import (
	"time"
	"weak"
)

// sweepGap is the least time to the next sweep, which visits every entry.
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

func (c *Cache[K, V]) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sweeper != nil {
		c.sweeper.Stop()
		c.sweeper = nil
	}
	if len(c.flights) == 0 {
		c.flights = nil
	}
	if next, anyLeft := c.store.expire(time.Now()); anyLeft {
		c.sweepBy(next)
	}
}
