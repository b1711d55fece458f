package robots

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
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

	// A failure stands for the first of these, or for as long as the site or the
	// transport asks, up to the second.
	minFailureLifetime = time.Minute
	maxFailureLifetime = 5 * time.Minute
)

// Cache holds the robots.txt files of many origins. Beside those of pinned hosts
// it keeps about 96 MiB at most, and first drops the least recently used.
//
// Any number of Clients can share one, whatever their transports and agents. Of
// a large file it keeps only the groups that apply to the Client that fetched it,
// so a Client that needs another group fetches the file once for itself.
//
// It is safe for concurrent use, and needs no closing. Make one with NewCache.
type Cache struct {
	entries *fetchcache.Cache[*entry]
}

// NewCache returns an empty Cache.
func NewCache() *Cache { return &Cache{fetchcache.New[*entry](maxCacheBytes)} }

// Pin keeps the files of all of a host's origins, fetched before or after, from
// being dropped for room until unpin is called. They still expire. host is a
// lower-case ASCII name with no port or trailing dot.
//
// A host stays pinned until each of its pins is undone. To call unpin again does nothing.
func (c *Cache) Pin(host string) (unpin func()) { return c.entries.Pin(host) }

// record is what a fetch found: a file, or a note that says why there is none.
type record struct {
	body []byte
	note string
}

// largeParses lets one file over largeBody be parsed at a time. Parsing takes ten times
// the file's size in memory, and the scheduler would interleave any number of them.
var largeParses sync.Mutex

const largeBody = 64 << 10

// fileFor parses the record, and keeps what applies to agents.
func (r *record) fileFor(agents []string) *File {
	if len(r.body) > largeBody {
		largeParses.Lock()
		defer largeParses.Unlock()
	}
	return parse(newSource(r.body)).trimmedFor(agents)
}

// entry is what is known of one origin. It never changes once it is cached.
type entry struct {
	file *File // nil if there is no answer to go by
	note string

	err     error // why file is nil
	retryAt time.Time
}

func (e *entry) covers(agents []string) bool { return e.file == nil || e.file.covers(agents) }

func (e *entry) size() int {
	if e.file == nil {
		return 4 << 10 // an error can hold a chain of certificates
	}
	return 64 + len(e.note) + e.file.size()
}

// originKey tells apart the sites that one address serves under different Host headers.
func originKey(req *http.Request) string {
	if req.Host != "" && !strings.EqualFold(req.Host, req.URL.Host) {
		return urls.Origin(req.URL) + " " + strings.ToLower(req.Host)
	}
	return urls.Origin(req.URL)
}

// agentsKey is the key for agents whose groups the origin's own entry has dropped.
func agentsKey(req *http.Request, agents []string) string {
	return originKey(req) + "\n" + strings.Join(agents, "\n")
}

// peek returns the current entry that judges req for agents, if there is one.
func (c *Cache) peek(req *http.Request, agents []string) (*entry, bool) {
	e, ok := c.entries.Peek(originKey(req))
	if ok && !e.covers(agents) {
		return c.entries.Peek(agentsKey(req, agents))
	}
	return e, ok
}

// load is like peek, but calls fetch if there is no entry. It fails if req's
// context ends or if the fetch is deferred.
func (c *Cache) load(req *http.Request, agents []string, fetch func(context.Context) (*record, error)) (*entry, error) {
	host := strings.Clone(urls.Host(req.URL)) // or it would keep a whole URL alive
	get := func(key string) (*entry, error) {
		return c.entries.Get(req.Context(), key, func(ctx context.Context, stale *entry) fetchcache.Result[*entry] {
			result := fetchcache.Result[*entry]{Lifetime: fileLifetime, KeepStale: fileLifetime}
			if r, err := fetch(ctx); err != nil {
				result = failedResult(err, stale)
			} else {
				result.Value = &entry{file: r.fileFor(agents), note: r.note}
			}
			result.Group, result.Size = host, len(key)+len(host)+result.Value.size()
			return result
		})
	}
	e, err := get(originKey(req))
	if err == nil && !e.covers(agents) {
		e, err = get(agentsKey(req, agents))
	}
	if err == nil && retry.Deferral(e.err) != nil {
		return nil, e.err
	}
	return e, err
}

// failedResult says what stands after a failed fetch, and for how long. stale is
// the previous entry, or nil.
func failedResult(err error, stale *entry) fetchcache.Result[*entry] {
	if retry.Deferral(err) != nil {
		return fetchcache.Result[*entry]{Value: &entry{err: err}}
	}
	lifetime := max(minFailureLifetime, retryAfter(err))
	var timed interface{ RetryTime() time.Time }
	if errors.As(err, &timed) {
		lifetime = max(lifetime, time.Until(timed.RetryTime()))
	}
	lifetime = min(lifetime, maxFailureLifetime)
	if stale == nil || stale.file == nil {
		return fetchcache.Result[*entry]{Value: &entry{err: err, retryAt: time.Now().Add(lifetime)}, Lifetime: lifetime}
	}
	lastGood := &entry{file: stale.file, note: fmt.Sprintf("The last good copy is in use, as %v.", err)}
	return fetchcache.Result[*entry]{Value: lastGood, Lifetime: lifetime, KeepStale: fileLifetime}
}
