package collyhook

import (
	"cmp"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gocolly/colly/v2"
	"github.com/gocolly/colly/v2/storage"
)

// Colly asks its storage whether a URL was visited, and then marks it, in two steps.
// Busy Async goroutines all pass the first before any takes the second.

// atomicStorage makes the two steps one: the first goroutine that is told "not
// visited" holds a claim until it has marked the URL, and the others are told "visited".
type atomicStorage struct {
	storage.Storage
	// Shards keep a storage on the network from serving one request at a time.
	shards [64]struct {
		sync.Mutex
		claimed []uint64
	}
}

// makeVisitedAtomic must not be called while c visits.
func makeVisitedAtomic(c *colly.Collector) {
	if store := field[storage.Storage](c, "store"); store != nil && *store != nil && !visitedIsAtomic(c) {
		*store = &atomicStorage{Storage: *store}
	}
}

func visitedIsAtomic(c *colly.Collector) bool {
	store := field[storage.Storage](c, "store")
	if store == nil {
		return false
	}
	_, ok := (*store).(*atomicStorage)
	return ok
}

func (s *atomicStorage) IsVisited(id uint64) (bool, error) {
	shard := &s.shards[id%uint64(len(s.shards))]
	shard.Lock()
	defer shard.Unlock()
	if slices.Contains(shard.claimed, id) {
		return true, nil
	}
	visited, err := s.Storage.IsVisited(id)
	if !visited && err == nil && callerWillMark() {
		shard.claimed = append(shard.claimed, id)
	}
	return visited, err
}

func (s *atomicStorage) Visited(id uint64) error {
	shard := &s.shards[id%uint64(len(s.shards))]
	shard.Lock()
	defer shard.Unlock()
	shard.claimed = slices.DeleteFunc(shard.claimed, func(claim uint64) bool { return claim == id })
	return s.Storage.Visited(id)
}

// callerWillMark tells Colly's own checks from HasVisited, which asks in the same
// way and marks nothing. Were Colly to rename them, it would only be as racy as it is.
func callerWillMark() bool {
	var callers [1]uintptr
	runtime.Callers(3, callers[:])
	caller, _ := runtime.CallersFrames(callers[:]).Next()
	return strings.Contains(caller.Function, ".requestCheck") || strings.Contains(caller.Function, ".checkRedirectFunc")
}

// racedWithin is the longest that the goroutines of one race may start apart.
const racedWithin = 5 * time.Second

// raceLosers stands in for atomicStorage where SetStorage came after the plugin. By the
// first callback other goroutines may be reading the storage's field, so it can no longer be replaced.
type raceLosers struct {
	mu            sync.Mutex
	recent, older map[raceKey]*byte // the identity of the winner's headers
	since         time.Time
}

type raceKey struct {
	collector uint32
	page      uint64
}

// lost reports whether r passed Colly's check only because it ran beside another request for its page.
func (l *raceLosers) lost(h *Hook, c *colly.Collector, r *colly.Request) bool {
	if !c.Async || c.AllowURLRevisit || r.Method != http.MethodGet || visitedIsAtomic(c) {
		return false
	}
	key := raceKey{c.ID, h.counter.identify(r.URL, r.Body).key}
	l.mu.Lock()
	defer l.mu.Unlock()
	if age := time.Since(l.since); age > racedWithin {
		l.recent, l.older, l.since = map[raceKey]*byte{}, l.recent, time.Now()
		if age > 2*racedWithin {
			l.older = nil
		}
	}
	winner := cmp.Or(l.recent[key], l.older[key])
	if winner == nil {
		l.recent[key] = identity(*r.Headers)
	}
	// A retry has the headers of the request that failed.
	return winner != nil && winner != identity(*r.Headers)
}

// mayRetry lets the next request for a failed page through, since a redirect has changed its headers.
func (l *raceLosers) mayRetry(h *Hook, c *colly.Collector, r *colly.Request) {
	key := raceKey{c.ID, h.counter.identify(r.URL, r.Body).key}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.recent, key)
	delete(l.older, key)
}

// forget is for when nothing is under way, after which the user may clear the storage.
func (l *raceLosers) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recent, l.older, l.since = nil, nil, time.Time{}
}
