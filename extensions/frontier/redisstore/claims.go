package redisstore

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
	"github.com/collycrawl/collycrawl/progress"
)

// A shard is looked at this often for what other workers did, which also renews the leases.
const (
	lookAtBusyShard  = 50 * time.Millisecond
	lookAtEmptyShard = 250 * time.Millisecond
)

// claims is what a worker holds, and what it knows of where to find more. It makes no calls to Redis.
type claims struct {
	wake chan struct{}

	mu      sync.Mutex
	shards  [shardCount]shardView
	untaken map[lane][]frontier.Job
	// atHost holds the jobs that have not left their hosts.
	atHost map[leaseID]bool
	// parallel is the most requests in flight that any host has allowed.
	parallel int
}

// shardView is a shard's last answer.
type shardView struct {
	clock                    int64
	jobs, busyHosts, workers int
	// due is when it has a job to give, or zero if it has none. It is looked at by nextLook in any case.
	due, nextLook time.Time
	// changed is set if this worker has written to it since it was last looked at with room for a job.
	changed bool
}

type lane struct{ host, name string }

type leaseID struct {
	shard int
	id    uint64
}

func leaseOf(job frontier.Job) leaseID {
	return leaseID{shardOfScope(progress.Scope(job.Host)), job.ID}
}

// look is a plan to ask a shard for up to room jobs.
type look struct{ shard, room int }

// room returns how many more jobs the worker may claim. It stays within an equal share
// of the busy hosts, so that a worker that joins late gets work too. It needs c.mu.
func (c *claims) room(limit int) int {
	places, workers := 0, 1
	for _, v := range c.shards {
		places += v.busyHosts * max(c.parallel, 1)
		workers = max(workers, v.workers)
	}
	return min(limit, max((places+workers-1)/workers, 1)) - len(c.atHost)
}

func (v *shardView) mayGive(now time.Time) bool {
	return v.changed || !v.due.IsZero() && !v.due.After(now)
}

func (c *claims) untilNextLook(limit int) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	wait, hasRoom := lookAtEmptyShard, c.room(limit) > 0
	for _, v := range c.shards {
		wait = min(wait, time.Until(v.nextLook))
		if hasRoom && v.changed {
			return 0
		}
		if hasRoom && !v.due.IsZero() {
			wait = min(wait, time.Until(v.due))
		}
	}
	return wait
}

// plan chooses the shards to look at now, and shares the room among those that may have a job.
func (c *claims) plan(limit int, all bool) (looks []look) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, room, givers := time.Now(), max(c.room(limit), 0), 0
	for _, v := range c.shards {
		if v.mayGive(now) {
			givers++
		}
	}
	for _, shard := range rand.Perm(shardCount) {
		v := &c.shards[shard]
		l := look{shard: shard}
		if room > 0 && v.mayGive(now) {
			l.room = (room + givers - 1) / givers
			room, givers, v.changed = room-l.room, givers-1, false
		}
		// Looks that are nearly due go along, so that they share a round trip.
		if all || l.room > 0 || v.nextLook.Sub(now) < lookAtBusyShard/5 {
			looks = append(looks, l)
		}
	}
	return looks
}

// receive takes in an answer of claim.lua.
func (c *claims) receive(answered *call, claimed *sharedstore.Claimed, seen *confirmed) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	v, r, now := &c.shards[answered.shard], answered.reply, time.Now()
	v.clock, v.due, v.nextLook = answered.clock, time.Time{}, now.Add(lookAtEmptyShard)
	if wait := r.number(); wait >= 0 {
		v.due = now.Add(time.Duration(wait) * time.Millisecond)
	}
	v.jobs, v.busyHosts, v.workers = int(r.number()), int(r.number()), int(r.number())
	if v.jobs > 0 {
		v.nextLook = now.Add(lookAtBusyShard)
	}
	for len(r) > 0 {
		id, in := uint64(r.number()), lane{r.text(), r.text()}
		job, err := decodeJob(r.text())
		if err != nil {
			return err
		}
		job.ID, job.Host, job.Lane = id, in.host, in.name
		raise(&seen.lease, int64(id))
		if overCap := r.number() == 1; overCap {
			claimed.OverCap = append(claimed.OverCap, job)
			continue
		}
		claimed.Jobs = append(claimed.Jobs, job)
		c.untaken[in] = append(c.untaken[in], job)
		c.atHost[leaseID{answered.shard, id}] = true
	}
	return nil
}

// emptyAt reports whether every shard has answered that it has no jobs, and at which clocks.
func (c *claims) emptyAt() (clocks []int64, empty bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, v := range c.shards {
		if v.jobs > 0 || v.nextLook.IsZero() {
			return nil, false
		}
		clocks = append(clocks, v.clock)
	}
	return clocks, true
}

// lookAt has the shards that the calls changed looked at next.
func (c *claims) lookAt(calls []*call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, call := range calls {
		c.shards[call.shard].changed = true
	}
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *claims) take(in lane) (job frontier.Job, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	jobs := c.untaken[in]
	if len(jobs) == 0 {
		return job, false
	}
	c.untaken[in] = jobs[1:]
	if len(jobs) == 1 {
		delete(c.untaken, in)
	}
	return jobs[0], true
}

// leaveHost reports whether the job was still at its host.
func (c *claims) leaveHost(lease leaseID, parallel int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	was := c.atHost[lease]
	delete(c.atHost, lease)
	c.parallel = max(c.parallel, parallel)
	return was
}
