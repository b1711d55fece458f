package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/net/http/httpguts"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/urllist"
	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/limits"
)

const largestPageMiB = 2000

// config checks the flags and turns them into a crawl's settings, but for its outputs.
func (f *flags) config() (cfg crawler.Config, err error) {
	cfg = f.cfg
	cfg.UserAgent = cmp.Or(cfg.UserAgent, fmt.Sprintf("collycrawl/%s (+%s)", version, f.contact))
	cfg.MaxPageSize, cfg.Limits = f.maxPageMiB<<20, f.limits()
	cfg.DefaultCap = !slices.ContainsFunc(f.maxPages, func(flag *pflag.Flag) bool { return flag.Changed })
	var errs [8]error
	errs[0] = f.parseHeaders(&cfg)
	cfg.Proxy, errs[1] = parseProxy(f.proxy)
	cfg.Include, errs[2] = parsePatterns("--include", f.include)
	cfg.Exclude, errs[3] = parsePatterns("--exclude", f.exclude)
	cfg.Accept, errs[4] = crawler.ParseAccept(f.accept)
	cfg.OptOut, errs[5] = f.policy(cfg.UserAgent)
	cfg.Format, errs[6] = crawler.ParseFormat(f.format, f.shape)
	cfg.RootCAs, errs[7] = readCertificates(f.caCert)
	cfg.Sign, f.keyDirectory, err = f.sign.load()
	if err = cmp.Or(f.checkValues(), cmp.Or(errs[:]...), err); err == nil {
		err = f.addSites(&cfg)
	}
	return cfg, err
}

func (f *flags) checkValues() error {
	shared := f.crawlName != ""
	for _, c := range []struct {
		ok      bool
		problem string
	}{
		{!f.deleteCrawl || shared, "--delete-crawl needs --redis URL and --crawl NAME"},
		{!shared || f.redis != "", "--crawl needs --redis, which holds the shared crawl"},
		{!shared || !f.cfg.Refresh, "--refresh does not work with --crawl, since Redis keeps no copies to compare with; crawl again under a new name"},
		{!shared || !f.cfg.SkipTraps, "--skip-traps does not work with --crawl, since no worker sees all the pages of a kind; use --exclude"},
		{!shared || f.cfg.StateDir == "", "--state and --crawl cannot go together; a shared crawl resumes from Redis"},
		{f.rate >= limits.MinRate && f.rate <= limits.MaxRate, fmt.Sprintf("--rate %v is not from 1 to 50; for a slower pace use --delay", f.rate)},
		{f.cfg.Parallel >= 1 && f.cfg.Parallel <= limits.MaxParallel, fmt.Sprintf("--parallel %d is not from 1 to 8", f.cfg.Parallel)},
		{f.maxPageMiB >= 1 && f.maxPageMiB <= largestPageMiB, fmt.Sprintf("--max-page-mib %d is not from 1 to %d", f.maxPageMiB, largestPageMiB)},
		{f.delay >= 0, "--delay cannot be negative"},
		{f.maxCrawlDelay >= 0, "--max-crawl-delay cannot be negative"},
		{f.maxRetryAfter >= 0, "--max-retry-after cannot be negative"},
		{f.domainRate == 0 || f.domainRate >= limits.MinRate, "--domain-rate must be at least 1, or 0 for no limit"},
		{f.giveUpAfter >= 0, "--give-up-after cannot be negative"},
		{f.cfg.MaxTime >= 0, "--max-time cannot be negative"},
		{f.wait >= 0, "--wait cannot be negative"},
		{f.cfg.Timeout >= 0, "--timeout cannot be negative"},
		{f.cfg.Retries >= 0, "--retries cannot be negative"},
		{f.cfg.MaxPages >= 0, "--max-pages cannot be negative"},
		{f.cfg.MaxDepth >= -1, "--max-depth cannot be less than -1"},
		{f.cfg.RefreshMaxAge >= 0, "--refresh-max-age cannot be negative"},
		{!f.cfg.Refresh || f.cfg.StateDir != "", "--refresh needs --state, which holds the crawl to read again"},
		{!f.cfg.TrustFreshness || f.cfg.Refresh, "--trust-freshness needs --refresh"},
		{!f.cfg.AcceptChanges || f.cfg.Refresh, "--accept-changes needs --refresh"},
		{!f.cfg.Prune || f.cfg.Refresh && f.cfg.OutDir != "", "--prune needs --refresh and --out"},
		{!f.verbose || !f.quiet, "--verbose and --quiet cannot go together"},
		{httpguts.ValidHeaderFieldValue(f.cfg.UserAgent), "--user-agent holds a character that a header cannot"},
		{f.cfg.UserAgent == "" || f.contact == defaultContact, "--contact has no effect with --user-agent; put it in the user agent"},
		{contactPattern.MatchString(f.contact), fmt.Sprintf("--contact %q is neither a URL nor an email address", f.contact)},
	} {
		if !c.ok {
			return errors.New(c.problem)
		}
	}
	return nil
}

var contactPattern = regexp.MustCompile(`^(https?://|[[:graph:]]+@)[[:graph:]]+$`)

func (f *flags) policy(userAgent string) (optout.Policy, error) {
	policy := f.cfg.OptOut
	for _, name := range f.agents {
		if name = strings.TrimSpace(name); name == "" || robots.ProductToken(name) != name {
			return policy, fmt.Errorf("--robots-agent %q is not a bare name of letters, digits, _ and -", name)
		}
		policy.Agents = append(policy.Agents, name)
	}
	if policy.Agents == nil {
		policy.Agents = []string{robots.ProductToken(userAgent)}
	}
	for _, name := range f.purposes {
		purpose, err := optout.ParsePurpose(strings.TrimSpace(name))
		if err != nil {
			return policy, fmt.Errorf("--purpose: %w", err)
		}
		policy.Purposes = append(policy.Purposes, purpose)
	}
	return policy, nil
}

func (f *flags) limits() []limits.Option {
	opts := []limits.Option{
		limits.WithRate(f.rate), limits.WithDelay(f.delay), limits.WithMaxCrawlDelay(f.maxCrawlDelay),
		limits.WithMaxRetryAfter(f.maxRetryAfter), limits.WithDomainRate(f.domainRate),
	}
	if f.giveUpAfter != limits.DefaultGiveUpAfter { // by default, some waits end sooner
		opts = append(opts, limits.WithGiveUpAfter(f.giveUpAfter))
	}
	if f.adaptive {
		opts = append(opts, limits.WithAdaptiveRateLimit())
	}
	return opts
}

func parsePatterns(flag string, patterns []string) ([]*regexp.Regexp, error) {
	var compiled []*regexp.Regexp
	for _, pattern := range patterns {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("%s takes a regular expression: %w", flag, err)
		}
		compiled = append(compiled, re)
	}
	return compiled, nil
}

func (f *flags) parseURLs(args []string) ([]*url.URL, error) {
	var parsed []*url.URL
	for _, arg := range args {
		u, err := urllist.Parse(arg)
		if err != nil {
			return nil, err
		}
		if f.cfg.HTTPSOnly && u.Scheme != "https" {
			return nil, fmt.Errorf("%s is not https, which --https-only requires", safetext.URL(u))
		}
		if err := f.audience.admit(u); err != nil {
			return nil, err
		}
		parsed = append(parsed, u)
	}
	return parsed, nil
}
