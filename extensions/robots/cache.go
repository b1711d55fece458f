package robots

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetch/fetchcache"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

const (
	// maxCacheBytes is room for over 10,000 files of 200 rules.
	maxCacheBytes = 96 << 20

	// fileLifetime is how long an answer is used, and then how much longer it
	// is kept as the last good copy.
	fileLifetime = 24 * time.Hour

	// After a failure, the next fetch waits as long as the site or the transport
	// asks, within these bounds.
	minFailureLifetime = time.Minute
	maxFailureLifetime = 5 * time.Minute
)

// Cache holds the robots.txt files of many origins. Beside those of pinned hosts
// it keeps about 96 MiB at most, and first drops the least recently used.
//
// Any number of Clients can share one, whatever their transports and agents.
//
// It is safe for concurrent use, and needs no closing. Make one with NewCache.
type Cache struct {
	entries *fetchcache.Cache[*record]
}

// NewCache returns an empty Cache.
func NewCache() *Cache { return &Cache{fetchcache.New[*record](maxCacheBytes)} }

// Pin keeps the files of all of a host's origins, fetched before or after, from
// being dropped for room until unpin is called. They still expire. host is a
// lower-case ASCII name with no port or trailing dot.
//
// A host stays pinned until each of its pins is undone. To call unpin again does nothing.
func (c *Cache) Pin(host string) (unpin func()) { return c.entries.Pin(host) }

// record is what is known of one origin. It never changes once it is cached.
type record struct {
	file *File  // nil if there is no answer to go by
	note string // for the Verdict
	own  bool   // set if the answer holds only for the client that got it

	err     error // why file is nil
	retryAt time.Time
}

func (r *record) size() int {
	if r.file == nil {
		return 4 << 10 // an error can hold a chain of certificates
	}
	return 64 + len(r.note) + r.file.size()
}

// originKey tells apart the sites that one address serves under different Host headers.
func originKey(req *http.Request) string {
	if req.Host != "" && !strings.EqualFold(req.Host, req.URL.Host) {
		return urls.Origin(req.URL) + " " + strings.ToLower(req.Host)
	}
	return urls.Origin(req.URL)
}

// peek returns the record for req's origin if no fetch is needed.
func (c *Cache) peek(req *http.Request) (*record, bool) {
	key := originKey(req)
	if r, ok := c.entries.Peek(key); ok {
		return r, true
	}
	return c.entries.Peek(retry.ClientKey(req.Context(), key))
}

// load returns the record for req's origin, and calls fetch if there is none. It
// fails if req's context ends or if the fetch is deferred.
func (c *Cache) load(req *http.Request, fetch func(context.Context) (*record, error)) (*record, error) {
	key, host := originKey(req), strings.Clone(urls.Host(req.URL)) // or it would keep a whole URL alive
	own := retry.ClientKey(req.Context(), key)
	e, err := c.entries.Get(req.Context(), key, func(ctx context.Context, stale *record) fetchcache.Result[*record] {
		if known, ok := c.entries.Peek(own); ok {
			return fetchcache.Result[*record]{Value: known}
		}
		r, err := fetch(ctx)
		result := fetchcache.Result[*record]{Value: r, Lifetime: fileLifetime, KeepStale: fileLifetime}
		if err != nil {
			result = failedResult(err, stale)
		}
		result.Group, result.Size = host, len(key)+len(host)+result.Value.size()
		if (retry.IsClientError(err) || err == nil && r.own) && result.Lifetime > 0 {
			result.KeepStale = 0
			c.entries.Put(own, result)
			result.Lifetime = 0 // other clients fetch for themselves
		}
		return result
	})
	if err == nil && retry.Deferral(e.err) != nil {
		return nil, e.err
	}
	return e, err
}

// failedResult says what stands after a failed fetch, and for how long. stale is
// the previous record, or nil.
func failedResult(err error, stale *record) fetchcache.Result[*record] {
	if retry.Deferral(err) != nil {
		return fetchcache.Result[*record]{Value: &record{err: err}}
	}
	var asked time.Duration
	var timed interface{ RetryTime() time.Time }
	if refused, ok := errors.AsType[*statusError](err); ok {
		asked = refused.retryAfter
	} else if errors.As(err, &timed) {
		asked = time.Until(timed.RetryTime())
	}
	lifetime := min(max(asked, minFailureLifetime), maxFailureLifetime)
	if stale == nil || stale.file == nil {
		return fetchcache.Result[*record]{Value: &record{err: err, retryAt: time.Now().Add(lifetime)}, Lifetime: lifetime}
	}
	lastGood := &record{file: stale.file, note: fmt.Sprintf("The last good copy is in use, as %v.", err)}
	return fetchcache.Result[*record]{Value: lastGood, Lifetime: lifetime, KeepStale: fileLifetime}
}
