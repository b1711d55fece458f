package fetchcache

import (
	"time"
	"unsafe"
)

// store is a map with its entries in a queue. One that reaches the end is dropped,
// unless it was used on the way: then it goes round again. That costs a lookup
// less than keeping the exact order of use.
type store[K comparable, V any] struct {
	entries         map[K]*entry[K, V]
	newest, oldest  *entry[K, V]
	bytes, maxBytes int
}

// entry is its own list element, which saves an allocation for each key. Only
// its links and its mark change once it is stored.
type entry[K comparable, V any] struct {
	key                   K
	value                 V
	size                  int
	used                  bool
	freshUntil, keepUntil time.Time
	newer, older          *entry[K, V]
}

func (e *entry[K, V]) fresh() bool { return time.Until(e.freshUntil) > 0 }

// use returns key's entry, or nil, and marks it as used.
func (s *store[K, V]) use(key K) *entry[K, V] {
	e := s.entries[key]
	if e != nil {
		e.used = true
	}
	return e
}

// put stores result and returns when it can be dropped.
func (s *store[K, V]) put(key K, result Result[V]) time.Time {
	if previous := s.entries[key]; previous != nil {
		s.remove(previous)
	}
	e := &entry[K, V]{key: key, value: result.Value, freshUntil: time.Now().Add(result.Lifetime)}
	e.keepUntil = e.freshUntil.Add(result.KeepStale)
	mapSlot := unsafe.Sizeof(key) + unsafe.Sizeof(e)
	e.size = result.Size + int(unsafe.Sizeof(*e)+2*mapSlot) // a map can be half empty
	if e.size > s.maxBytes {
		return e.keepUntil
	}
	for s.bytes+e.size > s.maxBytes {
		s.dropOne()
	}
	if s.entries == nil {
		s.entries = make(map[K]*entry[K, V])
	}
	s.entries[key] = e
	s.bytes += e.size
	s.link(e)
	return e.keepUntil
}

func (s *store[K, V]) dropOne() {
	for e := s.oldest; e.used; e = s.oldest {
		e.used = false
		s.unlink(e)
		s.link(e)
	}
	s.remove(s.oldest)
}

// expire drops the entries whose time is up, and returns when the next one's is.
func (s *store[K, V]) expire(now time.Time) (next time.Time, anyLeft bool) {
	for _, e := range s.entries {
		if !e.keepUntil.After(now) {
			s.remove(e)
		} else if !anyLeft || e.keepUntil.Before(next) {
			next, anyLeft = e.keepUntil, true
		}
	}
	if !anyLeft {
		s.entries = nil // an emptied map keeps its memory
	}
	return next, anyLeft
}

func (s *store[K, V]) remove(e *entry[K, V]) {
	s.unlink(e)
	delete(s.entries, e.key)
	s.bytes -= e.size
}

func (s *store[K, V]) link(e *entry[K, V]) {
	e.newer, e.older = nil, s.newest
	if s.newest != nil {
		s.newest.newer = e
	} else {
		s.oldest = e
	}
	s.newest = e
}

func (s *store[K, V]) unlink(e *entry[K, V]) {
	if e.newer != nil {
		e.newer.older = e.older
	} else {
		s.newest = e.older
	}
	if e.older != nil {
		e.older.newer = e.newer
	} else {
		s.oldest = e.newer
	}
}
