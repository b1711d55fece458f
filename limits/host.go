package limits

import (
	"container/list"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
	"github.com/collycrawl/collycrawl/limits/internal/fleet"
)

// host is one host's state and the requests that wait for it. Its methods need mu.
type host struct {
	name string

	mu      sync.Mutex
	state   pace.State
	slots   pace.Slots
	waiters list.List // of *waiter, first come first
	// wakeQueue belongs to a queue that was refused a turn, and is called once.
	wakeQueue func(host string)
	// queueSince is when that queue was first refused, and queueDue when it was told to ask again.
	queueSince, queueDue time.Time
	unused               *Turn // a turn from TryTurn, until it is used or cancelled
	inFlight             int
	domain               *domain // nil if it has none
	booking              booking
	served               servedPages
	latency              pace.Latency
	// answered is when its latest answer came.
	answered time.Time
	shared   *fleet.Host // nil until a fleet is asked
	used     time.Time
	warned   warning
	evicted  bool
	expiring bool // it is in hostTable.expiries
}

// waiter is a request in a host's line.
type waiter struct {
	wake   chan struct{}
	gaveUp bool
}

func (w *waiter) nudge() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (h *host) wakeHead() {
	if head := h.waiters.Front(); head != nil {
		head.Value.(*waiter).nudge()
	} else if h.wakeQueue != nil {
		go h.wakeQueue(h.name) // not under mu
		h.wakeQueue = nil
	}
}

// failWaiting ends every wait with ErrGaveUp.
func (h *host) failWaiting() {
	for e := h.waiters.Front(); e != nil; e = e.Next() {
		w := e.Value.(*waiter)
		w.gaveUp = true
		w.nudge()
	}
}

// givenUp reports whether requests should fail rather than wait. A sick host still
// gets its probe when that is due.
func (h *host) givenUp(now time.Time, cfg pace.Config) bool {
	return h.state.GivenUp(now) || h.state.Health.SickFor(cfg.OutageLimit) && (now.Before(h.state.Hold.Until) || h.inFlight > 0)
}

func (h *host) gaveUpError(cfg pace.Config) *Error {
	reason := ErrGaveUp
	switch h.state.Health.Sick {
	case pace.Down:
		reason = errDown
	case pace.Blocked:
		reason = ErrBlocked
	case pace.Challenge:
		reason = errChallenged
	}
	return &Error{Reason: reason, Host: h.name, RetryAt: h.due(cfg)}
}

// due returns the earliest time for the next request.
func (h *host) due(cfg pace.Config) time.Time {
	h.slots.SetInterval(h.state.Interval(cfg))
	due := pace.Latest(pace.Latest(h.slots.Next(), h.state.NotBefore()), h.booking.at)
	if h.shared != nil {
		due = pace.Latest(due, h.shared.NotBefore())
	}
	return due
}
