package extensions

import (
	"cmp"
	"hash/maphash"
	"io"
	"net/url"
	"slices"
	"sync"

	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// Requests to one URL are different pages if their bodies differ within this many bytes.
const identifyingBytes = 64 << 10

// ledger sees to it that the tracker counts each URL once, however often it is
// retried or revisited. It keeps a hash of each, not the URL.
type ledger struct {
	tracker *progress.Tracker
	seed    maphash.Seed

	mu      sync.Mutex
	places  map[uint64]int // in entries, by a page's key
	entries []entry        // the first is unused
	endings []ending       // the few that were seen, after the zero one
}

type page struct {
	key  uint64
	host string
	// place is 0 until the ledger has looked it up. It spares a page's end the search.
	place int
}

type ending struct {
	outcome progress.Outcome
	reason  string
}

var (
	pageRead = ending{progress.Read, ""}
	// With CheckHead a GET follows, and its end is the one that counts.
	headRead = ending{progress.Read, "head"}
)

// entry holds no pointer, so that the garbage collector passes over them all.
type entry struct {
	end            uint32 // an index into ledger.endings, and 0 until the page ends
	queued, listed bool
}

func newLedger(tracker *progress.Tracker) *ledger {
	return &ledger{tracker: tracker, seed: maphash.MakeSeed(), places: map[uint64]int{}, entries: []entry{{}}, endings: []ending{{}}}
}

func (l *ledger) identify(u *url.URL, body io.Reader) page {
	var hash maphash.Hash
	hash.SetSeed(l.seed)
	for _, part := range [...]string{u.Scheme, u.Host, u.EscapedPath(), u.RawQuery} {
		hash.WriteString(part)
		hash.WriteByte(0)
	}
	if content, ok := body.(io.ReaderAt); ok {
		start, _ := io.ReadAll(io.NewSectionReader(content, 0, identifyingBytes))
		hash.Write(start)
	}
	return page{key: hash.Sum64(), host: cmp.Or(urls.Host(u), u.Scheme)}
}

// entryOf needs l.mu, and its result is good until the next call.
func (l *ledger) entryOf(p *page) *entry {
	if p.place == 0 {
		p.place = l.places[p.key]
	}
	if p.place == 0 {
		p.place, l.places[p.key] = len(l.entries), len(l.entries)
		l.entries = append(l.entries, entry{})
	}
	return &l.entries[p.place]
}

// queue counts a page as waiting, if it is new or has failed before.
func (l *ledger) queue(p *page) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.entryOf(p); e.end == 0 || l.endings[e.end].outcome == progress.Failed {
		l.open(p.host, e)
	}
}

// finish counts a page's end. Once it has been read, nothing changes that.
func (l *ledger) finish(p *page, end ending) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entryOf(p)
	if earlier := l.endings[e.end]; earlier == end || earlier == pageRead {
		return
	}
	l.open(p.host, e)
	if e.listed && end.outcome == progress.Skipped {
		e.listed = false
		l.tracker.Unexpect(p.host)
	}
	l.tracker.Finish(p.host, end.outcome, end.reason)
	e.end, e.queued = l.indexOf(end), false
}

func (l *ledger) indexOf(end ending) uint32 {
	i := slices.Index(l.endings, end)
	if i < 0 {
		i, l.endings = len(l.endings), append(l.endings, end)
	}
	return uint32(i)
}

func (l *ledger) open(host string, e *entry) {
	switch {
	case e.end != 0:
		l.tracker.Reopen(host, l.endings[e.end].outcome, l.endings[e.end].reason)
	case !e.queued:
		l.tracker.Queue(host)
	}
	e.end, e.queued = 0, true
}

// list adds pages of host's scope to the total, less those listed or skipped before.
func (l *ledger) list(host string, pages []page) {
	l.mu.Lock()
	defer l.mu.Unlock()
	added := 0
	for _, p := range pages {
		if e := l.entryOf(&p); !e.listed && l.endings[e.end].outcome != progress.Skipped {
			e.listed = true
			added++
		}
	}
	l.tracker.Expect(host, added)
}

// unlist takes a page that the collector will not visit out of the total.
func (l *ledger) unlist(p page) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.entries[l.places[p.key]]; e.listed && !e.queued && e.end == 0 {
		delete(l.places, p.key)
		l.tracker.Unexpect(p.host)
	}
}
