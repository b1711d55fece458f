// Package redislimit shares each host's pace between processes, through Redis.
//
//	store, err := redislimit.Open(ctx, "redis://localhost:6379")
//	if err != nil {
//		return err
//	}
//	defer store.Close()
//	limiter := limits.New(limits.WithStore(store))
//
// With Colly, pass the store to extensions.WithSharedPace. If Redis is lost, each
// process warns once, sends at most one request a second to a host, and rejoins
// when Redis is back.
//
// go-redis prints connection failures to standard error through a logger of its
// own, which is global and which this package leaves alone. To silence it, call
// Disable in github.com/redis/go-redis/v9/logging.
package redislimit
