package limits

import (
	"context"
	"time"

	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// A keeper is where the records of hosts and domains are kept: in memory, or in a fleet's
// Store. Nothing else differs between a lone process and a fleet.
//
// An update applies a step to the record of a turn's host or domain. It is atomic, and its caller holds no lock.
type keeper interface {
	// updateHost leaves the result in host.record. It returns the time that the step got, on our own clock.
	updateHost(context.Context, *Turn, step[pace.Host]) time.Time
	// updateDomain reports false if the update has failed, so that a turn from it must not be used.
	updateDomain(context.Context, *Turn, step[pace.Domain]) bool
	// name is what the records call this process.
	name() string
	// renewEvery is how often a request in flight must renew its leases, or 0 if they never expire.
	renewEvery() time.Duration
}

// A step changes a record for a turn. now is on the keeper's clock. One update may run it more than
// once, and only the last run counts. It is handed the turn so that it need not be an allocated closure.
type step[R pace.Host | pace.Domain] func(t *Turn, record *R, now time.Time)

// memory keeps the records of a lone process, in its hosts and domains themselves.
type memory struct{}

func (memory) updateHost(_ context.Context, t *Turn, change step[pace.Host]) time.Time {
	h := t.host
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	change(t, &h.record, now)
	h.record.Left(h.left) // a turn that is given back must not undo that an earlier request left late
	return now
}

func (memory) updateDomain(_ context.Context, t *Turn, change step[pace.Domain]) bool {
	t.domain.mu.Lock()
	defer t.domain.mu.Unlock()
	change(t, &t.domain.record, time.Now())
	return true
}

func (memory) name() string              { return "" }
func (memory) renewEvery() time.Duration { return 0 }
