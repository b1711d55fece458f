// Package backlog gathers a store's changes, so that many are saved in one transaction or round trip.
package backlog

import (
	"sync"
	"time"
)

// Backlog holds the changes that are not saved yet. Set its exported
// fields before its first use. It is then safe for concurrent use.
type Backlog[Change any] struct {
	// Save saves a batch, which follows so many earlier changes. It is called by
	// one goroutine at a time, and after an error with the very same batch again.
	Save func(batch []Change, earlier int) error
	// Remind is called within Delay of each Add, to save changes for which nobody calls Flush.
	Remind func()
	Delay  time.Duration

	mu          sync.Mutex
	waiting     []Change
	made, saved int // how many changes so far
	timerSet    bool

	saving sync.Mutex
	batch  []Change // kept until Save succeeds
}

// Add adds changes that will be in one batch, and returns how many now wait for one.
func (b *Backlog[Change]) Add(changes ...Change) (waiting int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.timerSet {
		b.timerSet = true
		time.AfterFunc(b.Delay, func() {
			b.mu.Lock()
			b.timerSet = false
			b.mu.Unlock()
			b.Remind()
		})
	}
	b.waiting, b.made = append(b.waiting, changes...), b.made+len(changes)
	return len(b.waiting)
}

// IsEmpty reports whether every change is saved.
func (b *Backlog[Change]) IsEmpty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.saved == b.made
}

// Flush saves all changes so far, in order. Callers that wait together share one batch.
func (b *Backlog[Change]) Flush() error {
	b.mu.Lock()
	wanted := b.made
	b.mu.Unlock()

	b.saving.Lock()
	defer b.saving.Unlock()
	for b.saved < wanted {
		if b.batch == nil {
			b.mu.Lock()
			b.batch, b.waiting = b.waiting, nil
			b.mu.Unlock()
		}
		if err := b.Save(b.batch, b.saved); err != nil {
			return err
		}
		b.mu.Lock()
		b.saved, b.batch = b.saved+len(b.batch), nil
		b.mu.Unlock()
	}
	return nil
}
