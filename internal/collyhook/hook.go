// Package collyhook holds every trick that it takes to put a Colly collector under
// the rules without changing its program. Each file has one, and says why:
//
//	reflect.go       Colly has no getter for its client or its callbacks.
//	binding.go       SetProxy replaces any transport that is not an *http.Transport, and Timeout runs during waits.
//	family.go        A plain clone has none of our callbacks, and can replace the transport of all.
//	adopt.go         Clones share one client, and a job needs its own.
//	timeout.go       The default Timeout cuts off a long download.
//	route.go         What SetProxy changed must reach the user's own transport.
//	transport.go     A redirect that is refused ends without the transport's knowledge.
//	page.go          The transport sees a page one hop at a time.
//	turnahead.go     OnRequestHeaders runs before the transport, and so before its wait.
//	cloneturn.go     So does that of a plain clone.
//	earlyheaders.go  OnResponseHeaders may stop a download, but opt-outs are in the body.
//	body.go          MaxBodySize cuts a page without a word, and only the body shows how a plain clone's request ends.
//	refusal.go       OnError gets a response or the transport's error, and never both.
//	caller.go        Colly shows a plain clone to nobody.
//	status.go        Colly's error for a status has no type.
//	cache.go         A hit in CacheDir never reaches the transport, and cannot be aborted.
//	reentryguard.go  Many programs call Retry for every error, also for a skip.
//	visits.go        Ctx is shared with a page's children, and after a panic Colly calls no more callbacks.
//	counter.go       A Retry looks like another visit.
//	visited.go       The visited set is checked and marked in two steps.
//	gzip.go          Colly fails a body whose Content-Encoding is wrong.
//	job.go           A queue must know when a page's callbacks have returned, and Async does not say.
//	request.go       Request.Marshal loses the types of Ctx values, and would store credentials.
package collyhook

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/collyhook/weakmap"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/guard"
	"github.com/collycrawl/collycrawl/limits"
	"github.com/collycrawl/collycrawl/progress"
)

// Hook joins collectors to one crawl. It is safe for concurrent use.
type Hook struct {
	*fetch.Crawl
	// Handle is the user's side of the Hook, so that Find leads back to it.
	Handle io.Closer

	// These two are nil unless the Hook is a job's.
	parent     *Hook
	ownClients *weakmap.Map[http.Client, struct{}]

	// setup guards changes to the collectors' clients.
	setup sync.Mutex
	guard atomic.Pointer[guard.Guard]

	changes *weakmap.Map[colly.Request, revalidate.Change]
	// cloneTurns has the turns that plain clones have taken ahead of their requests.
	cloneTurns *weakmap.Map[url.URL, *limits.Turn]

	counter      *counter
	visits       visits
	reentry      reentryGuard
	raceLosers   raceLosers
	firstRequest sync.Once
	first        atomic.Pointer[weak.Pointer[colly.Collector]]

	attached, readsSitemaps *weakmap.Map[colly.Collector, struct{}]
	cachedSignals           *weakmap.Map[colly.Request, optout.Signals]
}

// New returns a Hook with no collector.
func New(crawl *fetch.Crawl) *Hook {
	return &Hook{
		Crawl: crawl, counter: newCounter(crawl.Tracker),
		reentry:       reentryGuard{byHeader: &weakmap.Map[byte, refusal]{}},
		changes:       &weakmap.Map[colly.Request, revalidate.Change]{},
		cloneTurns:    &weakmap.Map[url.URL, *limits.Turn]{},
		attached:      &weakmap.Map[colly.Collector, struct{}]{},
		readsSitemaps: &weakmap.Map[colly.Collector, struct{}]{},
		cachedSignals: &weakmap.Map[colly.Request, optout.Signals]{},
	}
}

// Find returns the Hook that c or its original already belongs to, or nil. It
// fails for a collector that cannot be attached to any.
func Find(c *colly.Collector) (*Hook, error) {
	slot, err := clientSlotOf(c)
	if err != nil {
		return nil, err
	}
	rules, err := limitRulesOf(c)
	if err != nil {
		return nil, err
	}
	if *slot != nil {
		if b := bindingOf((*slot).Transport); b != nil {
			return b.hook, nil
		}
	}
	if f := rules.family(); f != nil {
		return f.hook, nil
	}
	return nil, nil
}

