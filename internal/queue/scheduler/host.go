package scheduler

import (
	"slices"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
)

// hostQueue is all that waits for one host. Its methods need Scheduler.mu.
type hostQueue[T any] struct {
	name  string
	scope *scope[T] // nil without a cap

	// front holds tasks that have begun and go first; retries those that went to the back.
	front, retries []*Task[T]
	lanes          []lane
	nextLane       int
	tookBulk       bool
	jobs, taken    int // in the store's lanes now, and taken from them so far

	state             hostState
	running, parallel int
	// due is when to ask for the host's turn again. woken is set if a wake-up came while it was being asked for.
	due   time.Time
	woken bool
	// warm is set once a task has run, which may have left a connection open.
	warm  bool
	unpin func()
}

type lane struct {
	name string
	jobs int
	last bool // it waits until all others are empty
}

type hostState uint8

const (
	idle     hostState = iota // it has nothing to start, or no room for it
	ready                     // it waits for a worker
	starting                  // a worker is asking for its turn
	waiting                   // it is not due
)

func (h *hostQueue[T]) hasBegun() bool { return len(h.front)+len(h.retries) > 0 }

func (h *hostQueue[T]) lane(name string) *lane {
	i := slices.IndexFunc(h.lanes, func(l lane) bool { return l.name == name })
	if i < 0 {
		i, h.lanes = len(h.lanes), append(h.lanes, lane{name: name})
	}
	return &h.lanes[i]
}

// takeBegun returns the next task that has begun, if it is its turn. With no new
// jobs allowed, a retry need not wait for those ahead of it.
func (h *hostQueue[T]) takeBegun(jobsAllowed bool) *Task[T] {
	switch {
	case len(h.front) > 0:
		return shift(&h.front)
	case len(h.retries) > 0 && (!jobsAllowed || h.jobs == 0 || h.taken >= h.retries[0].after):
		return shift(&h.retries)
	}
	return nil
}

// takeJob picks the lane that the next job comes from. It needs h.jobs > 0.
func (h *hostQueue[T]) takeJob() string {
	l := h.nextLaneOf(
		func(l lane) bool { return l.name == Refresh },
		func(l lane) bool { return !l.last && (l.name == frontier.Bulk) != h.tookBulk },
		func(l lane) bool { return !l.last },
		func(lane) bool { return true },
	)
	l.jobs--
	h.tookBulk, h.jobs, h.taken = l.name == frontier.Bulk, h.jobs-1, h.taken+1
	return l.name
}

// nextLaneOf returns a lane with jobs that the first of the ranks accepts, or else the second, and
// so on. Within a rank the lanes take turns.
func (h *hostQueue[T]) nextLaneOf(ranks ...func(lane) bool) *lane {
	for _, eligible := range ranks {
		for step := range h.lanes {
			i := (h.nextLane + step) % len(h.lanes)
			if l := &h.lanes[i]; l.jobs > 0 && eligible(*l) {
				if l.name != frontier.Bulk {
					h.nextLane = i + 1
				}
				return l
			}
		}
	}
	return nil
}

// putBack queues a task that has begun: at the front, or behind the jobs that wait now.
func (h *hostQueue[T]) putBack(task *Task[T], behind bool) {
	if behind {
		task.after = h.taken + h.jobs
		h.retries = append(h.retries, task)
	} else {
		h.front = slices.Insert(h.front, 0, task)
	}
}

func shift[E any](list *[]*E) *E {
	first := (*list)[0]
	(*list)[0], *list = nil, (*list)[1:]
	return first
}

// scope is the hosts that count towards one cap.
type scope[T any] struct {
	hosts []*hostQueue[T]
	limit int
	// open is how many of the started jobs have not ended, and may still give their share back.
	started, open int
}
