package limits

import (
	"context"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits/internal/pace"
)

// The defaults, and the bounds that options are clamped to.
const (
	DefaultRate          = 10
	MinRate              = 1
	MaxRate              = 50
	MaxParallel          = 8
	DefaultRetries       = 3
	DefaultMaxCrawlDelay = 2 * time.Minute
	DefaultMaxRetryAfter = longestSetting // which cuts nothing
	DefaultGiveUpAfter   = 15 * time.Minute
	DefaultDomainRate    = 50
)

const defaultTransientRetries = 2

// Unless WithGiveUpAfter says otherwise, some waits end sooner than DefaultGiveUpAfter.
const (
	// A request that blocks its caller waits only this long for a sick host, or for a Retry-After.
	blockingOutageLimit, blockingWaitLimit = 3 * time.Minute, 5 * time.Minute
	// A few requests wait only this long for a host that may be well; see host.adjust.
	vagueLimit = time.Minute
	// Every page of an origin waits for its robots.txt.
	robotsPatience = time.Minute
)

// An Option changes one setting of a Limiter. A value out of bounds is clamped,
// with a warning.
type Option func(*settings)

// HostLimits overrides the settings for one host. A zero field keeps the general one.
type HostLimits struct {
	// Rate is in requests a second. Setting it also lifts the general delay.
	Rate     float64
	Delay    time.Duration
	Parallel int
}

type settings struct {
	general          HostLimits
	hosts            map[string]HostLimits
	maxCrawlDelay    time.Duration
	maxRetryAfter    time.Duration
	giveUpAfter      time.Duration
	retries          int
	transientRetries int
	transientChosen  bool
	giveUpChosen     bool
	domainRate       float64
	adaptive         bool
	statedLimits     bool
	unpacedLoopback  bool
	repeatable       func(*http.Request) bool
	keeper           keeper
	join             Store // from WithStore, until Configure has made it the keeper
	observers        []func(Event)
	log              zerolog.Logger
	// clamped is logged after the last option, since any of them may set the logger.
	clamped []clamping
}

type clamping struct {
	setting     string
	asked, used float64
}

func defaultSettings() *settings {
	return &settings{
		general:          HostLimits{Rate: DefaultRate, Parallel: 1},
		hosts:            map[string]HostLimits{},
		maxCrawlDelay:    DefaultMaxCrawlDelay,
		maxRetryAfter:    DefaultMaxRetryAfter,
		giveUpAfter:      DefaultGiveUpAfter,
		retries:          DefaultRetries,
		statedLimits:     true,
		transientRetries: defaultTransientRetries,
		domainRate:       DefaultDomainRate,
		log:              zerolog.Nop(),
		keeper:           memory{},
	}
}

// with returns a changed copy, since requests read the settings without a lock.
func (s settings) with(opts []Option) *settings {
	s.hosts, s.observers, s.clamped = maps.Clone(s.hosts), slices.Clip(s.observers), nil
	for _, opt := range opts {
		opt(&s)
	}
	for _, c := range s.clamped {
		s.log.Warn().Str("event", "clamp").Str("setting", c.setting).Float64("asked", c.asked).
			Float64("used", c.used).Msg("setting is out of bounds")
	}
	return &s
}

func (s *settings) limitsFor(name string) HostLimits {
	limits, own := s.general, s.hosts[name]
	if own.Rate > 0 {
		limits.Rate, limits.Delay = own.Rate, 0
	}
	if own.Delay > 0 {
		limits.Delay = own.Delay
	}
	if own.Parallel > 0 {
		limits.Parallel = own.Parallel
	}
	return limits
}

