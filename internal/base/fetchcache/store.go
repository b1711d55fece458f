package fetchcache

import (
	"container/list"
	"time"
)

// entryOverhead is about the bytes of an entry, its list element and its map slot.
const entryOverhead = 200

// store holds entries within maxBytes, and drops the least recently used for
// room. Those of a pinned group wait apart, and do not count.
type store[K comparable, V any] struct {
	entries         map[K]*entry[K, V]
	byUse           list.List // of *entry, most recently used first
	bytes, maxBytes int       // of the entries in byUse
	pins            map[string]*pin
}

type entry[K comparable, V any] struct {
	key                   K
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

func (e *entry[K, V]) fresh() bool { return time.Now().Before(e.freshUntil) }

// use returns key's entry, or nil, and makes it the last to be dropped.
func (s *store[K, V]) use(key K) *entry[K, V] {
	e := s.entries[key]
	if e != nil && e.pin == nil {
		s.byUse.MoveToFront(e.element)
	}
	return e
}

// put stores result and returns when it can be dropped.
func (s *store[K, V]) put(key K, result Result[V]) time.Time {
	if previous := s.entries[key]; previous != nil {
		s.remove(previous)
	}
	e := &entry[K, V]{key: key, value: result.Value, group: result.Group, size: result.Size + entryOverhead}
	e.freshUntil = time.Now().Add(result.Lifetime)
	e.keepUntil = e.freshUntil.Add(result.KeepStale)
	s.add(e)
	s.makeRoom()
	return e.keepUntil
}

// add files e under its group's pin, or else in byUse if it can ever fit.
func (s *store[K, V]) add(e *entry[K, V]) {
	e.pin = s.pins[e.group]
	switch {
	case e.pin != nil:
		e.element = e.pin.entries.PushFront(e)
	case e.size <= s.maxBytes:
		e.element = s.byUse.PushFront(e)
		s.bytes += e.size
	default:
		return
	}
	s.entries[e.key] = e
}

func (s *store[K, V]) remove(e *entry[K, V]) {
	delete(s.entries, e.key)
	if e.pin != nil {
		e.pin.entries.Remove(e.element)
		return
	}
	s.byUse.Remove(e.element)
	s.bytes -= e.size
}

func (s *store[K, V]) makeRoom() {
	for s.bytes > s.maxBytes {
		oldest := s.byUse.Back().Value.(*entry[K, V])
		s.remove(oldest)
		if s.pins[oldest.group] != nil { // pinned since it was stored
			s.add(oldest)
		}
	}
}

func (s *store[K, V]) pin(group string) {
	if s.pins[group] == nil {
		s.pins[group] = &pin{}
	}
	s.pins[group].count++
}

func (s *store[K, V]) unpin(group string) {
	p := s.pins[group]
	p.count--
	if p.count > 0 {
		return
	}
	delete(s.pins, group)
	for p.entries.Len() > 0 {
		e := p.entries.Back().Value.(*entry[K, V])
		s.remove(e)
		s.add(e)
	}
	s.makeRoom()
}
