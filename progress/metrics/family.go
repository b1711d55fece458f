package metrics

import (
	"maps"
	"regexp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/collycrawl/collycrawl/progress"
)

const (
	maxLabels  = 32
	otherLabel = "other"
)

// labelShape lets through short words, and so no URL or error message.
var labelShape = regexp.MustCompile(`^[\w.-]{1,40}$`)

// family is one metric name and the way to read it from Stats.
type family struct {
	desc    *prometheus.Desc
	collect func(*progress.Stats, chan<- prometheus.Metric)
}

func counter(name, help string, value func(*progress.Stats) float64) *family {
	return single(prometheus.CounterValue, name, help, value)
}

func gauge(name, help string, value func(*progress.Stats) float64) *family {
	return single(prometheus.GaugeValue, name, help, value)
}

func single(kind prometheus.ValueType, name, help string, value func(*progress.Stats) float64) *family {
	desc := prometheus.NewDesc(name, help, nil, nil)
	return &family{desc, func(s *progress.Stats, out chan<- prometheus.Metric) {
		out <- prometheus.MustNewConstMetric(desc, kind, value(s))
	}}
}

// counterBy gives the first maxLabels keys a series each, for good, and sums
// the rest as "other". A key never moves between series, so none of them falls.
func counterBy(label, name, help string, values func(*progress.Stats) map[string]int) *family {
	desc := prometheus.NewDesc(name, help, []string{label}, nil)
	admitted := map[string]bool{}
	return &family{desc, func(s *progress.Stats, out chan<- prometheus.Metric) {
		byKey, series := values(s), map[string]int{}
		for _, key := range slices.Sorted(maps.Keys(byKey)) {
			if len(admitted) < maxLabels && labelShape.MatchString(key) {
				admitted[key] = true
			}
			if admitted[key] {
				series[key] += byKey[key]
			} else {
				series[otherLabel] += byKey[key]
			}
		}
		for key, n := range series {
			out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(n), key)
		}
	}}
}
