package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	redislogging "github.com/redis/go-redis/v9/logging"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/extensions/frontier/redisstore"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/limits/redislimit"
)

func init() {
	redislogging.Disable() // the limiter and the queue log an outage, once and in the chosen style
}

// openRedis makes cfg share the pace and, with --crawl, the queue.
func (a *app) openRedis(ctx context.Context, cfg *crawler.Config) (io.Closer, error) {
	f := &a.flags
	if f.crawlName != "" {
		store, err := redisstore.Open(ctx, f.redis, f.crawlName, redisstore.WithPrefix(f.redisPrefix))
		cfg.Shared = store
		return store, err
	}
	store, err := redislimit.Open(ctx, f.redis, redislimit.WithPrefix(f.redisPrefix))
	cfg.Limits = append(cfg.Limits, limits.WithStore(store))
	return store, err
}

func (a *app) deleteCrawl(ctx context.Context, args []string) error {
	f := &a.flags
	if len(args) > 0 || f.urls != "" {
		return errors.New("--delete-crawl takes no URLs; delete the crawl first, then start it again")
	}
	if err := redisstore.Delete(ctx, f.redis, f.crawlName, redisstore.WithPrefix(f.redisPrefix)); err != nil {
		return redisError(err)
	}
	log := a.style().Logger(a.stderr)
	log.Info().Str("event", "deleted").Msg("deleted the crawl " + f.crawlName)
	return nil
}

// redisError tells wrong usage from a failure.
func redisError(err error) error {
	switch {
	case errors.Is(err, redislimit.ErrBadURL):
		return fmt.Errorf("--redis: %w", err)
	case errors.Is(err, redisstore.ErrBadName):
		return fmt.Errorf("--crawl: %w", err)
	case errors.Is(err, redisstore.ErrDataLost):
		return failure{fmt.Errorf("%w (--delete-crawl deletes it)", err)}
	}
	return failure{err}
}
