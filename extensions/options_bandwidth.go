package extensions

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/collycrawl/collycrawl/internal/fetch/traffic"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// WithMaxBandwidth limits the bytes a second of the crawl and all its jobs, and shares them evenly
// between the hosts that want more. Headers count, and bodies at their size before they are inflated.
// The time that this adds is no timeout, and no sign of a slow host. Zero lifts the limit.
//
// Crawls that are given the same Option share one limit. On a job it adds a limit of the job's own.
func WithMaxBandwidth(bytesPerSecond int64) Option {
	bandwidth, err := newBandwidth(bytesPerSecond)
	return func(s *settings) {
		if s.Bandwidth = bandwidth; err != nil {
			s.reject(err)
		}
	}
}

// WithHostBandwidth is [WithMaxBandwidth] for one host, named without scheme or port. Where both are given, both hold.
func WithHostBandwidth(host string, bytesPerSecond int64) Option {
	bandwidth, err := newBandwidth(bytesPerSecond)
	return func(s *settings) {
		if err := cmp.Or(err, checkHostName(host)); err != nil {
			s.reject(err)
		}
		hosts := map[string]*traffic.Bandwidth{}
		maps.Copy(hosts, s.HostBandwidths)
		hosts[urls.HostName(host)], s.HostBandwidths = bandwidth, hosts
	}
}

func newBandwidth(bytesPerSecond int64) (*traffic.Bandwidth, error) {
	switch {
	case bytesPerSecond < 0:
		return nil, fmt.Errorf("a bandwidth cannot be negative, as %d is", bytesPerSecond)
	case bytesPerSecond == 0:
		return nil, nil
	}
	return traffic.NewBandwidth(bytesPerSecond), nil
}
