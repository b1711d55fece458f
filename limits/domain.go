package limits

import (
	"context"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
	"github.com/collycrawl/collycrawl/limits/internal/fleet"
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

// enterDomain takes the turn in h's domain under the given name, or sets h.booking.
// lease is nil outside a fleet. It needs h.mu, which it lets go of while it asks a fleet.
func (h *host) enterDomain(ctx context.Context, cfg pace.Config, name string, lease *fleet.Lease) bool {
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
	switch {
	case h.booking.booked.IsZero() && wait.Until.After(time.Now()): // others were first
	case lease == nil || lease.Alone:
		d.change(func(state *pace.Domain) { wait = state.Take(time.Now(), sender, name) })
	default:
		var ok bool
		if wait, ok = lease.EnterDomain(ctx, d.name, sender); !ok {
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

func (d *domain) change(change func(*pace.Domain)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.state)
}
