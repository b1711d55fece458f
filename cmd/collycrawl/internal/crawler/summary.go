package crawler

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/progress"
)

// How many kinds of wasted URL, and of failure, a Summary names.
const (
	wastedShown   = 5
	failuresShown = 5
)

// Summary is how a crawl ended.
type Summary struct {
	// Stats includes the earlier runs, of which there were some if Resumed is set.
	Stats              progress.Stats
	Resumed, Resumable bool
	// Wasted holds the kinds of URL that gave nothing, and SkipsTraps is set if those were dropped.
	Wasted     []extensions.Trap
	SkipsTraps bool
	// Failures holds the commonest kinds.
	Failures []Failure
	// Hints say why a crawl ended so soon.
	Hints []string
	// Elapsed and Interrupted are for the caller to set.
	Elapsed     time.Duration
	Interrupted bool
}

// Summary returns how the crawl has gone, with its earlier runs.
func (c *Crawler) Summary() Summary {
	return Summary{
		Stats: c.totals(), Resumed: c.counts.resumed, Resumable: c.state != nil || c.cfg.Shared != nil,
		Wasted: c.queue.Traps(wastedShown), SkipsTraps: c.cfg.SkipTraps, Failures: c.ends.commonestFailures(), Hints: c.hints(),
	}
}

// Failure is one kind of failure and an example of it. Its texts are safe to print.
type Failure struct {
	// Kind is a status such as "404 Not Found", or else a record's reason.
	Kind  string `json:"kind"`
	Count int    `json:"count"`

	URL     string `json:"url"`
	FoundOn string `json:"found_on,omitempty"`
	Error   string `json:"error,omitempty"`
}

// ends is what the summary needs to know of the jobs that have ended, in this run or before.
type ends struct {
	mu sync.Mutex
	// failures has at most one entry for each status and reason.
	failures map[string]Failure
	// anyFound is set once a URL has ended that the user did not name.
	anyFound bool
	// redirectedTo is where a start URL's redirects ended, and otherHost the host
	// outside the crawl that a start page links to most.
	redirectedTo, otherHost string
}

func (e *ends) add(r frontier.Result) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.anyFound = e.anyFound || !r.Named
	if r.Start {
		e.redirectedTo = cmp.Or(r.FinalURL, e.redirectedTo)
	}
	if r.Outcome != progress.Failed {
		return
	}
	message := safetext.Clean(r.Error, 1000)
	kind := safetext.Clean(r.Reason, 64)
	if r.Reason == extensions.ReasonHTTPStatus {
		kind = cmp.Or(message, kind) // a state of version 1 has no messages
	}
	failure, known := e.failures[kind]
	if !known {
		failure = Failure{Kind: kind, URL: safetext.Clean(r.URL, 2048), FoundOn: safetext.Clean(r.FoundOn, 2048), Error: message}
	}
	failure.Count++
	if e.failures == nil {
		e.failures = map[string]Failure{}
	}
	e.failures[kind] = failure
}

func (e *ends) commonestFailures() []Failure {
	e.mu.Lock()
	defer e.mu.Unlock()
	failures := slices.SortedFunc(maps.Values(e.failures), func(a, b Failure) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Kind, b.Kind))
	})
	return failures[:min(failuresShown, len(failures))]
}
