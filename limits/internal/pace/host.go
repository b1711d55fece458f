// Package pace owns a host's pace and health, and the limits on its domain. It is arithmetic
// on two records, [Host] and [Domain], with the time passed in. It does not wait or lock, and
// does not know whether a record is kept in memory or shared by a fleet.
package pace

import (
	"time"

	"golang.org/x/time/rate"
)

const (
	// A process whose turn depends on another asks again after this long, in case no wake-up comes.
	heartbeat = time.Second
	// A process that asks again this much later than it was told to has lost its place in line.
	placeGrace = 500 * time.Millisecond
)

// Host is the record of one host. A turn at it takes these steps:
//
//	Ask ─┬─▶ Observe (the answer) ─▶ Release
//	     └─▶ GiveBack (nothing was sent)
//
// Ask grants a turn when the next slot is free, no hold is running, few enough requests are in
// flight, and no other process was first. Observe moves the host between these states:
//
//	State     Entered on                      Effect                     Left on
//	held      a throttle, or a spent quota    no turns                   the end of the hold
//	slowed    a throttle                      half the rate, each time   successes, if adaptive
//	suspect   two bad answers in a row        the next turn is a probe   a good answer
//	sick      a probe or four URLs that fail  only probes, ever rarer    a good answer
//	given up  being sick or refused too long  requests fail during holds a good answer
//	crawling  50 failed URLs in a row         one request a second       a page
//	resting   several slow answers            a pause after each         a quick answer
//
// A host can be in several at once. [Streak] has the rules for throttles, and [Health] the rest.
type Host struct {
	Header
	State `json:"state"`
	// Last is when the latest request left. The next slot comes one interval later.
	Last time.Time `json:"last,omitzero"`
	// Leases are the requests in flight, and Line the processes that wait, in order of arrival.
	Leases []Claim `json:"leases,omitempty"`
	Line   []Claim `json:"line,omitempty"`
}

// Ticket is a turn that Ask has granted.
type Ticket struct {
	// Seq numbers the host's requests from 1. It is 0 if no turn was granted.
	Seq uint64
	// Alongside is how many others were in flight when it was granted.
	Alongside int
	// slot is the record's Last after the grant, and before is what it replaced.
	slot, before time.Time
}

// Refusal tells a process that got no turn when to ask again.
type Refusal struct {
	Wait time.Duration
	// Blocked is set if the slot is free, but another process is in the way. The turn
	// may then come at any moment, and Next names the process to wake.
	Blocked bool
}

// Ask grants process a turn, which is in flight under the name lease, or else a place in
// line. Each process holds one place however many requests it has, so they take equal turns.
// It grants none before closedUntil, which may be zero.
func (h *Host) Ask(now, closedUntil time.Time, cfg Config, process, lease string) (Ticket, Refusal) {
	h.Line = unexpired(h.Line, now)
	interval, place := h.Interval(cfg), indexOf(h.Line, process)
	waited := place >= 0
	if !waited {
		place = len(h.Line)
	}
	notBefore := Latest(h.NotBefore(), closedUntil)
	if place == 0 && len(h.Leases) < h.Parallel(now, cfg) && !notBefore.After(now) && slots(h.Last, interval).AllowN(now, 1) {
		slot := now
		if waited { // if it slept until this slot, a timer that fires a little late must not slow the pace
			if due := h.Due(cfg); !h.headAsksAt().After(due) {
				slot = Latest(due, now.Add(-Slack(interval)))
			}
		}
		ticket := h.Send(len(h.Leases))
		ticket.before, ticket.slot = h.Last, slot
		h.Last, h.Line = slot, without(h.Line, process)
		h.Renew(now, lease)
		return ticket, Refusal{}
	}

	refusal := Refusal{Wait: Latest(h.Due(cfg), closedUntil).Add(time.Duration(place) * interval).Sub(now)}
	if refusal.Wait <= 0 {
		refusal = Refusal{Wait: heartbeat, Blocked: true}
	}
	h.Line = with(h.Line, process, now.Add(refusal.Wait+placeGrace))
	if h.GivenUp(now, cfg) { // its requests fail, so it will not be back
		h.Line = without(h.Line, process)
	}
	return Ticket{}, refusal
}

// GiveBack undoes the Ask that granted t, as far as no later turn has been built on it.
func (h *Host) GiveBack(t Ticket, lease string) {
	h.Release(lease)
	if h.Last.Equal(t.slot) {
		h.Last = t.before
	}
	h.unsend(t)
}

// Restart is that of the State. Processes that waited for a hold which it drops lose their places, since they may be long gone.
func (h *Host) Restart() {
	if !h.Hold.Stated() {
		h.Line = nil
	}
	h.State.Restart()
}

// Left notes when a request really left, which may be later than its slot.
func (h *Host) Left(at time.Time) { h.Last = Latest(h.Last, at) }

// Renew keeps a request counted as in flight for another LeaseTime.
func (h *Host) Renew(now time.Time, lease string) {
	h.Leases = with(h.Leases, lease, now.Add(LeaseTime))
}

// Release ends a request's time in flight.
func (h *Host) Release(lease string) { h.Leases = without(h.Leases, lease) }

// Due returns the earliest time for the next request, which may be past.
func (h *Host) Due(cfg Config) time.Time {
	return Latest(nextSlot(h.Last, h.Interval(cfg)), h.NotBefore())
}

// Next returns the process that would sleep through its turn unless it is woken, or "".
func (h *Host) Next(now time.Time, cfg Config) string {
	if len(h.Line) == 0 {
		return ""
	}
	if h.GivenUp(now, cfg) || len(h.Leases) < h.Parallel(now, cfg) && h.headAsksAt().After(Latest(now, h.Due(cfg))) {
		return h.Line[0].Name
	}
	return ""
}

// headAsksAt returns when the first in line was told to ask again.
func (h *Host) headAsksAt() time.Time { return time.UnixMilli(h.Line[0].Until).Add(-placeGrace) }

// Keep returns how long a store should keep the record if nothing changes it.
func (h *Host) Keep(now time.Time, cfg Config) time.Duration {
	wait := Latest(now, h.Due(cfg), h.Quota.Reset, h.Keys.End()).Sub(now)
	if h.Slowed.Rate > 0 || h.Health.Sick != "" {
		return wait + keepSlowed
	}
	return wait + KeepIdle
}

// slots returns a token bucket, with no burst, that was emptied at last. It is built anew
// for each decision, so a record need only hold that time, and a new interval binds at once.
func slots(last time.Time, interval time.Duration) *rate.Limiter {
	bucket := rate.NewLimiter(rate.Every(interval), 1)
	bucket.AllowN(last, 1)
	return bucket
}

// nextSlot returns when that bucket has its next token, or the zero time if nothing was ever sent.
func nextSlot(last time.Time, interval time.Duration) time.Time {
	if last.IsZero() {
		return last
	}
	wait := slots(last, interval).ReserveN(last, 1).DelayFrom(last)
	// Rounding up covers the error of the bucket's floating-point sums.
	return last.Add((wait + time.Microsecond - 1).Truncate(time.Microsecond))
}
