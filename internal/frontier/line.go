package frontier

import (
	"slices"
	"time"
)

// line is all that waits for one host.
type line[T any] struct {
	host  string
	scope *scope[T]

	// front holds jobs that have begun and go first; retries those that went to the back.
	front, retries   []*Job[T]
	bulk, discovered queue
	lastWasBulk      bool
	taken            int // items so far

	running int
	place   place
	due     time.Time
	since   time.Time // when it began to wait for due
	index   int       // in the heap
	// warm is set once a job has run, which may have left a connection open.
	warm bool
	// peek lets one job start before the host is due, in case it needs no request.
	peek bool
}

// place is where in the scheduler a line is.
type place uint8

const (
	nowhere place = iota
	inHeap
	inReady
	inParked
)

func (l *line[T]) items() int { return l.bulk.len + l.discovered.len }

func (l *line[T]) empty() bool { return l.items()+len(l.front)+len(l.retries) == 0 }

// begun returns the next job that has begun, if it is its turn. With no new
// items allowed, a retry need not wait for those ahead of it.
func (l *line[T]) begun(itemsAllowed bool) *Job[T] {
	switch {
	case len(l.front) > 0:
		return shift(&l.front)
	case len(l.retries) > 0 && (!itemsAllowed || l.items() == 0 || l.taken >= l.retries[0].after):
		return shift(&l.retries)
	}
	return nil
}

// takeItem alternates between the lanes, so that neither starves the other.
func (l *line[T]) takeItem() Item {
	l.taken++
	if l.lastWasBulk = l.discovered.len == 0 || l.bulk.len > 0 && !l.lastWasBulk; l.lastWasBulk {
		return l.bulk.take()
	}
	return l.discovered.take()
}

func (l *line[T]) putFirst(job *Job[T]) { l.front = slices.Insert(l.front, 0, job) }

func (l *line[T]) putLast(job *Job[T]) {
	job.after = l.taken + l.items()
	l.retries = append(l.retries, job)
}

func shift[E any](list *[]*E) *E {
	first := (*list)[0]
	(*list)[0], *list = nil, (*list)[1:]
	return first
}

// dueHeap holds the lines whose hosts are not due yet, soonest first.
type dueHeap[T any] []*line[T]

func (h dueHeap[T]) Len() int           { return len(h) }
func (h dueHeap[T]) Less(i, j int) bool { return h[i].due.Before(h[j].due) }

func (h dueHeap[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *dueHeap[T]) Push(x any) {
	l := x.(*line[T])
	l.index = len(*h)
	*h = append(*h, l)
}

func (h *dueHeap[T]) Pop() any {
	last := len(*h) - 1
	l := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return l
}
