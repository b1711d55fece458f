package queue

import (
	"sync"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/keyset"
)

// mostRecentKeys take about 40 MB.
const mostRecentKeys = 4 << 20

// recentKeys spares a shared store the links that every page of a site has. The store has
// the whole seen set, so this one may start afresh when it is large. Its zero value is empty.
type recentKeys struct {
	mu   sync.Mutex
	keys keyset.Set[frontier.Key]
	size int
}

// add reports whether key is new.
func (r *recentKeys) add(key frontier.Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.size >= mostRecentKeys {
		r.keys, r.size = keyset.Set[frontier.Key]{}, 0
	}
	isNew := r.keys.Add(key)
	if isNew {
		r.size++
	}
	return isNew
}

func (r *recentKeys) has(key frontier.Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.keys.Has(key)
}
