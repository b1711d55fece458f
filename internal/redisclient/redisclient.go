// Package redisclient connects to the Redis server or Cluster at a URL, with errors that show no password.
package redisclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/collycrawl/collycrawl/internal/text/safetext"
)

const longestText = 300

// ErrBadURL means that a URL is not a Redis URL.
var ErrBadURL = errors.New("bad Redis URL")

// Open connects, and gives the client to start. If that fails, the client is closed.
// If the server is a node of a Cluster, the client is for the whole Cluster.
func Open(ctx context.Context, redisURL string, poolSize int, start func(redis.UniversalClient) error) error {
	options, err := parseURL(redisURL)
	if err != nil {
		return err
	}
	// The callers have their own ways to wait for Redis, and must learn of a failure soon.
	options.DialTimeout = cmp.Or(options.DialTimeout, time.Second)
	options.DialerRetries = cmp.Or(options.DialerRetries, 1)
	options.MaxRetries = cmp.Or(options.MaxRetries, 1)
	options.PoolSize = cmp.Or(options.PoolSize, poolSize)
	options.ContextTimeoutEnabled = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

	client, err := connect(ctx, options)
	if err == nil {
		err = start(client)
	}
	if err != nil {
		_ = client.Close()
		return fmt.Errorf("cannot use Redis at %s: %w", safetext.Clean(options.Addr, longestText), hide(err, options.Password))
	}
	return nil
}

// connect returns a client even with an error.
func connect(ctx context.Context, o *redis.Options) (redis.UniversalClient, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	client := redis.NewClient(o)
	info, err := client.Info(ctx, "cluster").Result()
	if _, refused := errors.AsType[redis.Error](err); refused {
		return client, nil // a user whose ACL forbids INFO can still use a single server
	}
	if !strings.Contains(info, "cluster_enabled:1") {
		return client, err
	}
	_ = client.Close()
	cluster := &redis.ClusterOptions{
		Addrs: []string{o.Addr}, Username: o.Username, Password: o.Password, ClientName: o.ClientName, Protocol: o.Protocol,
		DialTimeout: o.DialTimeout, DialerRetries: o.DialerRetries, ReadTimeout: o.ReadTimeout, WriteTimeout: o.WriteTimeout,
		PoolSize: o.PoolSize, ContextTimeoutEnabled: true, TLSConfig: o.TLSConfig,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	return redis.NewClusterClient(cluster), nil
}

// parseURL words its own errors, since those of the parsers quote the URL.
func parseURL(redisURL string) (*redis.Options, error) {
	bad := func(reason string) (*redis.Options, error) { return nil, fmt.Errorf("%w: %s", ErrBadURL, reason) }
	scheme, _, found := strings.Cut(strings.ToLower(redisURL), "://")
	if !found || scheme != "redis" && scheme != "rediss" && scheme != "unix" {
		return bad("it must start with redis://, rediss:// or unix://")
	}
	u, err := url.Parse(redisURL)
	// A stray @ means that the start of a password was read as the address.
	if err != nil || strings.Contains(redisURL, "#") || scheme != "unix" && strings.Contains(u.Path+u.RawQuery, "@") {
		return bad("check its host and port, and percent-encode any punctuation in the password")
	}
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16); err != nil {
		return bad("its port is above 65535")
	}
	options, err := redis.ParseURL(redisURL)
	if err == nil {
		return options, nil
	}
	u.RawQuery = ""
	if _, err := redis.ParseURL(u.String()); err == nil {
		return bad("its query has an unknown option or a wrong value")
	}
	return bad("its path must be a database number, or for unix:// a socket")
}

// hide takes the password out of an error, for a server that repeats what it was sent.
func hide(err error, password string) error {
	if _, fromServer := errors.AsType[redis.Error](err); !fromServer {
		return err
	}
	text := err.Error()
	if password != "" {
		text = strings.ReplaceAll(text, password, "xxxxx")
	}
	return errors.New(safetext.Clean(text, longestText))
}
