package limits

import (
	"context"
	"time"
)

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
