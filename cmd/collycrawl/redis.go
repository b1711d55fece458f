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

// checkShared refuses what cannot go with --crawl.
func (f *flags) checkShared() error {
	switch {
	case f.crawlName == "" && f.deleteCrawl:
		return errors.New("--delete-crawl needs --redis URL and --crawl NAME")
	case f.crawlName == "":
		return nil
	case f.redis == "":
		return errors.New("--crawl needs --redis, which holds the shared crawl")
	case f.cfg.Refresh:
		return errors.New("--refresh does not work with --crawl, since Redis keeps no copies to compare with; crawl again under a new name")
	case f.cfg.SkipTraps:
		return errors.New("--skip-traps does not work with --crawl, since no worker sees all the pages of a kind; use --exclude")
	case f.cfg.StateDir != "":
		return errors.New("--state and --crawl cannot go together; a shared crawl resumes from Redis")
	}
	return nil
}

// openRedis makes cfg share the pace and, with --crawl, the queue.
func (a *app) openRedis(ctx context.Context, cfg *crawler.Config) (io.Closer, error) {
	f := &a.flags
	if f.crawlName != "" {
		store, err := redisstore.Open(ctx, f.redis, f.crawlName, redisstore.WithPrefix(f.redisPrefix))
		if err != nil {
			return nil, redisError(err)
		}
		cfg.Shared = store
		return store, nil
	}
	store, err := redislimit.Open(ctx, f.redis, redislimit.WithPrefix(f.redisPrefix))
	if err != nil {
		return nil, redisError(err)
	}
	cfg.Limits = append(cfg.Limits, limits.WithStore(store))
	return store, nil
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
