// Package redisstore keeps a queue in Redis, so that any number of processes split one crawl.
//
//	store, err := redisstore.Open(ctx, "redis://localhost:6379", "monday")
//	defer store.Close()
//	q, err := crawl.Queue(extensions.WithQueueStore(store))
//
// The processes share the queue, the seen set, the page cap, the counts, the reading
// of sitemaps and each host's pace. Run returns in each when the whole crawl has ended.
//
// A crawl is split by registrable domain into 16 shards, each under a hash tag of its own.
// Every change to a shard is one Lua script. docs/shared-crawl.md lists the keys.
package redisstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/collycrawl/collycrawl/internal/queue/backlog"
	"github.com/collycrawl/collycrawl/internal/redisclient"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/limits/redislimit"
)

const poolSize = 32

// Open joins the crawl with this name, or begins it. The URL is that of a Redis server
// or of any node of a Cluster, as for [redislimit.Open]. ctx bounds only the opening.
//
// If no other process is working on the crawl, a new run of it begins: URLs that failed
// for a passing reason, or that the cap left out, are queued again.
func Open(ctx context.Context, redisURL, name string, opts ...Option) (Store, error) {
	keys, err := newKeyspace(name, opts)
	if err != nil {
		return nil, err
	}
	s := &store{keys: keys, worker: rand.Text(), wake: make(chan struct{}, 1), atHost: map[leaseID]bool{}}
	s.backlog = backlog.Backlog[change]{Save: s.save, Remind: s.syncUnasked, Delay: longestWait}
	err = redisclient.Open(ctx, redisURL, poolSize, func(client redis.UniversalClient) error {
		s.client = client
		return s.start(ctx)
	})
	if err != nil {
		return nil, err
	}
	// The pace has connections of its own, so that a large batch of links delays no request.
	if s.pace, err = redislimit.Open(ctx, redisURL, redislimit.WithPrefix(keys.prefix)); err != nil {
		_ = s.leave()
		return nil, err
	}
	return s, nil
}

func (s *store) start(ctx context.Context) error {
	if err := onEveryNode(ctx, s.client, refuseEviction); err != nil {
		return err
	}
	if err := s.findOrCreate(ctx); err != nil {
		return err
	}
	// A call queues only so many postponed jobs again, and answers how many are left.
	for calls := onEveryShard(text(leaseTime.Milliseconds())); len(calls) > 0; {
		if err := cmp.Or(ctx.Err(), s.run(joinScript, calls...)); err != nil {
			return err
		}
		calls = slices.DeleteFunc(calls, func(c *call) bool { return c.reply[0] == "0" })
	}
	return nil
}

// findOrCreate learns the crawl's ID from shard 0, and makes the shards that do not exist yet.
// Once all exist, shard 0 is marked as whole. A shard that is missing after that has been lost.
func (s *store) findOrCreate(ctx context.Context) error {
	id, whole := rand.Text(), false
	for shard := range shardCount {
		r, err := replyOf(openScript.Run(ctx, s.client, []string{s.keys.key(shard, "meta")}, id, flag(!whole)))
		if err != nil {
			return err
		}
		found := r.text()
		if shard == 0 {
			id, whole = found, r.text() != ""
		}
		if found == "" || found != id {
			return errGone
		}
	}
	s.crawlID = id
	return explain(s.client.HSet(ctx, s.keys.key(0, "meta"), "whole", 1).Err())
}

// refuseEviction fails for a server that would make room by dropping parts of the crawl without a word.
func refuseEviction(ctx context.Context, node *redis.Client) error {
	info, err := node.Info(ctx, "memory").Result()
	if err != nil {
		return fmt.Errorf("cannot ask it by INFO whether it would evict the crawl's keys: %w", explain(err))
	}
	if strings.Contains(info, "maxmemory_policy:allkeys") && !strings.Contains(info, "\nmaxmemory:0\r") {
		return errors.New("it evicts keys when it is full, which would lose URLs; set maxmemory-policy to noeviction")
	}
	return nil
}

func onEveryNode(ctx context.Context, client redis.UniversalClient, do func(context.Context, *redis.Client) error) error {
	if cluster, ok := client.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, do)
	}
	return do(ctx, client.(*redis.Client))
}

// Pace returns the store for each host's pace in the same Redis. A queue on s uses it,
// unless its crawl was given another with extensions.WithSharedPace.
func (s *store) Pace() limits.Store { return s.pace }

// Close implements Store.
func (s *store) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	return cmp.Or(s.backlog.Flush(), s.leave(), s.pace.Close())
}

func (s *store) leave() error { return cmp.Or(s.run(leaveScript, onEveryShard()...), s.client.Close()) }

// Delete removes a crawl from Redis, or returns [ErrNoCrawl]. Processes that still work on it
// stop with [ErrDataLost]. The hosts' pace stays, since it belongs to no one crawl.
func Delete(ctx context.Context, redisURL, name string, opts ...Option) error {
	keys, err := newKeyspace(name, opts)
	if err != nil {
		return err
	}
	var found bool
	err = redisclient.Open(ctx, redisURL, poolSize, func(client redis.UniversalClient) (err error) {
		if found, err = deleteKeys(ctx, client, keys); err != nil {
			return err
		}
		return client.Close()
	})
	if err == nil && !found {
		return fmt.Errorf("%w: %s", ErrNoCrawl, name)
	}
	return err
}

// deleteKeys removes the shards' IDs first and their meta keys last, so that
// a deletion that is cut short leaves nothing that could be taken for a crawl.
func deleteKeys(ctx context.Context, client redis.UniversalClient, keys keyspace) (bool, error) {
	for shard := range shardCount {
		if err := client.HDel(ctx, keys.key(shard, "meta"), "id").Err(); err != nil {
			return false, err
		}
	}
	var found atomic.Bool
	err := onEveryNode(ctx, client, func(ctx context.Context, node *redis.Client) error {
		scan := node.Scan(ctx, 0, keys.start()+"*", 1000).Iterator()
		for key := range scan.Vals(ctx) {
			found.Store(true)
			if strings.HasSuffix(key, "}:meta") {
				continue
			}
			if err := node.Unlink(ctx, key).Err(); err != nil {
				return err
			}
		}
		return scan.Err()
	})
	for shard := 0; shard < shardCount && err == nil; shard++ {
		err = client.Unlink(ctx, keys.key(shard, "meta")).Err()
	}
	return found.Load(), err
}
