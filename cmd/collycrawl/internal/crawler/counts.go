package crawler

import (
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/queue/keyset"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/progress"
)

// saveCountsEvery bounds what a kill loses of savedCounts.
const saveCountsEvery = time.Second

// counts keeps what the queue's results do not tell, so that every count of the summary covers the same runs.
type counts struct {
	dropped keyset.Set[frontier.Key]
	// earlier and resumed do not change once the crawl runs.
	earlier savedCounts
	resumed bool

	mu      sync.Mutex
	savedAt time.Time
}

type savedCounts struct {
	Throttled int            `json:"throttled,omitempty"`
	Halvings  int            `json:"halvings,omitempty"`
	Observed  map[string]int `json:"observed,omitempty"`
}

// totals is Stats in which every count of the summary includes the earlier runs.
func (c *Crawler) totals() progress.Stats {
	stats, earlier := c.Stats(), c.counts.earlier
	stats.Throttled += earlier.Throttled
	stats.Halvings += earlier.Halvings
	for reason, n := range earlier.Observed {
		stats.Observed[reason] += n
	}
	return stats
}

// restore takes in a job that ended in an earlier run.
func (c *Crawler) restore(r frontier.Result) {
	c.counts.resumed = true
	c.ends.add(r)
}

// drop counts a URL that is never queued, once in all runs.
func (c *Crawler) drop(job frontier.Job, reason string) {
	if !c.counts.dropped.Add(job.Key) {
		return
	}
	if c.state != nil {
		_ = c.queue.PutNote(topicDropped, fmt.Sprintf("%016x %s", uint64(job.Key), reason))
	}
	c.fetcher.Tracker.Drop(reason, 1)
	// Links to other sites need no attention, and a line for each host would bury what does.
	if reason == progress.OutOfScope && c.cfg.Log.GetLevel() > zerolog.DebugLevel {
		return
	}
	if event := c.fetcher.Note("drop", job.Host, reason); event.Enabled() {
		event.Str("url", safetext.Clean(job.URL, 2048)).Msg("leaving out URLs")
	}
}

// saveCounts saves them unless that was done within the interval. It leaves an error to the state's next Sync or its Close.
func (c *Crawler) saveCounts(interval time.Duration) {
	c.counts.mu.Lock()
	defer c.counts.mu.Unlock()
	if c.state == nil || time.Since(c.counts.savedAt) < interval {
		return
	}
	c.counts.savedAt = time.Now()
	stats := c.totals()
	note, _ := json.Marshal(savedCounts{stats.Throttled, stats.Halvings, stats.Observed})
	_ = c.state.PutNote(topicCounts, noteTotals, note)
}
