package crawler

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/progress"
)

// saveCountsEvery bounds what a kill loses of savedCounts.
const saveCountsEvery = time.Second

// counts keeps what the queue's results do not tell, so that every count of the summary covers the same runs.
type counts struct {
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
