// Package memstore is a limits.Store in memory. It lets a fleet run on the fake clock of
// testing/synctest, where its timing can be tested exactly.
package memstore

import (
	"context"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/limits"
)

// Store keeps its records for ever. The zero value is an empty one.
type Store struct {
	mu      sync.Mutex
	records map[string][]byte
	members []func(string)
	steps   int
	err     error
}

// Join implements limits.Store.
func (s *Store) Join(wake func(string)) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.members = append(s.members, wake)
	return strconv.Itoa(len(s.members) - 1)
}

// Update implements limits.Store.
func (s *Store) Update(_ context.Context, name string, step func([]byte, time.Time) limits.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.steps++; s.err != nil {
		return s.err
	}
	if change := step(s.records[name], time.Now()); change.Record != nil {
		if s.records == nil {
			s.records = map[string][]byte{}
		}
		s.records[name] = change.Record
		if i, err := strconv.Atoi(change.Wake); err == nil && i < len(s.members) {
			go s.members[i](name)
		}
	}
	return nil
}

// Steps returns how often Update was called.
func (s *Store) Steps() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.steps
}

// Record returns the named record, or nil.
func (s *Store) Record(name string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.records[name]
}

// Replace drops every record, and keeps the given ones.
func (s *Store) Replace(records map[string][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records = maps.Clone(records)
}

// Fail makes every Update fail with err, until it is called with nil.
func (s *Store) Fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}
