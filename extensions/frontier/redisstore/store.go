package redisstore

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/collycrawl/collycrawl/extensions/frontier"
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

	writes writes
	claims claims

	reading     sync.Mutex
	notesSince  int64
	counting    sync.Mutex
	countsSince [shardCount]int64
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
	scope := progress.Scope(job.Host)
	return s.put(change{stepAdd, shardOfScope(scope), []string{"add", job.Host, scope, job.Lane, encodeKey(job.Key), encodeJob(job), flag(once)}})
}

// Update implements frontier.Store. It saves the job at once, and fails if the job
// has gone to another process, which may be about to send the same request.
func (s *store) Update(job frontier.Job) error {
	c := &call{shard: leaseOf(job).shard, args: []string{text(job.ID), encodeKey(job.Key) + encodeJob(job)}}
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
	lease := leaseOf(job)
	if !s.claims.leaveHost(lease, pace.Parallel) {
		return
	}
	wait := max(time.Until(pace.Due), 0)
	args := []string{"leave_host", text(job.ID), text(wait.Milliseconds()), text(pace.Interval.Milliseconds()), text(max(pace.Parallel, 1))}
	_ = s.put(change{stepEnd, lease.shard, args}) // the next Sync meets the same error
}

// Finish implements frontier.Store. Redis keeps a count of the result, and its Marks.
func (s *store) Finish(result frontier.Result) error {
	changes := []change{s.end(result, false)}
	final, err := url.Parse(result.FinalURL)
	for _, key := range result.Marks {
		changes = append(changes, change{stepMark, shardOfKey(key), []string{"mark", "marks", encodeKey(key)}})
		if err == nil && final.Host != "" { // so that no link queues the redirects' target again
			changes = append(changes, change{stepMark, shardOfScope(progress.Scope(urls.Host(final))), []string{"mark", "seen", encodeKey(key)}})
		}
	}
	return s.put(changes...)
}

// Postpone implements sharedstore.Store.
func (s *store) Postpone(result frontier.Result) error { return s.put(s.end(result, true)) }

func (s *store) end(r frontier.Result, postpone bool) change {
	lease := leaseOf(r.Job)
	s.claims.leaveHost(lease, 0)
	return change{stepEnd, lease.shard, []string{"finish", text(r.ID), string(r.Outcome) + "/" + r.Reason, flag(r.Requested), flag(postpone)}}
}

// PutNote implements frontier.Store.
func (s *store) PutNote(topic, name string, value []byte) error {
	return s.put(change{stepNote, 0, []string{"note", topic + " " + name, string(value)}})
}

// Take implements frontier.Store, for the jobs that Claim has returned.
func (s *store) Take(host, laneName string) (frontier.Job, error) {
	job, found := s.claims.take(lane{host, laneName})
	if !found {
		return job, errors.New("no job was claimed in the lane " + laneName + " of " + host)
	}
	return job, nil
}
