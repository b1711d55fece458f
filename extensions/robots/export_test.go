package robots

import "github.com/collycrawl/collycrawl/internal/fetch/fetchcache"

// NewCacheOfSize returns a Cache that a test can fill quickly.
func NewCacheOfSize(maxBytes int) *Cache { return &Cache{fetchcache.New[*record](maxBytes)} }
