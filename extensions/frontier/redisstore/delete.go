package redisstore

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/collycrawl/collycrawl/internal/redisclient"
)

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