func (s *settings) forHost(name string) pace.Config {
	limits := s.limitsFor(name)
	_, hasOwn := s.hosts[name]
	interval := max(pace.Every(limits.Rate), limits.Delay)
	brief := s.unpacedLoopback && isLoopback(name)
	if brief {
		interval = time.Microsecond
	}
	cfg := pace.Config{
		Interval:    interval,
		Parallel:    limits.Parallel,
		MaxHold:     s.maxRetryAfter,
		GiveUpAfter: s.giveUpAfter,
		Adaptive:    s.adaptive,
		Brief:       brief,
		OwnLimits:   hasOwn,
	}
	if s.giveUpChosen {
		cfg.WaitLimit, cfg.OutageLimit, cfg.VagueLimit = s.giveUpAfter, s.giveUpAfter, s.giveUpAfter
	} else {
		cfg.WaitLimit, cfg.OutageLimit, cfg.VagueLimit = s.waitLimit(s.giveUpAfter), cfg.Own(s.giveUpAfter), cfg.Own(vagueLimit)
	}
	cfg.BackOffLimit = cfg.OutageLimit
	if s.domainRate > 0 {
		cfg.DomainInterval, cfg.DomainParallel = pace.Every(s.domainRate), max(MaxParallel, int(s.domainRate*MaxParallel/DefaultDomainRate))
	}
	return cfg
}

// forRequest is forHost for one request. If that blocks its caller, it waits less long.
func (s *settings) forRequest(ctx context.Context, name string) pace.Config {
	cfg := s.forHost(name)
	if blocks := ctx.Value(lineKey{}) == nil; blocks && !s.giveUpChosen {
		cfg.WaitLimit, cfg.OutageLimit = s.waitLimit(blockingWaitLimit), cfg.Own(blockingOutageLimit)
	}
	return cfg
}

// waitLimit lengthens a default for a user who has said how long a Retry-After may be.
func (s *settings) waitLimit(usual time.Duration) time.Duration {
	if s.maxRetryAfter < DefaultMaxRetryAfter {
		return max(usual, s.maxRetryAfter)
	}
	return usual
}

func isLoopback(name string) bool {
	address, _ := netip.ParseAddr(name)
	return name == "localhost" || address.IsLoopback()
}

func clamp[T int | float64 | time.Duration](s *settings, setting string, asked, low, high T) T {
	used := low
	if asked >= low { // false for NaN
		used = min(asked, high)
	}
	if used != asked {
		s.clamped = append(s.clamped, clamping{setting, float64(asked), float64(used)})
	}
	return used
}

const (
	longestSetting = 365 * 24 * time.Hour
	mostRetries    = 1_000_000
)

// WithRate sets the requests a second for each host, start to start, from 1 to 50.
func WithRate(perSecond float64) Option {
	return func(s *settings) { s.general.Rate = clamp(s, "rate", perSecond, MinRate, MaxRate) }
}

// WithDelay sets the least time between two requests to a host, for paces slower
// than one a second. The slower of it and the rate wins.
func WithDelay(d time.Duration) Option {
	return func(s *settings) { s.general.Delay = clamp(s, "delay", d, 0, longestSetting) }
}

// WithParallel sets how many requests may be in flight to each host, from 1 (the default) to 8.
func WithParallel(n int) Option {
	return func(s *settings) { s.general.Parallel = clamp(s, "parallel", n, 1, MaxParallel) }
}

// WithHost gives one host, named without scheme or port, limits of its own.
func WithHost(name string, own HostLimits) Option {
	return func(s *settings) {
		limits := HostLimits{Delay: clamp(s, "delay", own.Delay, 0, longestSetting)}
		if own.Rate != 0 {
			limits.Rate = clamp(s, "rate", own.Rate, MinRate, MaxRate)
		}
		if own.Parallel != 0 {
			limits.Parallel = clamp(s, "parallel", own.Parallel, 1, MaxParallel)
		}
		s.hosts[urls.HostName(name)] = limits
	}
}

// WithMaxCrawlDelay sets what a longer Crawl-delay is cut to.
func WithMaxCrawlDelay(d time.Duration) Option {
	return func(s *settings) { s.maxCrawlDelay = clamp(s, "max-crawl-delay", d, 0, longestSetting) }
}

