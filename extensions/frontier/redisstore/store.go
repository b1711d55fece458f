package redisstore

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/backlog"
	"github.com/collycrawl/collycrawl/internal/queue/keyset"
	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits/redislimit"
	"github.com/collycrawl/collycrawl/progress"
)

// Store is one process's part in a shared crawl. It serves one queue, and is safe for concurrent use.
// Give the queue this very value: inside a wrapper, it is not known to be shared.
type Store interface {
	frontier.Store
	// Close saves what is left, and gives the jobs that this process has not finished to the others.
	Close() error
}

type store struct {
	client          redis.UniversalClient
	pace            *redislimit.Store
	keys            keyspace
	crawlID, worker string
	confirmed       [shardCount]confirmed
	// away is set while the last Claim could not reach Redis.
	away, closed atomic.Bool
	marks        keyset.Set[frontier.Key]

	backlog backlog.Backlog[change]
	// waitWhile ends when Sync should no longer wait for Redis. While it is nil, Sync does not wait.
	waitWhile atomic.Pointer[context.Context]
	// failure is the error of a Sync that had no caller, until Claim returns it.
	failure atomic.Pointer[error]

	// written marks the shards that this worker has changed since it polled them, and wake tells Claim of it.
	written [shardCount]atomic.Bool
	wake    chan struct{}
	views   [shardCount]shardView

	mu       sync.Mutex
	untaken  []frontier.Job   // claimed, and not yet given out by Take
	atHost   map[leaseID]bool // claimed, and still holding a place at their hosts
	parallel int              // the most requests in flight that any host has allowed

	// The clocks up to which Load has told of the notes, and Counts of each shard's hosts.
	reading     sync.Mutex
	notesSince  int64
	counting    sync.Mutex
	countsSince [shardCount]int64
}

// leaseID names a claimed job. A job's ID is unique only within its shard.
type leaseID struct {
	shard int
	id    uint64
}

var _ sharedstore.Store = (*store)(nil)

// Mark implements frontier.Store. Other processes learn of the key when a Result has it,
// so that a job whose worker was killed is not taken for a duplicate of itself.
func (s *store) Mark(key frontier.Key) bool { return !s.Marked(key) && s.marks.Add(key) }

// Marked implements frontier.Store. While Redis is away it knows only this
// process's keys, which at worst repeats a page that a redirect leads to.
func (s *store) Marked(key frontier.Key) bool {
	if marked := s.marks.Has(key); marked || s.away.Load() {
		return marked
	}
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	return s.client.SIsMember(ctx, s.keys.key(shardOfKey(key), "marks"), encodeKey(key)).Val()
}

// Add implements frontier.Store.
func (s *store) Add(job frontier.Job) error { return s.add(job, false) }

// AddOnce implements sharedstore.Store.
func (s *store) AddOnce(job frontier.Job) error { return s.add(job, true) }

func (s *store) add(job frontier.Job, once bool) error {
	if job.Lane != frontier.Bulk && job.Lane != sharedstore.Sitemaps {
		job.Lane = frontier.Discovered
	}
	args := []string{"add", job.Host, progress.Scope(job.Host), job.Lane, encodeKey(job.Key), encodeJob(job), flag(once)}
	return s.put(change{stepAdd, shardOfHost(job.Host), args})
}

// Update implements frontier.Store. It saves the job at once, and fails if the job
// has gone to another process, which may be about to send the same request.
func (s *store) Update(job frontier.Job) error {
	c := &call{shard: shardOfHost(job.Host), args: []string{text(job.ID), encodeKey(job.Key) + encodeJob(job)}}
	if err := s.patiently(func() error { return s.run(updateScript, c) }); err != nil {
		return err
	}
	if c.reply[0] == "0" {
		return fmt.Errorf("this worker was silent for so long that %s went to another", safetext.Clean(job.URL, 200))
	}
	return nil
}

// LeaveHost implements sharedstore.Store.
func (s *store) LeaveHost(job frontier.Job, pace sharedstore.HostPace) {
	shard, wasAtHost := s.leaveHost(job, pace.Parallel)
	if !wasAtHost {
		return
	}
	wait := max(time.Until(pace.Due), 0)
	args := []string{"leave_host", text(job.ID), text(wait.Milliseconds()), text(pace.Interval.Milliseconds()), text(max(pace.Parallel, 1))}
	_ = s.put(change{stepEnd, shard, args}) // the next Sync meets the same error
}

func (s *store) leaveHost(job frontier.Job, parallel int) (shard int, wasAtHost bool) {
	lease := leaseID{shardOfHost(job.Host), job.ID}
	s.mu.Lock()
	defer s.mu.Unlock()
	wasAtHost, s.parallel = s.atHost[lease], max(s.parallel, parallel)
	delete(s.atHost, lease)
	return lease.shard, wasAtHost
}

// Finish implements frontier.Store. Redis keeps a count of the result, and its Marks.
func (s *store) Finish(result frontier.Result) error {
	changes := []change{s.end(result, false)}
	final, err := url.Parse(result.FinalURL)
	for _, key := range result.Marks {
		changes = append(changes, change{stepMark, shardOfKey(key), []string{"mark", "marks", encodeKey(key)}})
		if err == nil && final.Host != "" { // so that no link queues the redirects' target again
			changes = append(changes, change{stepMark, shardOfHost(urls.Host(final)), []string{"mark", "seen", encodeKey(key)}})
		}
	}
	return s.put(changes...)
}

// Postpone implements sharedstore.Store.
func (s *store) Postpone(result frontier.Result) error { return s.put(s.end(result, true)) }

func (s *store) end(r frontier.Result, postpone bool) change {
	shard, _ := s.leaveHost(r.Job, 0)
	var failure, reopened string
	if r.Outcome == progress.Failed {
		result, _ := json.Marshal(r)
		failure, reopened = string(result), encodeKey(r.Key)+encodeJob(sharedstore.Reopened(r.Job))
	}
	ending := string(r.Outcome) + "/" + r.Reason
	return change{stepEnd, shard, []string{"finish", text(r.ID), ending, flag(r.Requested), flag(postpone), failure, reopened}}
}

// PutNote implements frontier.Store.
func (s *store) PutNote(topic, name string, value []byte) error {
	return s.put(change{stepNote, 0, []string{"note", topic + " " + name, string(value)}})
}

// Take implements frontier.Store, for the jobs that Claim has returned.
func (s *store) Take(host, lane string) (frontier.Job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, job := range s.untaken {
		if job.Host == host && job.Lane == lane {
			s.untaken = slices.Delete(s.untaken, i, i+1)
			return job, nil
		}
	}
	return frontier.Job{}, fmt.Errorf("no job was claimed in the lane %s of %s", lane, host)
}
