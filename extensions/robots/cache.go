package robots

import (
	"context"
	"fmt"
	"time"

	"github.com/collycrawl/collycrawl/internal/fetchcache"
	"github.com/collycrawl/collycrawl/internal/pathpattern"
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
// drops the least recently used first. Any number of Clients can share one,
// whatever their transports and agents. It is safe for concurrent use, and needs
// no closing. Make one with NewCache.
type Cache struct {
	records *fetchcache.Cache[string, *record]
	parsed  *fetchcache.Cache[*record, *File]
	matcher matcher
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	return &Cache{
		records: fetchcache.New[string, *record](maxRecordBytes),
		parsed:  fetchcache.New[*record, *File](maxParsedBytes),
		matcher: newMatcher(),
	}
}

// record is what is known of one origin. It never changes.
type record struct {
	source  source
	note    string
	failure *failure // set if there is no answer to go by
}

type failure struct {
	err     error
	retryAt time.Time
}

// load returns key's record, and calls fetch if there is no current one.
func (c *Cache) load(ctx context.Context, key string, fetch func(context.Context) (*record, error)) (*record, error) {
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
		result.Value, result.Size = r, len(key)+r.size()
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

// file returns the parsed form of r.
func (c *Cache) file(r *record) *File {
	if f, ok := c.parsed.Peek(r); ok {
		return f
	}
	f, _ := c.parsed.Get(context.Background(), r, func(context.Context, *File, bool) fetchcache.Result[*File] {
		// Even the densest file must fit, or every check would parse it again.
		size := min(r.size()+parsedSize(r.source), maxParsedBytes*3/4)
		return fetchcache.Result[*File]{Value: build(r.source, c.matcher), Size: size, Lifetime: workingLifetime}
	})
	return f
}

// parsedSize estimates the bytes that a File adds to its source.
func parsedSize(src source) int {
	size := 512
	for d := range src.directives() {
		size += 96
		if d.field == fieldUserAgent {
			size += 160
		}
		if pattern := pathpattern.NewPattern(d.value); string(pattern) != d.value {
			size += len(pattern) + len(d.text)
		}
	}
	return size
}
