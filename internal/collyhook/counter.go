package collyhook

import (
	"cmp"
	"hash/maphash"
	"io"
	"net/http"
	"net/url"
	"sync"

	"github.com/collycrawl/collycrawl/internal/collyhook/weakmap"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// Requests to one URL are different pages if their bodies differ within this many bytes.
const identifyingBytes = 64 << 10

// counter sees to it that the tracker counts each visit once, by how it last ended: a Retry takes
// back the count of the request that it repeats, and a GET that of the HEAD before it.
type counter struct {
	tracker *progress.Tracker
	seed    maphash.Seed
	// unread has the requests that gave no page, by the header map that Retry would hand on.
	unread *weakmap.Map[byte, ending]

	mu    sync.Mutex
	pages map[uint64]pageCount // by a hash of the URL
}

type pageID struct {
	key  uint64
	host string
}

type pageCount struct{ visited, listed, skipped, onlyHead bool }

type ending struct {
	host string
	fetch.Result
}

var (
	pageRead = fetch.Result{Outcome: progress.Read}
	// With CheckHead a GET follows, and its result is the one that counts.
	headRead = fetch.Result{Outcome: progress.Read, Reason: "head"}
)

func newCounter(tracker *progress.Tracker) *counter {
	return &counter{tracker: tracker, seed: maphash.MakeSeed(), unread: &weakmap.Map[byte, ending]{}, pages: map[uint64]pageCount{}}
}

func (c *counter) identify(u *url.URL, body io.Reader) pageID {
	var start []byte
	if content, ok := body.(io.ReaderAt); ok {
		start, _ = io.ReadAll(io.NewSectionReader(content, 0, identifyingBytes))
	}
	key := maphash.Comparable(c.seed, [...]string{u.Scheme, u.Host, u.EscapedPath(), u.RawQuery, urls.Route(u), string(start)})
	return pageID{key, cmp.Or(urls.Host(u), u.Scheme)}
}

// knows reports whether a page was visited.
func (c *counter) knows(id pageID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pages[id.key].visited
}

// begin counts a request as waiting. retried is its header if it may be a Retry, and else nil.
func (c *counter) begin(id pageID, method string, retried http.Header) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pages[id.key]
	var earlier ending
	if retried != nil {
		earlier, _ = c.unread.Get(identity(retried))
	}
	switch {
	case earlier.host == id.host:
		c.unread.Put(identity(retried), ending{})
		c.tracker.Reopen(id.host, earlier.Outcome, earlier.Reason)
	case p.onlyHead && method == http.MethodGet:
		c.tracker.Reopen(id.host, headRead.Outcome, headRead.Reason)
	default:
		c.tracker.Queue(id.host)
	}
	p.visited, p.onlyHead = true, false
	c.pages[id.key] = p
}

// finish counts the end of a request that has begun. header is the one that its Retry would have.
func (c *counter) finish(id pageID, header http.Header, result fetch.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pages[id.key]
	p.skipped, p.onlyHead = result.Outcome == progress.Skipped, result == headRead
	if p.listed && p.skipped {
		p.listed = false
		c.tracker.Unexpect(id.host)
	}
	if result.Outcome != progress.Read && header != nil {
		c.unread.Put(identity(header), ending{id.host, result})
	}
	c.tracker.Finish(id.host, result.Outcome, result.Reason)
	c.pages[id.key] = p
}

// list adds pages of host's scope to the total, less those listed or skipped before.
func (c *counter) list(host string, ids []pageID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	added := 0
	for _, id := range ids {
		if p := c.pages[id.key]; !p.listed && !p.skipped {
			p.listed = true
			c.pages[id.key] = p
			added++
		}
	}
	c.tracker.Expect(host, added)
}

// unlist takes a page that the collector will not visit out of the total.
func (c *counter) unlist(id pageID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pages[id.key] == (pageCount{listed: true}) {
		delete(c.pages, id.key)
		c.tracker.Unexpect(id.host)
	}
}
