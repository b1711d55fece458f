package extensions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/fetch/guard"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/limits"
)

// An Option changes one setting. Every plugin takes every option, and an option
// has an effect once the plugin that it concerns is on.
type Option func(*settings)

// settings is never changed once requests can see it.
type settings struct {
	fetch.Settings
	progress      io.Writer
	showsProgress bool
	guard         *guard.Guard
	resolver      Resolver
	onSitemapURL  func(string)

	// These two last only until the options of one call are applied.
	limits []limits.Option
	err    error
}

func (s *settings) reject(err error) { s.err = errors.Join(s.err, fmt.Errorf("extensions: %w", err)) }

// WithLogger sets where skips, holds, halvings and clamps are logged. Each is a
// warning the first time for a host and a debug event after that. The default is nowhere.
func WithLogger(log zerolog.Logger) Option {
	return func(s *settings) {
		s.Log = log
		s.limits = append(s.limits, limits.WithLogger(log))
	}
}

// WithProgress writes a JSON progress line to w after every page.
func WithProgress(w io.Writer) Option { return func(s *settings) { s.progress = w } }

// WithRobotsAgent sets the names that the crawler goes by, in place of the product
// token in its user agent. In robots.txt, the first that has a group is used.
func WithRobotsAgent(names ...string) Option {
	return func(s *settings) {
		for _, name := range names {
			if name == "" || robots.ProductToken(name) != name {
				s.reject(fmt.Errorf("robots agent %q must be a bare name of letters, digits, _ and -", name))
			}
		}
		s.Agents = slices.Clone(names)
	}
}

// WithRobotsFailOpen allows an origin's URLs when its robots.txt cannot be fetched.
func WithRobotsFailOpen() Option { return func(s *settings) { s.FailOpen = true } }

// WithIgnoreRobots ignores robots.txt and its Crawl-delay, with a warning. So does
// COLLYCRAWL_IGNORE_ROBOTS=1 in the environment. It is meant for your own sites.
func WithIgnoreRobots() Option { return func(s *settings) { s.IgnoreRobots = true } }

// WithRobotsExempt sends the requests that pick chooses, and their redirects within the origin,
// whatever robots.txt says of them, with a warning. It is meant for a step such as a login.
// Their Crawl-delay still holds.
func WithRobotsExempt(pick func(*http.Request) bool) Option {
	return func(s *settings) { s.RobotsExempt = pick }
}

// WithPurpose states what the pages are for: "search", "ai-input" or "ai-train".
// Site-wide signals against that purpose then skip pages too.
func WithPurpose(purposes ...optout.Purpose) Option {
	return func(s *settings) {
		s.OptOut.Purposes = nil
		for _, name := range purposes {
			purpose, err := optout.ParsePurpose(string(name))
			if err != nil {
				s.reject(err)
			}
			s.OptOut.Purposes = append(s.OptOut.Purposes, purpose)
		}
	}
}

// WithRespectNoindex also skips pages marked noindex or none.
func WithRespectNoindex() Option { return func(s *settings) { s.OptOut.RespectNoindex = true } }

// WithNoindexLinks gives the callbacks a page that only noindex skips, so that they can follow its links.
// It still counts as skipped, and [Crawl.Signals] says so. They must use nothing else of it.
func WithNoindexLinks() Option { return func(s *settings) { s.NoindexLinks = true } }

// WithOptOutsFirst has every page searched for opt-outs before OnResponseHeaders, which then never sees
// one that is skipped. By default it sees an HTML page of over 64 KiB first, so that it can stop the download.
func WithOptOutsFirst() Option { return func(s *settings) { s.OptOutsFirst = true } }

// WithFixedCredentials is for a program that cannot log in again. A 403 to its cookies or its
// Authorization is then waited out like any other ban, where by default it comes back at once.
func WithFixedCredentials() Option { return func(s *settings) { s.CannotLogIn = true } }

// WithIgnoreAIOptOut hands over pages marked noai, noimageai, noml or tdm-reservation.
// robots.txt still holds.
func WithIgnoreAIOptOut() Option { return func(s *settings) { s.OptOut.IgnoreAI = true } }

// WithObserveOnly makes opt-outs skip nothing. What they would skip is logged,
// counted in Stats().Observed and given to OnSignals. robots.txt still holds.
func WithObserveOnly() Option { return func(s *settings) { s.ObserveOnly = true } }

// WithMaxPageSize makes a page of more than n bytes fail with ErrPageTooLarge,
// where Colly's MaxBodySize, which it replaces, would cut it short.
// Bodies with a Content-Encoding and .xml.gz files are inflated, and
// count at their inflated size.
func WithMaxPageSize(n int) Option {
	return func(s *settings) {
		if n < 1 {
			s.reject(fmt.Errorf("the page size limit must be positive, not %d", n))
		}
		s.MaxPageSize = int64(min(n, math.MaxInt-1))
	}
}

