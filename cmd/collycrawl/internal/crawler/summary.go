package crawler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/htmlpage"
	"github.com/collycrawl/collycrawl/extensions"
	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/secret"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// summaryKinds is how many kinds of wasted URL, and of failure, a Summary names.
const summaryKinds = 5

// Summary is how a crawl has gone, with its earlier runs, of which there were some if Resumed is set.
// Fields are only ever added.
type Summary struct {
	Event     string         `json:"event"`
	Read      int            `json:"read"`
	Failed    int            `json:"failed"`
	Skipped   int            `json:"skipped"`
	Queued    int            `json:"queued"`
	Throttled int            `json:"throttled"`
	Halvings  int            `json:"halvings"`
	FailedBy  map[string]int `json:"failed_by"`
	SkippedBy map[string]int `json:"skipped_by"`
	Dropped   map[string]int `json:"dropped"`
	Observed  map[string]int `json:"observed"`
	// Traffic is that of this run alone.
	progress.Traffic
	// Elapsed, in seconds, and Interrupted are for the caller to set.
	Elapsed     float64 `json:"elapsed_s"`
	Interrupted bool    `json:"interrupted"`
	// Wasted holds the kinds of URL that gave nothing, and SkipsTraps is set if those were dropped.
	Wasted     []extensions.Trap `json:"wasted,omitempty"`
	SkipsTraps bool              `json:"-"`
	Changes    map[string]int    `json:"changes,omitempty"`
	BytesSaved int64             `json:"bytes_saved,omitempty"`
	Resumed    bool              `json:"resumed,omitempty"`
	Resumable  bool              `json:"-"`
	// Failures holds the commonest kinds, and Hints say why a crawl ended so soon.
	Failures []Failure `json:"failures,omitempty"`
	Hints    []string  `json:"hints,omitempty"`
	RefreshSummary
	// Budget is set if one has ended the run with work left, and says which.
	Budget string `json:"budget,omitempty"`
	// Incomplete says which pages the crawl lacks although they belong to it.
	Incomplete []Gap `json:"incomplete,omitempty"`
}

// Summary returns how the crawl has gone.
func (c *Crawler) Summary() Summary {
	s := c.totals()
	summary := Summary{
		Event: "summary", Read: s.Read, Failed: s.Failed, Skipped: s.Skipped, Queued: s.Queued, Throttled: s.Throttled, Halvings: s.Halvings,
		FailedBy: s.FailedBy, SkippedBy: s.SkippedBy, Dropped: s.Dropped, Observed: s.Observed, Changes: s.Changes, BytesSaved: s.BytesSaved,
		Wasted: c.queue.Traps(summaryKinds), SkipsTraps: c.cfg.SkipTraps, Resumed: c.tally.resumed, Resumable: c.store != nil,
		Failures: c.commonestFailures(), Hints: append(c.shells.hints(), c.hints(s)...), Traffic: s.Traffic, Incomplete: c.incomplete(s), Budget: c.budget,
	}
	c.summarizeRefresh(&summary)
	return summary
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

// tally is what the summary needs to know beyond Stats, of this run and the earlier ones.
type tally struct {
	// earlier and resumed do not change once the crawl runs.
	earlier savedCounts
	resumed bool

	mu      sync.Mutex
	savedAt time.Time
	// failures has at most one entry for each status and reason.
	failures map[string]Failure
	// anyFound is set once a URL has ended that the user did not name.
	anyFound bool
	// redirectedTo is where a start URL's redirects ended, and otherHost the host
	// outside the crawl that a start page links to most.
	redirectedTo, otherHost string
}

// add takes in a job that has ended.
func (t *tally) add(r frontier.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.anyFound = t.anyFound || !r.Named
	if r.Start {
		t.redirectedTo = cmp.Or(r.FinalURL, t.redirectedTo)
	}
	if r.Outcome != progress.Failed {
		return
	}
	message := safetext.Clean(r.Error, 1000)
	kind := safetext.Clean(r.Reason, 64)
	if r.Reason == extensions.ReasonHTTPStatus {
		kind = cmp.Or(message, kind) // a state of version 1 has no messages
	}
	failure, known := t.failures[kind]
	if !known {
		failure = Failure{Kind: kind, URL: safetext.Clean(r.URL, 2048), FoundOn: safetext.Clean(r.FoundOn, 2048), Error: message}
	}
	failure.Count++
	t.failures[kind] = failure
}

func (c *Crawler) commonestFailures() []Failure {
	c.tally.mu.Lock()
	defer c.tally.mu.Unlock()
	failures := slices.SortedFunc(maps.Values(c.tally.failures), func(a, b Failure) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Kind, b.Kind))
	})
	for i, f := range failures {
		failures[i].URL, failures[i].FoundOn, failures[i].Error = c.shown(f.URL), c.shown(f.FoundOn), secret.Hide(f.Error)
	}
	return failures[:min(summaryKinds, len(failures))]
}

