// Package metrics serves a crawl's [progress.Stats] over HTTP, as JSON and in
// Prometheus' format. It registers nothing globally.
package metrics

import (
	"encoding/json"
	"net/http"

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
		body, err := json.Marshal(stats())
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		_, _ = w.Write(append(body, '\n')) // it fails only if the client has left
	})
}

// PrometheusHandler serves the metrics of [NewCollector] and no others, on any path.
func PrometheusHandler(stats func() progress.Stats) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(NewCollector(stats))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}
