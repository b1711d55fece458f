package extensions

import (
	"net/http"
	"time"

	"github.com/collycrawl/collycrawl/limits"
)

// HostLimits overrides the rate, delay or requests in flight for one host.
type HostLimits = limits.HostLimits

// WithLimits applies any options of package limits. The common ones have
// shortcuts here.
func WithLimits(opts ...limits.Option) Option {
	return func(s *settings) { s.limits = append(s.limits, opts...) }
}

// WithRate sets the requests a second for each host, clamped to 1–50. The default is 10.
func WithRate(perSecond float64) Option { return WithLimits(limits.WithRate(perSecond)) }

// WithDelay sets the least time between two requests to a host, for paces slower than one a second.
func WithDelay(d time.Duration) Option { return WithLimits(limits.WithDelay(d)) }

// WithParallel sets how many requests may be in flight to each host, clamped to 1–8. The default is 1.
func WithParallel(n int) Option { return WithLimits(limits.WithParallel(n)) }

// WithHost gives one host, named without scheme or port, limits of its own.
func WithHost(name string, own HostLimits) Option { return WithLimits(limits.WithHost(name, own)) }

// WithMaxCrawlDelay sets what a longer Crawl-delay is cut to. The default is 2 minutes.
func WithMaxCrawlDelay(d time.Duration) Option { return WithLimits(limits.WithMaxCrawlDelay(d)) }

// WithMaxRetryAfter cuts every hold to d, even a wait that the site has stated. By default none is cut.
func WithMaxRetryAfter(d time.Duration) Option { return WithLimits(limits.WithMaxRetryAfter(d)) }

// WithStallTimeout sets how long an attempt may make no progress: without an answer, or with a body
// that is slower than 1 KiB a second. The default is 10 s. A timeout that is set on the collector replaces it.
func WithStallTimeout(d time.Duration) Option { return func(s *settings) { s.StallTimeout = d } }

// WithRetries sets how often a throttled request is sent again. The default is 3.
func WithRetries(n int) Option { return WithLimits(limits.WithRetries(n)) }

// WithTransientRetries sets how often a request that is safe to repeat is sent again after a passing
// failure, such as a 502 or a reset. The default is 2. With 0 every failure comes back at once.
func WithTransientRetries(n int) Option { return WithLimits(limits.WithTransientRetries(n)) }

// WithDomainRate sets the requests a second for all the hosts of one registrable domain
// together. The default is 50, and 0 lifts it.
func WithDomainRate(perSecond float64) Option { return WithLimits(limits.WithDomainRate(perSecond)) }

// WithRepeatable picks requests that are safe to send again although their method does not
// say so, such as the POST of a search. They are then retried as a GET is.
func WithRepeatable(pick func(*http.Request) bool) Option {
	return func(s *settings) {
		s.Repeatable = pick
		WithLimits(limits.WithRepeatable(pick))(s)
	}
}

// WithUnpacedLoopback lifts the rate and the delay for localhost and loopback addresses, so that
// tests against httptest run at once, and shortens the waits after their failures. It cannot speed up any real site.
func WithUnpacedLoopback() Option { return WithLimits(limits.WithUnpacedLoopback()) }

// WithGiveUpAfter sets how long a host may be down or refuse everything before its waiting URLs
// fail. A longer Retry-After fails them at once. The default is 15 minutes; outside a Queue it is 3 for
// a host that is down, and 5 for a Retry-After. Zero means never.
func WithGiveUpAfter(d time.Duration) Option { return WithLimits(limits.WithGiveUpAfter(d)) }

// WithAdaptiveRateLimit lets a halved pace climb back to just under the rate that was refused.
func WithAdaptiveRateLimit() Option { return WithLimits(limits.WithAdaptiveRateLimit()) }

// WithSharedPace shares each host's pace with every process that uses the same
// store, such as one from package limits/redislimit.
func WithSharedPace(store limits.Store) Option { return WithLimits(limits.WithStore(store)) }
