package metrics_test

import (
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/collycrawl/collycrawl/progress"
	"github.com/collycrawl/collycrawl/progress/metrics"
)

func ExampleNewCollector() {
	crawl := progress.NewTracker(progress.Config{})
	crawl.Drop(progress.OutOfScope, 3)

	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector(crawl.Stats))

	families, err := registry.Gather()
	if err != nil {
		log.Fatal(err)
	}
	for _, family := range families {
		if value := family.GetMetric()[0].GetCounter().GetValue(); value > 0 {
			fmt.Println(family.GetName(), value)
		}
	}
	// Output: crawl_dropped_disallowed 3
}
