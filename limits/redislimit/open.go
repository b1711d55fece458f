package redislimit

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

	"github.com/collycrawl/collycrawl/internal/base/safetext"
)

const longestText = 300

// ErrBadURL means that the URL given to Open is not a Redis URL.
var ErrBadURL = errors.New("bad Redis URL")

// Open connects to one Redis server and checks that it can keep the pace. The
// URL is redis://[[user]:password@]host[:port][/db], the same with rediss:// for
// TLS, or unix:///path. No error shows the password.
func Open(ctx context.Context, redisURL string, opts ...Option) (*Store, error) {
	options, err := parseURL(redisURL)
	if err != nil {
		return nil, err
	}
	// A Limiter has its own way to wait for Redis, and must learn of a failure soon.
	options.DialTimeout = cmp.Or(options.DialTimeout, time.Second)
	options.DialerRetries = cmp.Or(options.DialerRetries, 1)
	options.MaxRetries = cmp.Or(options.MaxRetries, 1)
	options.PoolSize = cmp.Or(options.PoolSize, stepsAtOnce)
	options.ContextTimeoutEnabled = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

	client := redis.NewClient(options)
	s := newStore(client, opts)
	s.ownsClient = true
	if err := s.start(ctx); err != nil {
		_ = client.Close()
		return nil, fmt.Errorf("cannot use Redis at %s: %w", safetext.Clean(options.Addr, longestText), hide(err, options.Password))
	}
	return s, nil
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
