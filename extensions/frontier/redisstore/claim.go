package redisstore

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
)

const (
	// leaseTime is how long a worker may be silent before its jobs go to the others.
	leaseTime = 5 * time.Second
	// A shard is polled this often for what other workers did, which also renews the leases.
	pollBusyShard  = 50 * time.Millisecond
	pollEmptyShard = 250 * time.Millisecond
)

// shardView is what a shard answered when it was last polled. Only Claim uses it, so it needs no lock.
type shardView struct {
	clock                    int64
	jobs, busyHosts, workers int
	// due is when it may have a job to give. It is polled by nextPoll in any case.
	due, nextPoll time.Time
}

// Claim implements sharedstore.Store. It is for one goroutine at a time.
func (s *store) Claim(ctx context.Context, limit, pageCap int) (claimed sharedstore.Claimed, err error) {
	if failure := s.failure.Swap(nil); failure != nil {
		return claimed, *failure
	}
	select {
	case <-time.After(s.untilNextPoll(s.room(limit) > 0)):
	case <-s.wake:
	case <-ctx.Done():
		return claimed, nil
	}
	if err := s.poll(s.plan(s.room(limit), pageCap, s.away.Load()), &claimed); err != nil {
		return claimed, err
	}
	// Shards are not read at one instant: a job may add links to one that was read, and then end
	// in one that was not. So the crawl is done only if all are empty twice, with no change between.
	if before, empty := s.allEmpty(); empty && s.backlog.IsEmpty() {
		err = s.poll(s.plan(0, 0, true), &claimed)
		after, empty := s.allEmpty()
		claimed.Done = err == nil && empty && before == after
	}
	return claimed, err
}

// room returns how many more jobs the worker may claim. It stays within an equal
// share of the busy hosts, so that a worker that joins late gets work too.
func (s *store) room(limit int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	places, workers := 0, 1
	for _, v := range s.views {
		places += v.busyHosts * max(s.parallel, 1)
		workers = max(workers, v.workers)
	}
	return min(limit, max((places+workers-1)/workers, 1)) - len(s.atHost)
}

func (s *store) untilNextPoll(hasRoom bool) time.Duration {
	wait := pollEmptyShard
	for _, v := range s.views {
		wait = min(wait, time.Until(v.nextPoll))
		if hasRoom {
			wait = min(wait, time.Until(v.due))
		}
	}
	return wait
}

// plan chooses the shards to poll now, and shares the room among those that may have a job.
func (s *store) plan(room, pageCap int, all bool) (calls []*call) {
	now, dueShards := time.Now(), 0
	for shard := range s.views {
		if v := &s.views[shard]; s.written[shard].Swap(false) || !v.due.After(now) {
			v.due, dueShards = now, dueShards+1
		}
	}
	for _, shard := range rand.Perm(shardCount) {
		v, share := s.views[shard], 0
		if room > 0 && !v.due.After(now) {
			share = (room + dueShards - 1) / dueShards
			room, dueShards = room-share, dueShards-1
		}
		// Polls that are nearly due go along, so that they share a round trip.
		if all || share > 0 || v.nextPoll.Sub(now) < pollBusyShard/5 {
			calls = append(calls, &call{shard: shard, args: []string{text(leaseTime.Milliseconds()), text(share), text(pageCap)}})
		}
	}
	return calls
}

// poll runs claim.lua, and adds the jobs that it gets to claimed.
func (s *store) poll(calls []*call, claimed *sharedstore.Claimed) error {
	err := s.run(claimScript, calls...)
	s.away.Store(errors.Is(err, sharedstore.ErrUnavailable))
	for _, c := range calls {
		if c.err == nil {
			err = worse(err, s.receive(c, claimed))
		}
	}
	return err
}

// receive reads one shard's answer to claim.lua.
func (s *store) receive(c *call, claimed *sharedstore.Claimed) error {
	v, r, now := &s.views[c.shard], c.reply, time.Now()
	v.clock, v.due, v.nextPoll = c.clock, now.Add(time.Duration(r.number())*time.Millisecond), now.Add(pollEmptyShard)
	v.jobs, v.busyHosts, v.workers = int(r.number()), int(r.number()), int(r.number())
	if v.jobs > 0 {
		v.nextPoll = now.Add(pollBusyShard)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(r) > 0 {
		id, host, lane := r.number(), r.text(), r.text()
		job, err := decodeJob(r.text())
		if err != nil {
			return err
		}
		job.ID, job.Host, job.Lane = uint64(id), host, lane
		raise(&s.confirmed[c.shard].lease, id)
		if overCap := r.number() == 1; overCap {
			claimed.OverCap = append(claimed.OverCap, job)
		} else {
			claimed.Jobs, s.untaken = append(claimed.Jobs, job), append(s.untaken, job)
			s.atHost[leaseID{c.shard, job.ID}] = true
		}
	}
	return nil
}

// KeepOverCap implements sharedstore.Store.
func (s *store) KeepOverCap(job frontier.Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.untaken, s.atHost[leaseID{shardOfHost(job.Host), job.ID}] = append(s.untaken, job), true
}

// allEmpty reports whether every shard has answered that it has no jobs.
// Clocks only go up, so their sum changes if any shard does.
func (s *store) allEmpty() (clockSum int64, empty bool) {
	for _, v := range s.views {
		if v.jobs > 0 || v.nextPoll.IsZero() {
			return 0, false
		}
		clockSum += v.clock
	}
	return clockSum, true
}
