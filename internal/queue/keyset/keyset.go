// Package keyset is a set of hashes at about 10 bytes each, where a map takes over 20.
package keyset

import (
	"slices"
	"sync"
)

const shardBits = 12

// Set holds evenly spread keys in sorted shards. Its zero value is empty, and it is safe for concurrent use.
type Set[K ~uint64] struct {
	mu     sync.Mutex
	shards [1 << shardBits][]K
}

// Add reports whether key is new.
func (s *Set[K]) Add(key K) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	shard := &s.shards[key>>(64-shardBits)]
	at, known := slices.BinarySearch(*shard, key)
	if known {
		return false
	}
	if n := len(*shard); n == cap(*shard) { // append would leave up to half of it empty
		*shard = append(make([]K, 0, n+n/8+4), *shard...)
	}
	*shard = slices.Insert(*shard, at, key)
	return true
}

// Has reports whether key was added.
func (s *Set[K]) Has(key K) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, known := slices.BinarySearch(s.shards[key>>(64-shardBits)], key)
	return known
}
