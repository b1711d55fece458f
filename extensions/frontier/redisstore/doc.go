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
