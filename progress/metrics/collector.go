package metrics

import (
	"maps"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/collycrawl/collycrawl/progress"
)

// NewCollector returns the crawl's metrics, for a registry of your own. It
// calls stats once for each scrape.
func NewCollector(stats func() progress.Stats) prometheus.Collector {
	return &collector{stats: stats, families: []*family{
		counter("crawl_dropped_disallowed", "URLs dropped as out of scope.",
			func(s *progress.Stats) float64 { return float64(s.Dropped[progress.OutOfScope]) }),
		counter("crawl_rate_limited_deferrals", "Requests that had to wait for their host's turn or a hold.",
			func(s *progress.Stats) float64 { return float64(s.Deferrals) }),
		counter("crawl_throttles_total", "429 and 503 responses.",
			func(s *progress.Stats) float64 { return float64(s.Throttled) }),
		counter("crawl_halvings_total", "Times that a host's rate was halved.",
			func(s *progress.Stats) float64 { return float64(s.Halvings) }),
		counter("crawl_waited_seconds_total", "Time that requests waited for their turn or a hold, summed.",
			func(s *progress.Stats) float64 { return s.Waited.Seconds() }),
		gauge("crawl_queued", "URLs that wait or are in flight.",
			func(s *progress.Stats) float64 { return float64(s.Queued) }),
		gauge("crawl_waiting_hosts", "Hosts with work left that are held or slowed.",
			func(s *progress.Stats) float64 { return float64(s.WaitCount) }),
		counterBy("outcome", "crawl_pages_total", "URLs that ended; one that is tried again counts each time.", pages),
		counterBy("outcome", "crawl_reopened_total", "Ends that were taken back for another try.", reopened),
		counterBy("reason", "crawl_skips_total", "URLs skipped.",
			func(s *progress.Stats) map[string]int { return merge(s.SkippedBy, s.Reopened[progress.Skipped]) }),
		counterBy("reason", "crawl_failures_total", "URLs that failed.",
			func(s *progress.Stats) map[string]int { return merge(s.FailedBy, s.Reopened[progress.Failed]) }),
		counterBy("reason", "crawl_drops_total", "URLs never queued, other than those out of scope.", otherDrops),
		counterBy("reason", "crawl_observed_total", "Pages that enforcing the rules would have skipped.",
			func(s *progress.Stats) map[string]int { return s.Observed }),
		counterBy("change", "crawl_changes_total", "URLs compared with an earlier copy.",
			func(s *progress.Stats) map[string]int { return s.Changes }),
		counter("crawl_saved_bytes_total", "The size of the unchanged pages that were not downloaded again.",
			func(s *progress.Stats) float64 { return float64(s.BytesSaved) }),
	}}
}

type collector struct {
	stats    func() progress.Stats
	families []*family
	mu       sync.Mutex // guards the families' labels
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, f := range c.families {
		out <- f.desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.stats()
	for _, f := range c.families {
		f.collect(&s, out)
	}
}

// pages adds back what was reopened, because a counter must never fall.
func pages(s *progress.Stats) map[string]int {
	return merge(reopened(s), map[string]int{
		string(progress.Read): s.Read, string(progress.Failed): s.Failed, string(progress.Skipped): s.Skipped,
	})
}

func reopened(s *progress.Stats) map[string]int {
	byOutcome := map[string]int{}
	for outcome, byReason := range s.Reopened {
		for _, n := range byReason {
			byOutcome[string(outcome)] += n
		}
	}
	return byOutcome
}

func otherDrops(s *progress.Stats) map[string]int {
	drops := maps.Clone(s.Dropped)
	delete(drops, progress.OutOfScope)
	return drops
}

func merge(a, b map[string]int) map[string]int {
	sum := map[string]int{}
	maps.Copy(sum, a)
	for key, n := range b {
		sum[key] += n
	}
	return sum
}
