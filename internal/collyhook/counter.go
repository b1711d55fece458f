package collyhook

import (
	"cmp"
	"hash/maphash"
	"io"
	"net/url"
	"sync"

	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// Requests to one URL are different pages if their bodies differ within this many bytes.
const identifyingBytes = 64 << 10

// counter sees to it that the tracker counts each URL once, however often it is
// retried or revisited. It keeps a hash of each, not the URL.
type counter struct {
	tracker *progress.Tracker
	seed    maphash.Seed

	mu    sync.Mutex
	pages map[uint64]pageCount
}

type pageID struct {
	key  uint64
	host string
}

type pageCount struct {
	result         *fetch.Result // nil until the page ends
	queued, listed bool
}

var (
	pageRead = fetch.Result{Outcome: progress.Read}
	// With CheckHead a GET follows, and its result is the one that counts.
	headRead = fetch.Result{Outcome: progress.Read, Reason: "head"}
)

func newCounter(tracker *progress.Tracker) *counter {
	return &counter{tracker: tracker, seed: maphash.MakeSeed(), pages: map[uint64]pageCount{}}
}

func (c *counter) identify(u *url.URL, body io.Reader) pageID {
	var start []byte
	if content, ok := body.(io.ReaderAt); ok {
		start, _ = io.ReadAll(io.NewSectionReader(content, 0, identifyingBytes))
	}
	key := maphash.Comparable(c.seed, [...]string{u.Scheme, u.Host, u.EscapedPath(), u.RawQuery, string(start)})
	return pageID{key, cmp.Or(urls.Host(u), u.Scheme)}
}

func (p pageCount) ended(outcome progress.Outcome) bool {
	return p.result != nil && p.result.Outcome == outcome
}

// knows reports whether a page was visited.
func (c *counter) knows(id pageID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pages[id.key].queued || c.pages[id.key].result != nil
}

// queue counts a page as waiting, if it is new or has failed before.
func (c *counter) queue(id pageID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.pages[id.key]; p.result == nil || p.ended(progress.Failed) {
		c.open(id.host, p)
		c.pages[id.key] = pageCount{queued: true, listed: p.listed}
	}
}

// finish counts a page's end. Once it has been read, nothing changes that.
func (c *counter) finish(id pageID, result fetch.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pages[id.key]
	if p.result != nil && (*p.result == result || *p.result == pageRead) {
		return
	}
	c.open(id.host, p)
	if p.listed && result.Outcome == progress.Skipped {
		p.listed = false
		c.tracker.Unexpect(id.host)
	}
	c.tracker.Finish(id.host, result.Outcome, result.Reason)
	c.pages[id.key] = pageCount{result: &result, listed: p.listed}
}

func (c *counter) open(host string, p pageCount) {
	switch {
	case p.result != nil:
		c.tracker.Reopen(host, p.result.Outcome, p.result.Reason)
	case !p.queued:
		c.tracker.Queue(host)
	}
}

// list adds pages of host's scope to the total, less those listed or skipped before.
func (c *counter) list(host string, ids []pageID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	added := 0
	for _, id := range ids {
		if p := c.pages[id.key]; !p.listed && !p.ended(progress.Skipped) {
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
