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

// A Store keeps opaque records for the Limiters of a fleet: one for each host,
// and one that lists the members. It holds no policy: a Limiter works out every
// change and the Store applies it.
type Store interface {
	// Update calls step with the named record, which is empty if there is none,
	// and with the store's own time. It applies the result, at most once, if the
	// record has not changed meanwhile, and otherwise calls step again until ctx ends.
	//
	// Any error but that of ctx counts as an outage, and must come within about
	// two seconds of the store falling silent. That of a closed Store wraps fs.ErrClosed.
	Update(ctx context.Context, name string, step func(record []byte, now time.Time) Change) error

	// Join registers a Limiter and returns a name that is unique in the fleet.
	// wake is called, with the record's name, when a Change names that member.
	// A lost call only costs time.
	Join(wake func(name string)) (member string)
}

// A Change is the result of one step on a record.
type Change struct {
	// Record replaces the old one, and expires after Keep. Nil changes nothing
	// and wakes nobody.
	Record []byte
	Keep   time.Duration
	// Wake names a member whose turn may have come, or is empty.
	Wake string
}
