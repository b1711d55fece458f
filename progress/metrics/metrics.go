// Package metrics serves a crawl's [progress.Stats] over HTTP, as JSON and in
// Prometheus' format. It registers nothing globally.
package metrics

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/collycrawl/collycrawl/progress"
)

// Handler serves GET /stats and GET /metrics. It asks for no credentials, and
// /stats names the hosts being crawled.
func Handler(stats func() progress.Stats) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /stats", StatsHandler(stats))
	mux.Handle("GET /metrics", PrometheusHandler(stats))
	return mux
}

// StatsHandler serves the Stats as JSON, on any path.
func StatsHandler(stats func() progress.Stats) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		_ = json.NewEncoder(w).Encode(stats()) // it fails only if the client has left
	})
}

// PrometheusHandler serves the metrics of [NewCollector] and no others, on any path.
func PrometheusHandler(stats func() progress.Stats) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(NewCollector(stats))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

const (
	maxLabels  = 32
	otherLabel = "other"
)

// labelShape lets through short words, and so no URL or error message.
var labelShape = regexp.MustCompile(`^[\w.-]{1,40}$`)

// NewCollector returns the crawl's metrics, for a registry of your own. It
// calls stats once for each scrape.
func NewCollector(stats func() progress.Stats) prometheus.Collector {
	return &collector{stats: stats, admitted: map[string][]string{}}
}

// A family is one metric name with its value or, if it has a label, its counts.
type family struct {
	name, help, label string
	isGauge           bool
	value             float64
	counts            map[string]int
}

// families adds what was reopened back to the counts, because a counter must never fall.
func families(s *progress.Stats) []family {
	pages := map[string]int{string(progress.Read): s.Read, string(progress.Failed): s.Failed, string(progress.Skipped): s.Skipped}
	reopened := map[string]int{}
	for outcome, byReason := range s.Reopened {
		for _, n := range byReason {
			reopened[string(outcome)] += n
		}
	}
	otherDrops := maps.Clone(s.Dropped)
	delete(otherDrops, progress.OutOfScope)
	return []family{
		{name: "crawl_dropped_disallowed", help: "URLs dropped as out of scope.", value: float64(s.Dropped[progress.OutOfScope])},
		{name: "crawl_rate_limited_deferrals", help: "Requests that had to wait for their host's turn or a hold.", value: float64(s.Deferrals)},
		{name: "crawl_throttles_total", help: "Responses that asked for less, such as 429 and 503.", value: float64(s.Throttled)},
		{name: "crawl_halvings_total", help: "Times that a host's rate was halved.", value: float64(s.Halvings)},
		{name: "crawl_waited_seconds_total", help: "Time that requests waited for their turn or a hold, summed.", value: s.Waited.Seconds()},
		{name: "crawl_requests_total", help: "Requests sent, with retries, redirects and files such as robots.txt.", value: float64(s.Requests)},
		{name: "crawl_bytes_total", help: "Headers and bodies in both directions, before bodies are inflated.", value: float64(s.Bytes)},
		{name: "crawl_queued", help: "URLs that wait or are in flight.", isGauge: true, value: float64(s.Queued)},
		{name: "crawl_waiting_hosts", help: "Hosts with work left that are held or slowed.", isGauge: true, value: float64(s.WaitCount)},
		{name: "crawl_pages_total", help: "URLs that ended; one that is tried again counts each time.", label: "outcome", counts: merge(pages, reopened)},
		{name: "crawl_reopened_total", help: "Ends that were taken back for another try.", label: "outcome", counts: reopened},
		{name: "crawl_skips_total", help: "URLs skipped.", label: "reason", counts: merge(s.SkippedBy, s.Reopened[progress.Skipped])},
		{name: "crawl_failures_total", help: "URLs that failed.", label: "reason", counts: merge(s.FailedBy, s.Reopened[progress.Failed])},
		{name: "crawl_drops_total", help: "URLs never queued, other than those out of scope.", label: "reason", counts: otherDrops},
		{name: "crawl_observed_total", help: "Pages that enforcing the rules would have skipped.", label: "reason", counts: s.Observed},
		{name: "crawl_changes_total", help: "URLs compared with an earlier copy.", label: "change", counts: s.Changes},
		{name: "crawl_saved_bytes_total", help: "The size of the unchanged pages that were not downloaded again.", value: float64(s.BytesSaved)},
	}
}

func (f family) desc() *prometheus.Desc {
	if f.label == "" {
		return prometheus.NewDesc(f.name, f.help, nil, nil)
	}
	return prometheus.NewDesc(f.name, f.help, []string{f.label}, nil)
}

type collector struct {
	stats func() progress.Stats

	mu sync.Mutex
	// admitted holds, by family, the keys that have a series of their own.
	admitted map[string][]string
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, f := range families(&progress.Stats{}) {
		out <- f.desc()
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.stats()
	for _, f := range families(&s) {
		switch desc := f.desc(); {
		case f.isGauge:
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, f.value)
		case f.label == "":
			out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, f.value)
		default:
			for key, n := range c.series(f) {
				out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(n), key)
			}
		}
	}
}

// series gives the first maxLabels keys a series each, for good, and sums the rest as
// "other". A key never moves between series, so none of them falls. It needs c.mu.
func (c *collector) series(f family) map[string]int {
	series := map[string]int{}
	for _, key := range slices.Sorted(maps.Keys(f.counts)) {
		switch admitted := c.admitted[f.name]; {
		case slices.Contains(admitted, key):
			series[key] += f.counts[key]
		case len(admitted) < maxLabels && labelShape.MatchString(key):
			c.admitted[f.name] = append(admitted, key)
			series[key] += f.counts[key]
		default:
			series[otherLabel] += f.counts[key]
		}
	}
	return series
}

func merge(a, b map[string]int) map[string]int {
	sum := map[string]int{}
	maps.Copy(sum, a)
	for key, n := range b {
		sum[key] += n
	}
	return sum
}
