// Package weakmap attaches values to objects for as long as those live.
package weakmap

import (
	"runtime"
	"sync"
	"sync/atomic"
	"weak"
)

// Map forgets an entry once its key is collected. A value must not refer to its
// key. The zero Map is ready for concurrent use. Allocate it by itself: while it
// has entries, it keeps a struct that contains it alive.
type Map[K, V any] struct {
	entries sync.Map // from weak.Pointer[K] to V
	used    atomic.Bool
}

// Get returns the value for key.
func (m *Map[K, V]) Get(key *K) (value V, ok bool) {
	if !m.used.Load() { // a weak pointer costs the collector work for as long as key lives
		return value, false
	}
	stored, ok := m.entries.Load(weak.Make(key))
	value, _ = stored.(V)
	return value, ok
}

// Put sets the value for key and reports whether the key is new.
func (m *Map[K, V]) Put(key *K, value V) (added bool) {
	pointer := weak.Make(key)
	m.used.Store(true)
	_, known := m.entries.Swap(pointer, value)
	if !known {
		runtime.AddCleanup(key, m.entries.Delete, any(pointer))
	}
	return !known
}
