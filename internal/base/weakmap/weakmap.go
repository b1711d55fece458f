// Package weakmap attaches values to objects for as long as those live.
package weakmap

import (
	"runtime"
	"sync"
	"weak"
)

// Map forgets an entry once its key is collected. A value must not refer to its
// key. The zero Map is ready for concurrent use. Allocate it by itself: while it
// has entries, it keeps a struct that contains it alive.
type Map[K, V any] struct {
	mu      sync.Mutex
	entries map[weak.Pointer[K]]V
}

// Get returns the value for key.
func (m *Map[K, V]) Get(key *K) (value V, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, ok = m.entries[weak.Make(key)]
	return value, ok
}

// Put sets the value for key and reports whether the key is new.
func (m *Map[K, V]) Put(key *K, value V) (added bool) {
	pointer := weak.Make(key)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = map[weak.Pointer[K]]V{}
	}
	_, known := m.entries[pointer]
	m.entries[pointer] = value
	if !known {
		runtime.AddCleanup(key, m.forget, pointer)
	}
	return !known
}

func (m *Map[K, V]) forget(pointer weak.Pointer[K]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.entries, pointer)
}
