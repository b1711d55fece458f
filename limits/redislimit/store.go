package redislimit

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/collycrawl/collycrawl/internal/redisclient"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

const (
	defaultPrefix = "collycrawl"

	// Members that collide on a record pause for a random time below a bound that
	// doubles, so that they stop colliding however many they are.
	firstPause   = time.Millisecond
	longestPause = 256 * time.Millisecond
)

// A Store is a [limits.Store] in Redis. It is safe for concurrent use, and may
// serve several Limiters.
type Store struct {
	client     redis.UniversalClient
	ownsClient bool
	prefix     string // with the format's version
	gate       *gate
	wakeups    *wakeups
	closed     atomic.Bool
}

var _ limits.Store = (*Store)(nil)

// An Option changes one setting of a Store.
type Option func(*settings)

type settings struct{ prefix string }

// WithPrefix sets what keys and channels start with. Processes share a pace when
// they use the same prefix. The default is "collycrawl".
func WithPrefix(prefix string) Option { return func(s *settings) { s.prefix = prefix } }

// New returns a Store on the caller's client, which may be for a Cluster, and
// checks that it can keep the pace. Give the client a DialTimeout of about a
// second, or the process may be late to notice that Redis is back.
func New(ctx context.Context, client redis.UniversalClient, opts ...Option) (*Store, error) {
	if client == nil {
		return nil, errors.New("cannot use Redis: the client is nil")
	}
	s := newStore(client, opts)
	if err := s.start(ctx); err != nil {
		return nil, fmt.Errorf("cannot use Redis: %w", err)
	}
	return s, nil
}

func newStore(client redis.UniversalClient, opts []Option) *Store {
	set := settings{prefix: defaultPrefix}
	for _, opt := range opts {
		opt(&set)
	}
	prefix := fmt.Sprintf("%s:v%d:", set.prefix, pace.Version)
	return &Store{client: client, prefix: prefix, gate: newGate(), wakeups: newWakeups(client, prefix)}
}

// start does once all that a Limiter will do, since a server that answers a ping
// may still be read-only or refuse scripts.
func (s *Store) start(ctx context.Context) error {
	err := s.update(ctx, "/check", func([]byte, time.Time) limits.Change {
		return limits.Change{Record: []byte("ok"), Keep: time.Second}
	})
	if err != nil {
		return err
	}
	return s.wakeups.start(ctx)
}

// Close ends the Store's connections. A client that was given to New stays open.
// Close it after the last request: a Limiter that goes on treats it as an outage.
func (s *Store) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	s.wakeups.close()
	if s.ownsClient {
		return s.client.Close()
	}
	return nil
}

// Join implements [limits.Store].
func (s *Store) Join(wake func(name string)) (member string) { return s.wakeups.join(wake) }

// Update implements [limits.Store].
func (s *Store) Update(ctx context.Context, name string, step func(record []byte, now time.Time) limits.Change) error {
	s.wakeups.keepListening()
	return s.update(ctx, name, step)
}

func (s *Store) update(ctx context.Context, name string, step func([]byte, time.Time) limits.Change) error {
	for bound := firstPause; ; bound = min(2*bound, longestPause) {
		if done, err := s.try(ctx, name, step); done || err != nil {
			return err
		}
		select {
		case <-time.After(rand.N(bound)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Store) try(ctx context.Context, name string, step func([]byte, time.Time) limits.Change) (done bool, err error) {
	if err := s.gate.enter(ctx); err != nil {
		return false, err
	}
	defer func() { s.gate.leave(err) }()
	record, now, err := s.read(ctx, name)
	if err != nil {
		return false, err
	}
	change := step(record, now)
	if change.Record == nil {
		return true, nil
	}
	return s.swap(ctx, name, record, change)
}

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
