package limits

import (
	"context"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// A host that is this late for the time that it booked must book another.
const bookingLasts = time.Second

// domain is a registrable domain's record, and the order in which this process's hosts wait for it.
type domain struct {
	name  string
	hosts int // in the hostTable, whose mu guards it

	mu     sync.Mutex // taken after a host's
	record pace.Domain
	// booked is the latest time given to a host that must wait. Each gets a time of its
	// own, so they come back one by one, and in the order in which they first asked.
	booked time.Time
}

// booking is a host's wait for its domain.
type booking struct {
	at time.Time // when to ask again
	// booked is the time that the host was given among those that wait, or zero. It is
	// kept until a request is sent, so a cancelled turn does not cost the host its place.
	booked time.Time
}

// enterDomain takes the domain's turn as well as the host's, or else sets the host's
// booking. It needs the host's mu, which it lets go of meanwhile.
func (t *Turn) enterDomain(ctx context.Context, now time.Time) (granted bool) {
	h, d := t.host, t.domain
	d.mu.Lock()
	booked := d.booked
	d.mu.Unlock()
	if booked.After(now) && h.booking.booked.IsZero() { // other hosts were first
		t.domainWait = pace.DomainRefusal{Wait: time.Until(booked), Crowded: true}
	} else {
		h.mu.Unlock()
		ok := t.keeper.updateDomain(ctx, t, func(t *Turn, record *pace.Domain, now time.Time) {
			t.domainTicket, t.domainWait = record.Ask(now, t.cfg, t.host.name, t.interval, t.lease)
		})
		h.mu.Lock()
		if t.inDomain = t.domainWait.Wait == 0; t.inDomain || !ok {
			return ok
		}
	}
	d.book(&h.booking, t.domainWait, t.cfg.DomainInterval)
	return false
}

func (d *domain) book(b *booking, refusal pace.DomainRefusal, interval time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch until := time.Now().Add(refusal.Wait); {
	case !refusal.Crowded:
		*b = booking{at: until}
	case time.Since(b.booked) < bookingLasts && !refusal.Full && refusal.Wait <= interval:
		b.at = until // the request before it left late, which does not cost it its place
	default:
		d.booked = pace.Latest(d.booked.Add(interval), until)
		*b = booking{at: d.booked, booked: d.booked}
	}
}
