package metrics_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/collycrawl/collycrawl/progress"
	"github.com/collycrawl/collycrawl/progress/metrics"
)

const site = "example.com"

func request(h http.Handler, method, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(method, path, nil))
	return w
}

// scrape reads /metrics with Prometheus' parser. A key is "TYPE name label".
func scrape(t *testing.T, h http.Handler) map[string]float64 {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(request(h, http.MethodGet, "/metrics").Body)
	if err != nil {
		t.Fatal(err)
	}
	series := map[string]float64{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			key := family.GetType().String() + " " + name
			for _, label := range m.GetLabel() {
				key += " " + label.GetName() + "=" + label.GetValue()
			}
			series[key] = m.GetCounter().GetValue() + m.GetGauge().GetValue()
		}
	}
	return series
}

func TestPrometheusReadsEveryMetric(t *testing.T) {
	tr := progress.NewTracker(progress.Config{
		Pace: func(string) progress.Pace { return progress.Pace{Interval: time.Second, Reason: "crawl-delay"} },
		Totals: func() progress.Totals {
			return progress.Totals{Deferrals: 7, Halvings: 2, Waited: 1500 * time.Millisecond, Traffic: progress.Traffic{Requests: 6, Bytes: 4000}}
		},
	})
	tr.Restore(site, progress.Read, "")
	tr.Restore(site, progress.Skipped, "noai")
	tr.Restore(site, progress.Failed, "timeout")
	tr.Restore(site, progress.Failed, "timeout")
	tr.Reopen(site, progress.Failed, "timeout")
	tr.Drop(progress.OutOfScope, 5)
	tr.Drop("excluded", 3)
	tr.Throttle(site)
	tr.Observe("robots")
	tr.CountChange("unchanged", 900)
	want := map[string]float64{
		"COUNTER crawl_changes_total change=unchanged": 1,
		"COUNTER crawl_saved_bytes_total":              900,
		"COUNTER crawl_requests_total":                 6,
		"COUNTER crawl_bytes_total":                    4000,
		"COUNTER crawl_dropped_disallowed":             5,
		"COUNTER crawl_rate_limited_deferrals":         7,
		"COUNTER crawl_pages_total outcome=read":       1,
		"COUNTER crawl_pages_total outcome=failed":     2,
		"COUNTER crawl_pages_total outcome=skipped":    1,
		"COUNTER crawl_reopened_total outcome=failed":  1,
		"COUNTER crawl_skips_total reason=noai":        1,
		"COUNTER crawl_failures_total reason=timeout":  2,
		"COUNTER crawl_drops_total reason=excluded":    3,
		"COUNTER crawl_observed_total reason=robots":   1,
		"COUNTER crawl_throttles_total":                1,
		"COUNTER crawl_halvings_total":                 2,
		"COUNTER crawl_waited_seconds_total":           1.5,
		"GAUGE crawl_queued":                           1,
		"GAUGE crawl_waiting_hosts":                    1,
	}
	if got := scrape(t, metrics.Handler(tr.Stats)); !maps.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestCountersNeverFall(t *testing.T) {
	tr, random := progress.NewTracker(progress.Config{}), rand.New(rand.NewPCG(1, 2))
	h := metrics.Handler(tr.Stats)
	var before map[string]float64
	for range 300 {
		outcome := []progress.Outcome{progress.Read, progress.Failed, progress.Failed, progress.Skipped}[random.IntN(4)]
		reason := fmt.Sprint("r", random.IntN(200))
		for _, step := range []func(string, progress.Outcome, string){tr.Finish, tr.Reopen}[:1+random.IntN(2)] {
			step(site, outcome, reason)
			after := scrape(t, h)
			for key, was := range before {
				if strings.HasPrefix(key, "COUNTER") && after[key] < was {
					t.Fatalf("%s fell from %v to %v", key, was, after[key])
				}
			}
			before = after
		}
	}
}

func TestLabelsAreBoundedAndHoldNoURL(t *testing.T) {
	failed := map[string]int{"Get https://example.com/a": 1, "\xff": 1, "": 1}
	for i := range 997 {
		failed[fmt.Sprint("r", i)] = 1
	}
	labels, sum := 0, 0.0
	for key, n := range scrape(t, metrics.Handler(func() progress.Stats { return progress.Stats{FailedBy: failed} })) {
		if strings.Contains(key, site) {
			t.Errorf("%s names the site", key)
		}
		if strings.Contains(key, "crawl_failures_total") {
			labels, sum = labels+1, sum+n
		}
	}
	if labels != 33 || sum != 1000 {
		t.Errorf("%d labels sum to %v, want 33 and 1000", labels, sum)
	}
}

func TestRoutes(t *testing.T) {
	h := metrics.Handler(func() progress.Stats { return progress.Stats{Read: 3, Waited: time.Minute} })
	w := request(h, http.MethodGet, "/stats")
	var s progress.Stats
	err := json.Unmarshal(w.Body.Bytes(), &s)
	if err != nil || s.Read != 3 || s.Waited != time.Minute || w.Header().Get("Content-Type") != "application/json" {
		t.Errorf("/stats gave %v %s, %v", w.Header(), w.Body, err)
	}
	if code := request(h, http.MethodPost, "/stats").Code; code != http.StatusMethodNotAllowed {
		t.Errorf("POST /stats gave %d", code)
	}
	if code := request(h, http.MethodGet, "/other").Code; code != http.StatusNotFound {
		t.Errorf("/other gave %d", code)
	}
}
