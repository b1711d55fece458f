package redisstore

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
)

// leaseTime is how long a worker may be silent before its jobs go to the others.
const leaseTime = 5 * time.Second

// Claim implements sharedstore.Store. It is for one goroutine at a time.
func (s *store) Claim(ctx context.Context, limit, pageCap int) (claimed sharedstore.Claimed, err error) {
	if failure := s.writes.failure.Swap(nil); failure != nil {
		return claimed, *failure
	}
	select {
	case <-time.After(s.claims.untilNextLook(limit)):
	case <-s.claims.wake:
	case <-ctx.Done():
		return claimed, nil
	}
	if err := s.look(s.claims.plan(limit, s.away.Load()), pageCap, &claimed); err != nil {
		return claimed, err
	}
	claimed.Done, err = s.done(&claimed)
	return claimed, err
}

// look calls claim.lua on some shards, and adds what it gets to claimed.
func (s *store) look(looks []look, pageCap int, claimed *sharedstore.Claimed) error {
	if len(looks) == 0 {
		return nil
	}
	calls := make([]*call, len(looks))
	for i, l := range looks {
		calls[i] = &call{shard: l.shard, args: []string{text(leaseTime.Milliseconds()), text(l.room), text(pageCap)}}
	}
	err := s.run(claimScript, calls...)
	s.away.Store(errors.Is(err, sharedstore.ErrUnavailable))
	for _, c := range calls {
		if c.err == nil {
			err = worse(err, s.claims.receive(c, claimed, &s.confirmed[c.shard]))
		}
	}
	return err
}

// done reports whether the whole crawl has ended. Shards are not read at one instant, and a job may
// add links to one that was read and then end in one that was not. So all must be empty twice, unchanged.
func (s *store) done(claimed *sharedstore.Claimed) (bool, error) {
	before, empty := s.claims.emptyAt()
	if made, saved := s.writes.counts(); !empty || saved < made {
		return false, nil
	}
	if err := s.look(s.claims.plan(0, true), 0, claimed); err != nil {
		return false, err
	}
	after, empty := s.claims.emptyAt()
	return empty && slices.Equal(before, after), nil
}
