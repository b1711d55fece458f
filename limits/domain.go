package limits

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/pace"
)

// A host that is this late for the time it booked in its domain books another.
const bookingLasts = time.Second

// domain is what a process knows of a registrable domain. A request takes its turn
// under its host's own name, and then here.
type domain struct {
	name  string
	hosts int // in the table, whose mu guards it

	mu    sync.Mutex  // taken after a host's
	state pace.Domain // a fleet has its own in the store
	// booked is the last time given to a host that must wait. Each gets another, so
	// they come back one by one, and in the order in which they asked.
	booked time.Time
}

// booking is a host's wait for its domain.
type booking struct {
	at     time.Time // when to ask again
	booked time.Time // zero unless it has a place among those that wait
}

// enterDomain takes the turn in h's domain under the name lease, or sets h.booking.
// shared is nil for this process's own state. It needs h.mu, which it lets go of while it asks a fleet.
func (l *Limiter) enterDomain(ctx context.Context, h *host, cfg pace.Config, lease string, shared *fleet) bool {
	d := h.domainUnder(cfg)
	if d == nil {
		return true
	}
	sender := pace.Sender{
		Host: h.name, Interval: h.state.Interval(cfg), Parallel: cfg.Parallel,
		DomainInterval: cfg.DomainInterval, DomainParallel: cfg.DomainParallel,
	}
	d.mu.Lock()
	wait := pace.Wait{Until: d.booked, Crowded: true}
	d.mu.Unlock()
	if !h.booking.booked.IsZero() || !wait.Until.After(time.Now()) {
		if shared != nil {
			h.mu.Unlock()
		}
		ok := d.change(ctx, shared, func(state *pace.Domain, now time.Time) {
			if wait = state.Take(now, sender, lease); wait != (pace.Wait{}) {
				wait.Until = time.Now().Add(wait.Until.Sub(now)) // on our own clock
			}
		})
		if shared != nil {
			h.mu.Lock()
		}
		if !ok {
			return false
		}
	}
	if wait == (pace.Wait{}) {
		h.booking = booking{}
		return true
	}
	d.book(&h.booking, wait, cfg.DomainInterval)
	return false
}

func (d *domain) book(b *booking, wait pace.Wait, interval time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case !wait.Crowded:
		*b = booking{at: wait.Until}
	case time.Since(b.booked) < bookingLasts && !wait.Full && time.Until(wait.Until) <= interval:
		b.at = wait.Until // the request before it was late
	default:
		d.booked = pace.Latest(d.booked.Add(interval), wait.Until)
		*b = booking{at: d.booked, booked: d.booked}
	}
}

// domainUnder returns nil for a host that has no domain, or is exempt from it.
func (h *host) domainUnder(cfg pace.Config) *domain {
	if cfg.OwnLimits {
		return nil
	}
	return h.domain
}

// change makes one atomic change to the fleet's record or, if shared is nil, to the process's own.
func (d *domain) change(ctx context.Context, shared *fleet, change func(*pace.Domain, time.Time)) (ok bool) {
	if shared == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		change(&d.state, time.Now())
		return true
	}
	if shared.link.read().lost {
		return false
	}
	var recordErr error
	err := shared.store.Update(ctx, pace.DomainPrefix+d.name, func(data []byte, now time.Time) (result Change) {
		var record *pace.Domain
		if record, recordErr = pace.DecodeDomain(data, now); recordErr == nil {
			change(record, now)
			result.Record, result.Keep, recordErr = record.Encode(now)
		}
		return ifChanged(data, result)
	})
	if err = cmp.Or(err, recordErr); err != nil && ctx.Err() == nil {
		shared.lose(pace.DomainPrefix+d.name, fmt.Errorf("%s: %w", d.name, err))
	}
	return err == nil
}
