package limits

import (
	"container/list"
	"slices"
	"time"
)

// A party is the requests of one caller that wait for a host. A host's parties take its turns
// in rotation, so a caller with many requests does not keep one with few waiting. Within a
// party the requests go in order of arrival.
//
// The methods in this file need the host's mu.
type party struct {
	caller
	waiters list.List // of *waiter; empty for a queue

	// A queue keeps its requests to itself, and only holds a place. It was first refused at since, and
	// loses the place unless it asks again by lapses. wake is called once, and is then nil.
	since, lapses time.Time
	wake          func(host string)
}

// caller tells parties apart: by job, and within a job by client.
type caller struct {
	limiter *Limiter
	client  uint64
	isQueue bool
}

// A waiter is a request in a party. A value sent to wake makes it look again.
type waiter struct {
	party *party
	wake  chan struct{}
}

// partyOf puts a new party at the end of the rotation.
func (h *host) partyOf(c caller) *party {
	if i := slices.IndexFunc(h.parties, func(p *party) bool { return p.caller == c }); i >= 0 {
		return h.parties[i]
	}
	p := &party{caller: c}
	h.parties = append(h.parties, p)
	return p
}

func (h *host) removeParty(p *party) {
	if h.parties = slices.DeleteFunc(h.parties, func(other *party) bool { return other == p }); len(h.parties) == 0 {
		h.parties = nil
	}
}

// join puts a request at the end of its party.
func (h *host) join(c caller) *list.Element {
	p := h.partyOf(c)
	return p.waiters.PushBack(&waiter{p, make(chan struct{}, 1)})
}

// joinFirst puts a request ahead of all others.
func (h *host) joinFirst(c caller) *list.Element {
	place := h.join(c)
	p := place.Value.(*waiter).party
	p.waiters.MoveToFront(place)
	h.removeParty(p)
	h.parties = slices.Insert(h.parties, 0, p)
	return place
}

// sendToBack is for a party that has had its turn.
func (h *host) sendToBack(p *party) {
	h.removeParty(p)
	h.parties = append(h.parties, p)
}

// leave takes a request out of the line and unlocks the host.
func (h *host) leave(place *list.Element) {
	defer h.mu.Unlock()
	p := place.Value.(*waiter).party
	led := p.waiters.Front() == place
	if p.waiters.Remove(place); p.waiters.Len() == 0 {
		h.removeParty(p)
	}
	if led {
		h.wakeParty(p) // its new head may have a job's own pace to wait for
		h.wakeHead()
	}
}

// next returns the party whose turn it is, or nil if none is ready.
func (h *host) next(now time.Time) *party {
	h.parties = slices.DeleteFunc(h.parties, func(p *party) bool { return p.isQueue && !p.lapses.After(now) })
	for _, p := range h.parties {
		if h.ready(p, now) {
			return p
		}
	}
	return nil
}

// ready reports whether p could use a turn. A queue lets its own job's blocking
// requests go first, since its pages may be waiting for one, such as robots.txt.
func (h *host) ready(p *party, now time.Time) bool {
	if p.isQueue && slices.ContainsFunc(h.parties, func(other *party) bool { return !other.isQueue && other.limiter == p.limiter }) {
		return false
	}
	due, hasRoom := p.limiter.job.due(h.name)
	return hasRoom && !due.After(now)
}

// lookAgain returns when p, which is not next, may be so without being woken. It is zero if that cannot happen.
func (h *host) lookAgain(p, next *party, now time.Time) time.Time {
	if due, _ := p.limiter.job.due(h.name); due.After(now) {
		return due
	}
	if next != nil && next.isQueue {
		return next.lapses
	}
	return time.Time{}
}

// wakeHead tells the party whose turn it is to look again. If that is a queue,
// which may have stopped, the first blocking request behind it is told too.
func (h *host) wakeHead() {
	if len(h.parties) == 0 {
		return
	}
	now := time.Now()
	next := h.next(now)
	if next == nil {
		return
	}
	h.wakeParty(next)
	if !next.isQueue {
		return
	}
	if i := slices.IndexFunc(h.parties, func(p *party) bool { return !p.isQueue && h.ready(p, now) }); i >= 0 {
		h.wakeParty(h.parties[i])
	}
}

func (h *host) wakeParty(p *party) {
	if head := p.waiters.Front(); head != nil {
		select {
		case head.Value.(*waiter).wake <- struct{}{}:
		default:
		}
	} else if p.wake != nil {
		go p.wake(h.name) // not under mu
		p.wake, p.lapses = nil, time.Now().Add(turnLasts)
	}
}

// hasWaiters reports whether any request, or any queue that has not lost its place, waits for the host.
func (h *host) hasWaiters(now time.Time) bool { return h.next(now) != nil || len(h.parties) > 0 }

// waiting counts the requests in line. A queue's are not among them.
func (h *host) waiting() (n int) {
	for _, p := range h.parties {
		n += p.waiters.Len()
	}
	return n
}
