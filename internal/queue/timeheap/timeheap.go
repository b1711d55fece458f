// Package timeheap orders values by a time, soonest first.
package timeheap

import (
	"container/heap"
	"time"
)

// Heap is a priority queue. Its zero value is empty. It is not safe for concurrent use.
type Heap[T any] struct{ entries entries[T] }

// Push adds a value for the given time.
func (h *Heap[T]) Push(at time.Time, value T) { heap.Push(&h.entries, entry[T]{at, value}) }

// Next returns the soonest time, if there is a value.
func (h *Heap[T]) Next() (at time.Time, ok bool) {
	if len(h.entries) == 0 {
		return at, false
	}
	return h.entries[0].at, true
}

// PopDue removes the soonest value, if its time is not after now.
func (h *Heap[T]) PopDue(now time.Time) (value T, ok bool) {
	if at, ok := h.Next(); !ok || at.After(now) {
		return value, false
	}
	return heap.Pop(&h.entries).(entry[T]).value, true
}

type entry[T any] struct {
	at    time.Time
	value T
}

type entries[T any] []entry[T]

func (e entries[T]) Len() int           { return len(e) }
func (e entries[T]) Less(i, j int) bool { return e[i].at.Before(e[j].at) }
func (e entries[T]) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *entries[T]) Push(x any)        { *e = append(*e, x.(entry[T])) }

func (e *entries[T]) Pop() any {
	last := len(*e) - 1
	popped := (*e)[last]
	(*e)[last], *e = entry[T]{}, (*e)[:last]
	return popped
}