// SetGuard puts every connection under the address guard, or under none if g is nil.
func (h *Hook) SetGuard(g *guard.Guard) { h.guard.Store(g) }

// Attach puts a collector that Find accepts under the rules. Attaching one twice only applies new settings.
func (h *Hook) Attach(c *colly.Collector) {
	slot, _ := clientSlotOf(c)
	rules, _ := limitRulesOf(c)
	if f := rules.family(); f == nil || f.hook != h {
		rules.adopt(&family{h, slot})
	}
	h.setup.Lock()
	parkCollysTimeout(*slot)
	h.setup.Unlock()
	h.bind(slot)
	makeVisitedAtomic(c)
	set := h.Settings()
	if set.ObeysRobots() && !c.IgnoreRobotsTxt {
		c.IgnoreRobotsTxt = true // ours replaces Colly's check, which misreads some files
	}
	if limit := int(set.MaxPageSize) + 1; set.MaxPageSize > 0 && c.MaxBodySize != limit {
		c.MaxBodySize = limit
	}
	if !h.attached.Put(c, struct{}{}) {
		return
	}
	h.first.CompareAndSwap(nil, new(weak.Make(c)))
	h.addCallbacks(c, slot)
}

// ChainFor returns the way out through c's present transport and cookies.
func (h *Hook) ChainFor(c *colly.Collector) (fetch.Chain, error) {
	owner, err := Find(c)
	if err == nil && owner != h {
		err = errors.New("extensions: the collector is not attached to this Crawl")
	}
	if err != nil {
		return fetch.Chain{}, err
	}
	slot, _ := clientSlotOf(c)
	return h.bind(slot).chain()
}

// Signals returns what the site said about a page that is in its callbacks.
func (h *Hook) Signals(r *colly.Request) optout.Signals {
	v := h.visits.byRequest(r)
	if v == nil {
		return nil
	}
	if v.paused != nil {
		v.body.readAhead(v.paused.finish)
	}
	return v.Signals
}

// Change returns how the page of a request compared with its copy, or "".
func (h *Hook) Change(r *colly.Request) revalidate.Change {
	change, _ := h.changes.Get(r)
	return change
}

// First returns the collector that was attached first, or nil.
func (h *Hook) First() *colly.Collector {
	if first := h.first.Load(); first != nil {
		return first.Value()
	}
	return nil
}

// CountUnfinished counts the pages for which Colly called no last callback, as it
// does when it fails to detect a charset.
func (h *Hook) CountUnfinished() {
	for _, v := range h.visits.takeAnswered() {
		h.count(v, fetch.Failed(fetch.ReasonError))
	}
}

// Context returns c's context, which may not be set.
func Context(c *colly.Collector) context.Context { return cmp.Or(c.Context, context.Background()) }

// Classify says how an error from Visit or OnError is counted.
func Classify(err error) fetch.Result {
	result := fetch.Classify(err)
	_, visited := errors.AsType[*colly.AlreadyVisitedError](err)
	switch {
	case result.Reason != fetch.ReasonError:
	case errors.Is(err, ErrInterrupted):
		return fetch.Failed(ReasonInterrupted)
	case visited:
		return fetch.Skipped(fetch.ReasonDuplicate)
	case errors.Is(err, colly.ErrRobotsTxtBlocked):
		return fetch.Skipped(fetch.ReasonRobots)
	case outOfScope(err):
		return fetch.Skipped(progress.OutOfScope)
	case errors.Is(err, colly.ErrAbortedBeforeRequest), errors.Is(err, colly.ErrAbortedAfterHeaders):
		return fetch.Skipped(fetch.ReasonAborted)
	}
	return result
}

func outOfScope(err error) bool {
	return errors.Is(err, colly.ErrForbiddenDomain) || errors.Is(err, colly.ErrForbiddenURL) || errors.Is(err, colly.ErrNoURLFiltersMatch)
}