// WithMaxRetryAfter cuts every hold to d, although the host is then asked before the time that it has
// stated. By default no stated wait is cut; see [WithGiveUpAfter]. Our own back-off never passes 5 minutes.
func WithMaxRetryAfter(d time.Duration) Option {
	return func(s *settings) { s.maxRetryAfter = clamp(s, "max-retry-after", d, 0, longestSetting) }
}

// WithRetries sets how often a throttled request is sent again.
func WithRetries(n int) Option {
	return func(s *settings) { s.retries = clamp(s, "retries", n, 0, mostRetries) }
}

// WithTransientRetries sets how often a request that is safe to repeat is sent again after a
// passing failure: 500, 502, 504, 408, 520 to 524, a reset, a timeout or a broken header or
// chunk. The default is 2. With 0 a failure comes back at once, and no host is probed or waited for.
func WithTransientRetries(n int) Option {
	return func(s *settings) {
		s.transientRetries, s.transientChosen = clamp(s, "transient-retries", n, 0, mostRetries), true
	}
}

// WithDomainRate sets the ceiling on all the hosts of one registrable domain together, in
// requests a second. The default is 50, with 8 in flight, and a higher rate raises that
// in proportion. Zero lifts both. A host that has limits from WithHost is exempt.
func WithDomainRate(perSecond float64) Option {
	return func(s *settings) {
		s.domainRate = 0
		if perSecond != 0 {
			s.domainRate = clamp(s, "domain-rate", perSecond, MinRate, 1e6)
		}
	}
}

// WithRepeatable picks requests that are safe to send again although their method does not
// say so, such as the POST of a search. They are then retried as a GET is.
func WithRepeatable(pick func(*http.Request) bool) Option {
	return func(s *settings) { s.repeatable = pick }
}

// WithUnpacedLoopback lifts the rate and the delay for localhost and loopback addresses, so that
// tests run at once. It goes by the name in the URL, and so cannot speed up any real site.
// Waits after failures, and the default times for giving up, are a hundredth of the usual.
// What the test's server asks for, such as a Crawl-delay or a Retry-After, still holds.
func WithUnpacedLoopback() Option { return func(s *settings) { s.unpacedLoopback = true } }

// WithGiveUpAfter sets how long a host may be down, or refuse everything, before the requests
// that wait for it fail. A Retry-After that is longer fails them at once. Zero means never.
//
// The default is 15 minutes. Requests that block their caller, as all but a queue's do, wait
// 3 minutes for a host that is down, and 5 for a Retry-After.
func WithGiveUpAfter(d time.Duration) Option {
	return func(s *settings) {
		s.giveUpAfter = clamp(s, "give-up-after", d, 0, longestSetting)
		s.giveUpChosen = true
	}
}

// WithAdaptiveRateLimit lets a halved pace fall to one request a minute, and climb
// back to just under the rate that was refused. It never passes the configured
// rate or the Crawl-delay. A Retry-After on any status then counts as a refusal.
func WithAdaptiveRateLimit() Option { return func(s *settings) { s.adaptive = true } }

// WithoutStatedLimits ignores the RateLimit and X-RateLimit-* header fields.
func WithoutStatedLimits() Option { return func(s *settings) { s.statedLimits = false } }

// WithStore shares each host's pace with every process that uses the same store.
// Package redislimit provides one.
func WithStore(store Store) Option { return func(s *settings) { s.join = store } }

// WithObserver adds a function that is told of every throttle and every change to
// a host's pace. It runs on the request's goroutine, before the request returns.
func WithObserver(observe func(Event)) Option {
	return func(s *settings) { s.observers = append(s.observers, observe) }
}

// WithLogger sets where holds, halvings and clamps are logged. The default is nowhere.
func WithLogger(log zerolog.Logger) Option { return func(s *settings) { s.log = log } }
