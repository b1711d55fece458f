package redislimit

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/collycrawl/collycrawl/internal/redisclient"
)

// ErrBadURL means that the URL given to Open is not a Redis URL.
var ErrBadURL = redisclient.ErrBadURL

// Open connects to a Redis server, or to the Cluster that it is a node of, and checks that
// it can keep the pace. The URL is redis://[[user]:password@]host[:port][/db], the same
// with rediss:// for TLS, or unix:///path. No error shows the password.
func Open(ctx context.Context, redisURL string, opts ...Option) (*Store, error) {
	var s *Store
	err := redisclient.Open(ctx, redisURL, stepsAtOnce, func(client redis.UniversalClient) error {
		s = newStore(client, opts)
		s.ownsClient = true
		return s.start(ctx)
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}
