package fetch

import (
	"bytes"
	"cmp"
	"container/list"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/collycrawl/collycrawl/extensions/optout"
)

const (
	maxCached = 64 << 20
	// An entry counts as this much besides its body and header, and each page that uses it as perUser.
	perEntry, perUser = 2 << 10, 32
	// codeLifetime is for scripts, styles and the document behind hash routes.
	codeLifetime = time.Hour
	dataLifetime = 5 * time.Minute
)

// resource is a whole answer to a browser's request. It is never changed once it is in the cache.
type resource struct {
	status int
	header http.Header
	body   []byte
	site   optout.Site
	owner  owner
	// asked and sent are a document's request headers, as in a comparison.
	asked, sent http.Header
}

// owner is the job and the jar for which a resource was fetched. Their addresses
// are part of its key, so it holds on to them, and no others can be given the same.
type owner struct {
	crawl *Crawl
	jar   http.CookieJar
}

func (c Chain) owner() owner { return owner{c.Crawl, c.Jar} }

func (r *resource) response(req *http.Request) *http.Response {
	return &http.Response{
		Status: fmt.Sprint(r.status, " ", http.StatusText(r.status)), StatusCode: r.status, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Request: req,
		Header: r.header.Clone(), Body: io.NopCloser(bytes.NewReader(r.body)), ContentLength: int64(len(r.body)), Uncompressed: true,
	}
}

var (
	forOneUse   = regexp.MustCompile(`(?i)no-store|private`)
	mayBeReused = regexp.MustCompile(`(?i)max-age=0*[1-9]`)
	// variesBeyondKey matches a Vary header with a field that a resourceKey leaves out.
	variesBeyondKey = regexp.MustCompile(`(?i)\*|cookie|referer`)
)

// lifetime is how long other pages may use the resource. Data must look like a file, such as a menu, that is the same for all of them.
func (r *resource) lifetime(dest string) time.Duration {
	control := strings.Join(r.header.Values("Cache-Control"), ",")
	switch {
	case r.status >= http.StatusBadRequest && r.status != http.StatusNotFound:
		return 0
	case dest == "script" || dest == "style":
		if r.status == http.StatusOK {
			return codeLifetime
		}
		return dataLifetime
	case r.status != http.StatusOK, forOneUse.MatchString(control), variesBeyondKey.MatchString(strings.Join(r.header.Values("Vary"), ",")):
		return 0
	case r.header.Get("Etag") != "", r.header.Get("Last-Modified") != "", mayBeReused.MatchString(control):
		return dataLifetime
	}
	return 0
}

// resourceKey is the same for requests that may share an answer. Those with other credentials never do.
type resourceKey struct {
	dest string
	sum  [sha256.Size]byte
}

func (c Chain) keyOf(req *http.Request, dest string) resourceKey {
	header := req.Header.Clone()
	header.Del("Referer")
	address, _, _ := strings.Cut(req.URL.String(), "#")
	return resourceKey{dest, sha256.Sum256(fmt.Appendf(nil, "%q %q %q %p %p", address, cmp.Or(req.Host, req.URL.Host), header, c.Crawl, c.Jar))}
}

// resourceCache lets the pages of a crawl share what they load. It gives an entry to each page only once: a page
// that comes again is being refreshed, or is polling, and has the entry fetched anew. Its zero value is ready for use.
type resourceCache struct {
	mu      sync.Mutex
	entries map[resourceKey]*list.Element
	recent  list.List // of *cacheEntry, the last used first
	size    int
	// loading has a channel for each resource that is being fetched, which is closed when that ends.
	loading map[resourceKey]chan struct{}
}

type cacheEntry struct {
	*resource
	key     resourceKey
	expires time.Time
	users   map[uint64]bool
	size    int
}

// load returns the cached resource, or else fetches it. Pages that need the same one at once wait for each other.
func (c *resourceCache) load(ctx context.Context, key resourceKey, page *url.URL, fetch func() (*resource, error)) (*resource, error) {
	done := make(chan struct{})
	c.mu.Lock()
	if c.loading == nil {
		c.loading = map[resourceKey]chan struct{}{}
	}
	other, busy := c.loading[key]
	if !busy {
		c.loading[key] = done
		defer func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			delete(c.loading, key)
			close(done)
		}()
	}
	c.mu.Unlock()
	if busy {
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if cached := c.get(key, page); cached != nil {
		return cached, nil
	}
	got, err := fetch()
	if err == nil {
		c.put(key, page, got, got.lifetime(key.dest))
	}
	return got, err
}

func (c *resourceCache) get(key resourceKey, page *url.URL) *resource {
	c.mu.Lock()
	defer c.mu.Unlock()
	place := c.entries[key]
	if place == nil {
		return nil
	}
	entry, user := place.Value.(*cacheEntry), xxhash.Sum64String(page.String())
	if entry.users[user] || time.Now().After(entry.expires) {
		c.remove(place)
		return nil
	}
	entry.users[user] = true
	entry.size, c.size = entry.size+perUser, c.size+perUser
	c.recent.MoveToFront(place)
	return entry.resource
}

func (c *resourceCache) put(key resourceKey, page *url.URL, got *resource, lifetime time.Duration) {
	if lifetime == 0 {
		return
	}
	kept := *got
	kept.header = got.header.Clone()
	kept.header.Del("Set-Cookie")
	entry := &cacheEntry{
		resource: &kept, key: key, expires: time.Now().Add(lifetime),
		users: map[uint64]bool{xxhash.Sum64String(page.String()): true}, size: cap(kept.body) + len(fmt.Sprint(kept.header)) + perEntry,
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[resourceKey]*list.Element{}
	}
	if old := c.entries[key]; old != nil {
		c.remove(old)
	}
	c.entries[key], c.size = c.recent.PushFront(entry), c.size+entry.size
	for c.size > maxCached {
		c.remove(c.recent.Back())
	}
}

// remove needs c.mu.
func (c *resourceCache) remove(place *list.Element) {
	entry := c.recent.Remove(place).(*cacheEntry)
	delete(c.entries, entry.key)
	c.size -= entry.size
}
