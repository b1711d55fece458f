package limits

import (
	"context"
	"time"
)

// A Store keeps one opaque record for each host, for the Limiters of a fleet.
// It holds no policy: a Limiter works out every change and the Store applies it.
type Store interface {
	// Update calls step with the host's record, which is empty if there is none,
	// and with the store's own time. It applies the result only if the record
	// has not changed meanwhile, and otherwise calls step again.
	Update(ctx context.Context, host string, step func(record []byte, now time.Time) Change) error

	// Join registers a Limiter and returns a name that is unique in the fleet.
	// wake is called when a Change names it. A lost call only costs time.
	Join(wake func(host string)) (member string)
}

// A Change is the result of one step on a host's record.
type Change struct {
	// Record replaces the old one, and expires after Keep. Nil changes nothing.
	Record []byte
	Keep   time.Duration
	// Wake names a member whose turn may have come, or is empty.
	Wake string
}
