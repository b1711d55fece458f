package redisstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
)

const (
	// Changes are sent once this many wait, or the first has waited this long.
	largeBacklog = 2000
	longestWait  = 20 * time.Millisecond
	retryPause   = 200 * time.Millisecond
)

// No script spans shards, so changes are saved in steps, each on all shards before the next.
// A kill between two steps can then repeat a page, but never loses its links.
const (
	stepNote = iota
	stepAdd
	stepEnd
	stepMark
	stepCount
)

// change is the name of a function in apply.lua with its arguments, and when and where to call it.
type change struct {
	step, shard int
	args        []string
}

func (s *store) put(changes ...change) error {
	if s.backlog.Add(changes...) >= largeBacklog {
		return s.Sync()
	}
	return nil
}

// syncUnasked saves changes for which nobody calls Sync, and leaves its error for Claim to return.
func (s *store) syncUnasked() {
	if err := s.Sync(); err != nil && !errors.Is(err, sharedstore.ErrUnavailable) {
		s.failure.Store(&err)
	}
}

// WaitWhile implements sharedstore.Store.
func (s *store) WaitWhile(ctx context.Context) { s.waitWhile.Store(&ctx) }

// Sync implements frontier.Store. Callers that wait together share their round trips.
func (s *store) Sync() error { return s.patiently(s.backlog.Flush) }

// patiently tries again while Redis is unavailable, for as long as WaitWhile allows.
func (s *store) patiently(try func() error) error {
	for {
		err := try()
		ctx := s.waitWhile.Load()
		if ctx == nil || !errors.Is(err, sharedstore.ErrUnavailable) {
			return err
		}
		select {
		case <-time.After(retryPause):
		case <-(*ctx).Done():
			return fmt.Errorf("%w (%w)", err, (*ctx).Err())
		}
	}
}

// save sends a batch of the backlog. Calls are numbered by their place among all the worker's
// changes, and a shard ignores a number that it has had, so a batch can safely be sent again.
func (s *store) save(batch []change, earlier int) error {
	for part := range slices.Chunk(batch, largeBacklog) { // Redis serves nobody else during a script
		earlier += len(part)
		for step := range stepCount {
			if err := s.saveStep(part, step, int64(earlier*stepCount+step)); err != nil {
				return err
			}
		}
	}
	return nil
}

// saveStep sends those of the changes that belong to one step, in one call for each shard.
func (s *store) saveStep(changes []change, step int, number int64) error {
	calls := map[int]*call{}
	for _, c := range changes {
		if c.step != step {
			continue
		}
		if calls[c.shard] == nil {
			calls[c.shard] = &call{shard: c.shard, args: []string{text(number)}}
		}
		calls[c.shard].args = append(calls[c.shard].args, c.args...)
	}
	err := s.run(applyScript, slices.Collect(maps.Values(calls))...)
	for shard, c := range calls {
		if c.err == nil {
			raise(&s.confirmed[shard].batch, number)
		}
		if step == stepAdd || step == stepEnd { // the shard may now have a job to give
			s.written[shard].Store(true)
			select {
			case s.wake <- struct{}{}:
			default:
			}
		}
	}
	return err
}
