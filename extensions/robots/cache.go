package robots

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/collycrawl/collycrawl/internal/base/fetchcache"
	"github.com/collycrawl/collycrawl/internal/base/urls"
)

const (
	maxRecordBytes   = 32 << 20
	maxParsedBytes   = 12 << 20
	maxCompiledBytes = 4 << 20

	// fileLifetime is how long an answer is used, and then how much longer it
	// is kept as the last good copy.
	fileLifetime = 24 * time.Hour
	// workingLifetime is how long parsed files and compiled rules are kept.
	// They are cheap to make again.
	workingLifetime = 3 * time.Minute

	// A failure stands for the first of these, or for the site's Retry-After up
	// to the second.
	minFailureLifetime = time.Minute
	maxFailureLifetime = 5 * time.Minute
)

// Cache holds the robots.txt files of many origins in about 48 MiB at most, and
// first drops those that were not used lately. Any number of Clients can share one,
// whatever their transports and agents. It is safe for concurrent use, and needs
// no closing. Make one with NewCache.
type Cache struct {
	records *fetchcache.Cache[cacheKey, *record]
	parsed  *parsedFiles
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	return &Cache{
		records: fetchcache.New[cacheKey, *record](maxRecordBytes),
		parsed:  &parsedFiles{matcher: newMatcher()},
	}
}

// cacheKey is an origin, in parts so that it needs no allocation.
type cacheKey struct {
	authority string
	https     bool
}

// keyOf tells apart the sites that one address serves under different Host headers.
func keyOf(req *http.Request) cacheKey {
	key := cacheKey{urls.Authority(req.URL), req.URL.Scheme == "https"}
	if req.Host != "" && !strings.EqualFold(req.Host, req.URL.Host) {
		key.authority += " " + strings.ToLower(req.Host)
	}
	return key
}

// record is what is known of one origin. Only its parsed form comes and goes.
type record struct {
	source  source
	note    string
	failure *failure // set if there is no answer to go by

	parsing sync.Mutex
	parsed  atomic.Pointer[File]
}

type failure struct {
	err     error
	retryAt time.Time
}

// load returns key's record, and calls fetch if there is no current one.
func (c *Cache) load(ctx context.Context, key cacheKey, fetch func(context.Context) (*record, error)) (*record, error) {
	key.authority = strings.Clone(key.authority) // or it would keep a whole URL alive
	return c.records.Get(ctx, key, func(ctx context.Context, stale *record, hasStale bool) fetchcache.Result[*record] {
		result := fetchcache.Result[*record]{Lifetime: fileLifetime, KeepStale: fileLifetime}
		r, err := fetch(ctx)
		if err != nil {
			result.Lifetime = min(max(retryAfter(err), minFailureLifetime), maxFailureLifetime)
			if hasStale && stale.failure == nil {
				r = &record{source: stale.source, note: fmt.Sprintf("The last good copy is in use, as %v.", err)}
			} else {
				r = &record{failure: &failure{err, time.Now().Add(result.Lifetime)}}
				result.KeepStale = 0
			}
		}
		result.Value, result.Size = r, len(key.authority)+r.size()
		return result
	})
}

// size estimates the bytes that r keeps alive.
func (r *record) size() int {
	if r.failure != nil {
		return 4 << 10 // an error can hold a chain of certificates
	}
	return 64 + len(r.note) + len(r.source.text)*9/8 // allocations are rounded up
}
