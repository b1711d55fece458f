package redisstore

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
	"github.com/collycrawl/collycrawl/internal/redisclient"
)

var (
	// ErrBadURL means that a URL is not a Redis URL.
	ErrBadURL = redisclient.ErrBadURL
	// ErrBadName means that a crawl's name or prefix cannot be part of a key.
	ErrBadName = errors.New("bad name for a shared crawl")
	// ErrDataLost means that Redis no longer has all that it had accepted of the crawl.
	ErrDataLost = errors.New("the crawl's data has vanished from Redis")
	// ErrFull means that Redis is out of memory or disk. What it has accepted is intact.
	ErrFull = errors.New("there is no room left in Redis")
	// ErrNoCrawl means that Delete found nothing to delete.
	ErrNoCrawl = errors.New("there is no such crawl")

	errGone = fmt.Errorf("%w, in whole or in part, so the crawl is not complete; delete what is left of it and start again", ErrDataLost)
)

// neededACL is enough for a shared crawl and its pace, with the default prefix.
const neededACL = "~collycrawl:* resetchannels &collycrawl:* +@read +@write +@scripting +@pubsub +@connection +info +time +cluster"

// passing are the errors of a server that is starting, failing over or busy.
var passing = []string{"LOADING", "CLUSTERDOWN", "TRYAGAIN", "MASTERDOWN", "READONLY", "BUSY", "MOVED", "ASK", "NOREPLICAS", "max number of clients"}

// explain turns an error of go-redis into one of ours.
func explain(err error) error {
	if err == nil {
		return nil
	}
	_, fromServer := errors.AsType[redis.Error](err)
	// Redis 6 puts the code of a command that fails inside a script after the script's name and line.
	is := func(code string) bool {
		return redis.HasErrorPrefix(err, code) || fromServer && strings.Contains(err.Error(), " -"+code)
	}
	switch {
	case is("GONE"):
		return errGone
	case is("ROLLEDBACK"):
		return fmt.Errorf("%w: it came back without its latest changes, so the crawl is not complete; "+
			"once all workers have stopped, a new run goes on from what is left", ErrDataLost)
	case is("OOM"), is("MISCONF"):
		return fmt.Errorf("%w, so the crawl is not complete; make room and run it again (%s)", ErrFull, err.Error())
	case is("NOPERM"), fromServer && strings.Contains(err.Error(), "can't run this command"):
		return fmt.Errorf("the Redis user needs the ACL %q: %w", neededACL, err)
	case errors.Is(err, redis.ErrClosed), fromServer && !slices.ContainsFunc(passing, is):
		return fmt.Errorf("cannot use the shared queue: %w", err)
	}
	return fmt.Errorf("%w: %w", sharedstore.ErrUnavailable, err)
}

// worse prefers an error that waiting cannot mend.
func worse(a, b error) error {
	if a == nil || b != nil && errors.Is(a, sharedstore.ErrUnavailable) {
		return b
	}
	return a
}
