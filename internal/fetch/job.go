package fetch

import (
	"cmp"
	"sync/atomic"
)

// Job returns a Crawl that shares with c all that concerns the sites. Its settings and counters are its own.
func (c *Crawl) Job() *Crawl {
	limiter, _ := c.Limiter.Job() // only an option can fail
	return newCrawl(c.sites, limiter, c)
}

// Root returns the Crawl that c is a job of, or else c.
func (c *Crawl) Root() *Crawl { return cmp.Or(c.parent, c) }

var lastClientID atomic.Uint64

// NewClientID returns a value for Chain.ClientID that no other client has.
func NewClientID() uint64 { return lastClientID.Add(1) }

// hasCompany reports whether c is a job's, or another client has sent requests for its crawl.
func (c Chain) hasCompany() bool {
	if c.firstClient.CompareAndSwap(0, c.ClientID); c.parent != nil || c.firstClient.Load() != c.ClientID {
		c.severalClients.Store(true)
	}
	return c.severalClients.Load()
}
