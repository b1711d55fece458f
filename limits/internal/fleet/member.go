// Package fleet shares each host's pace among processes. It runs the policy of package
// pace on the records in a Store. A process's own state of a host mirrors the host's
// record, so that the process can go on if the store is lost.
package fleet

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"
	"weak"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/internal/fetch/pace"
)

// Store is limits.Store, which has the contract.
type Store interface {
	Update(ctx context.Context, name string, step func(record []byte, now time.Time) Change) error
	Join(wake func(name string)) (member string)
}

// Change is limits.Change.
type Change struct {
	Record []byte
	Keep   time.Duration
	Wake   string
}

// Process is the limiter that a Member speaks for.
type Process interface {
	Log() *zerolog.Logger
	Config(host string) pace.Config
	// Host returns nil for a host that the process does not know.
	Host(name string) *Host
	HostNames() []string
	// Changed is called when the fleet has brought a hold or a pace that the process did not know of.
	Changed(host string)
}

// Member is one process in a fleet. It is safe for concurrent use.
type Member struct {
	process Process
	store   Store
	name    string
	leases  atomic.Uint64
	link    link
}

// Join makes process a member of the fleet that uses store.
func Join(store Store, process Process) *Member {
	m := &Member{process: process, store: store}
	m.link.seat = guessSeat()
	// The store must not keep alive a Limiter that its owner has dropped.
	self := weak.Make(m)
	m.name = store.Join(func(hostName string) {
		if m := self.Value(); m != nil {
			m.wake(hostName)
		}
	})
	m.StayUntil(time.Now())
	return m
}

func (m *Member) wake(hostName string) {
	if h := m.process.Host(hostName); h != nil {
		h.Mu.Lock()
		defer h.Mu.Unlock()
		h.woken = true
		h.Wake()
	}
}

// apply makes one atomic change to a record. step may be called more than once, and only its last call counts.
func (m *Member) apply(ctx context.Context, name string, step func(data []byte, now time.Time) (Change, error)) error {
	var stepErr error
	err := m.store.Update(ctx, name, func(data []byte, now time.Time) (change Change) {
		if change, stepErr = step(data, now); stepErr != nil {
			return Change{}
		}
		return change
	})
	return cmp.Or(err, stepErr)
}

// update is apply for a request's sake. It writes only what has changed, and takes a failure for an outage.
func (m *Member) update(ctx context.Context, name string, step func(data []byte, now time.Time) (Change, error)) (ok bool) {
	if m.link.read().lost {
		return false
	}
	err := m.apply(ctx, name, func(data []byte, now time.Time) (Change, error) {
		change, err := step(data, now)
		return ifChanged(data, change), err
	})
	if err != nil && ctx.Err() == nil {
		m.lose(name, fmt.Errorf("%s: %w", name, err))
	}
	return err == nil
}

// ifChanged drops a Change that would write what is already there.
func ifChanged(old []byte, change Change) Change {
	if bytes.Equal(old, change.Record) {
		return Change{}
	}
	return change
}

// recordStep returns a step that applies change to a host's record, with nothing of what the process knows.
func (m *Member) recordStep(hostName string, change func(*pace.Shared, time.Time)) func([]byte, time.Time) (Change, error) {
	return func(data []byte, now time.Time) (result Change, err error) {
		record, err := pace.DecodeShared(data, now)
		if err == nil {
			change(record, now)
			result.Record, result.Keep, err = record.Encode(now, m.process.Config(hostName))
		}
		return result, err
	}
}