// savedCounts are the counts that a later run cannot work out from the jobs' results.
type savedCounts struct {
	Throttled int            `json:"throttled,omitempty"`
	Halvings  int            `json:"halvings,omitempty"`
	Observed  map[string]int `json:"observed,omitempty"`
}

// totals is Stats with the savedCounts of the earlier runs added.
func (c *Crawler) totals() progress.Stats {
	stats, earlier := c.Stats(), c.tally.earlier
	stats.Throttled += earlier.Throttled
	stats.Halvings += earlier.Halvings
	for reason, n := range earlier.Observed {
		stats.Observed[reason] += n
	}
	return stats
}

// saveCounts saves them unless that was done within the interval. It leaves an error to the state's next Sync or its Close.
func (c *Crawler) saveCounts(interval time.Duration) {
	c.tally.mu.Lock()
	defer c.tally.mu.Unlock()
	if c.state == nil || time.Since(c.tally.savedAt) < interval {
		return
	}
	c.tally.savedAt = time.Now()
	stats := c.totals()
	note, _ := json.Marshal(savedCounts{stats.Throttled, stats.Halvings, stats.Observed})
	_ = c.state.PutNote(topicCounts, noteTotals, note)
}

// fewPages is the most pages that a crawl reads and still counts as having ended too soon.
const fewPages = 2

// hints says why a crawl ended after a page or two, and what to try. Each is a line that is safe to print.
func (c *Crawler) hints(stats progress.Stats) (hints []string) {
	if stats.Read > fewPages || stats.Queued > 0 {
		return nil
	}
	c.tally.mu.Lock()
	defer c.tally.mu.Unlock()
	hintIf := func(applies bool, hint string) {
		if applies {
			hints = append(hints, hint)
		}
	}
	hintIf(stats.SkippedBy[reasonNoContent] > 0,
		"Some pages had no content. Check --select against one of them; a page that JavaScript fills needs --render.")
	if c.cfg.queueDepth() == 0 {
		return hints
	}
	if target, err := url.Parse(c.tally.redirectedTo); err == nil && target.Host != "" && !c.scope.contains(urls.Host(target)) {
		hints = append(hints, "The site has moved to another domain. To crawl it there, name "+safetext.URL(target))
	}
	hintIf(stats.Dropped[reasonNofollow] > 0,
		"The start page says nofollow, or its links do, so they were not followed. --ignore-nofollow follows them.")
	hintIf(stats.Dropped[reasonExcluded] > 0, c.filterHint())
	hintIf(stats.Dropped[reasonNoParent] > 0, "Links lead out of the start URL's folder. Start higher up, or leave out --no-parent.")
	if hints != nil || c.tally.anyFound || stats.Read == 0 {
		return hints
	}
	hintIf(c.tally.otherHost != "", fmt.Sprintf(
		"The start page links only to other hosts, most often to %s. If the site is there, name that host.", safetext.Clean(c.tally.otherHost, 256)))
	hintIf(len(stats.Dropped) == 0 && !c.tally.resumed, "No links were found. Those that JavaScript adds need --render always; --urls FILE takes a list of pages.")
	return hints
}

// filterHint needs c.tally.mu.
func (c *Crawler) filterHint() string {
	const advice = " It is tried on the whole URL, and must also match the pages that lead to those you want."
	switch {
	case len(c.cfg.Include) == 0:
		return "--exclude left links out. It matches anywhere in the whole URL, host included."
	case len(c.cfg.Exclude) > 0:
		return "--exclude or --include left links out. Both match anywhere in the whole URL."
	case c.tally.anyFound:
		return "--include matched few links." + advice
	}
	return "--include matched nothing." + advice
}

// noteOtherHost remembers where a start page's links lead, for a site that has moved without a redirect.
func (c *Crawler) noteOtherHost(links []htmlpage.Link) {
	counts, most := map[string]int{}, ""
	for _, link := range links {
		if !c.scope.contains(link.Host) {
			counts[link.Host]++
		}
		if counts[link.Host] > counts[most] {
			most = link.Host
		}
	}
	c.tally.mu.Lock()
	defer c.tally.mu.Unlock()
	c.tally.otherHost = most
}