// WithPublicAddressesOnly skips every URL that leads to a loopback, private or
// link-local address, except on the named hosts. The address is checked at
// connect time, which needs the collector's transport to be an *http.Transport.
// Behind a proxy, only addresses written in the URL can be checked.
func WithPublicAddressesOnly(exceptHosts ...string) Option {
	return func(s *settings) {
		trusted := map[string]bool{}
		if s.guard != nil {
			maps.Copy(trusted, s.guard.Trusted)
		}
		for _, host := range exceptHosts {
			if err := checkHostName(host); err != nil {
				s.reject(err)
			}
			trusted[urls.HostName(host)] = true
		}
		s.guard = &guard.Guard{Trusted: trusted, Resolver: net.DefaultResolver}
		if s.resolver != nil {
			s.guard.Resolver = s.resolver
		}
	}
}

func checkHostName(host string) error {
	if _, _, err := net.SplitHostPort(host); err == nil || strings.ContainsAny(host, "/[") {
		return fmt.Errorf("the host %q must be named without scheme, port or brackets", safetext.Clean(host[strings.LastIndexByte(host, '@')+1:], 100))
	}
	return nil
}

// A Resolver finds a host's addresses. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// WithResolver sets how WithPublicAddressesOnly finds addresses. The default is the system's way.
func WithResolver(r Resolver) Option {
	return func(s *settings) {
		s.resolver = r
		if s.guard != nil {
			WithPublicAddressesOnly()(s)
		}
	}
}

// OnSend adds a function that is given each request as it leaves, after every wait: each attempt and
// redirect hop of a page, and also robots.txt, tdmrep.json, sitemaps and probes of a host's health.
//
// f gets a copy, so a header that it sets goes with that one attempt. Check the URL before you add a
// secret, since a redirect may lead to any host. An error stops the request and reaches its caller. It
// is not retried and does not count against the host, and f's time does not count against the timeout.
//
// f may be called from several goroutines at once. The request holds its host's turn, so f must
// not wait for another request that the Crawl sends to that host.
func OnSend(f func(*http.Request) error) Option {
	return func(s *settings) {
		if f == nil {
			s.reject(errors.New("the function for OnSend is nil"))
		}
		s.OnSend = append(slices.Clip(s.OnSend), f)
	}
}

// OnSkip adds a function that is told of every SkipError, also on clones. It may
// be called from several goroutines at once.
func OnSkip(f func(*SkipError)) Option {
	return func(s *settings) {
		s.OnSkip = append(slices.Clip(s.OnSkip), func(skip *fetch.Skip) { f((*SkipError)(skip)) })
	}
}

// OnSignals adds a function that is given the signals of every page that has some
// and is not skipped. It may be called from several goroutines at once. The page
// is still in flight, so f must not wait for another request to its host.
func OnSignals(f func(url string, signals optout.Signals)) Option {
	return func(s *settings) { s.OnSignals = append(slices.Clip(s.OnSignals), f) }
}

// OnSitemapURL makes Sitemaps give each URL to f and not visit it.
func OnSitemapURL(f func(url string)) Option { return func(s *settings) { s.onSitemapURL = f } }

// WithSlog is WithLogger for a program that logs with log/slog. Each event
// becomes a record with its level, its message and its fields as attributes.
func WithSlog(log *slog.Logger) Option {
	if log == nil {
		return WithLogger(zerolog.Nop())
	}
	return WithLogger(zerolog.New(slogWriter{log}))
}

var slogLevels = map[zerolog.Level]slog.Level{
	zerolog.DebugLevel: slog.LevelDebug, zerolog.InfoLevel: slog.LevelInfo, zerolog.WarnLevel: slog.LevelWarn, zerolog.ErrorLevel: slog.LevelError,
}

// slogWriter reads zerolog's JSON back, which is the one form in which that gives out an event's fields.
type slogWriter struct{ log *slog.Logger }

func (w slogWriter) Write(event []byte) (int, error) { return w.WriteLevel(zerolog.InfoLevel, event) }

func (w slogWriter) WriteLevel(level zerolog.Level, event []byte) (int, error) {
	if !w.log.Enabled(context.Background(), slogLevels[level]) {
		return len(event), nil
	}
	var fields map[string]any
	if err := json.Unmarshal(event, &fields); err != nil {
		return 0, err
	}
	var attrs []slog.Attr
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name != zerolog.LevelFieldName && name != zerolog.MessageFieldName {
			attrs = append(attrs, slog.Any(name, fields[name]))
		}
	}
	message, _ := fields[zerolog.MessageFieldName].(string)
	w.log.LogAttrs(context.Background(), slogLevels[level], message, attrs...)
	return len(event), nil
}
