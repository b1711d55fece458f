package limits

import (
	"context"
	"time"

	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// A keeper is where the records of hosts and domains are kept: in memory, or in a fleet's
// Store. Nothing else differs between a lone process and a fleet.
//
// An update is atomic, and its caller holds no lock. change gets the time on the keeper's
// clock. It may be called more than once, and only its last call counts.
type keeper interface {
	// updateHost leaves the result in h.record. It returns the time that change got, on our own clock.
	updateHost(ctx context.Context, h *host, cfg pace.Config, change func(*pace.Host, time.Time)) time.Time
	// updateDomain reports false if the update has failed, so that a turn from it must not be used.
	updateDomain(ctx context.Context, d *domain, change func(*pace.Domain, time.Time)) bool
	// name is what the records call this process.
	name() string
	// renewEvery is how often a request in flight must renew its leases, or 0 if they never expire.
	renewEvery() time.Duration
}

// memory keeps the records of a lone process, in its hosts and domains themselves.
type memory struct{}

func (memory) updateHost(_ context.Context, h *host, _ pace.Config, change func(*pace.Host, time.Time)) time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	h.change(now, change)
	return now
}

func (memory) updateDomain(_ context.Context, d *domain, change func(*pace.Domain, time.Time)) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.record, time.Now())
	return true
}

func (memory) name() string              { return "" }
func (memory) renewEvery() time.Duration { return 0 }
