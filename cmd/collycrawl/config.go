package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/collycrawl/collycrawl/extensions/optout"
	"github.com/collycrawl/collycrawl/extensions/robots"
	"github.com/collycrawl/collycrawl/internal/base/safetext"
	"github.com/collycrawl/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/internal/crawler/urlid"
	"github.com/collycrawl/collycrawl/internal/crawler/urllist"
	"github.com/collycrawl/collycrawl/internal/polite"
	"github.com/collycrawl/collycrawl/limits"
)

const largestPageMiB = 2000

// config checks the flags and turns them into a crawl's settings, but for its outputs.
func (f *flags) config() (cfg crawler.Config, policy optout.Policy, err error) {
	cfg = crawler.Config{
		Parallel: f.parallel, Retries: f.retries, Timeout: f.timeout,
		UserAgent: cmp.Or(f.userAgent, fmt.Sprintf("collycrawl/%s (+%s)", version, f.contact)),
		HTTPSOnly: f.httpsOnly, AllowPrivate: f.allowPrivate, Subdomains: f.subdomains, NoSitemaps: f.noSitemaps,
		MaxDepth: f.maxDepth, MaxPages: f.maxPages, MaxPageSize: f.maxPageMiB << 20, OutDir: f.out, StateDir: f.state,
		Refresh: f.refresh, TrustFreshness: f.trustFreshness, Prune: f.prune, RefreshMaxAge: f.refreshMaxAge,
		NoParent: f.noParent, SkipTraps: f.skipTraps, IgnoreNofollow: f.ignoreNofollow, Params: urlid.Params{Strip: f.stripParams, Keep: f.keepParams},
	}
	var errs [8]error
	cfg.Header, errs[0] = parseHeaders(f.headers)
	cfg.Proxy, errs[1] = parseProxy(f.proxy)
	cfg.Include, errs[2] = parsePatterns("--include", f.include)
	cfg.Exclude, errs[3] = parsePatterns("--exclude", f.exclude)
	if cfg.Accept, err = crawler.ParseAccept(f.accept); err != nil {
		errs[4] = fmt.Errorf("--accept: %w", err)
	}
	policy, errs[5] = f.policy(cfg.UserAgent)
	cfg.Format, errs[6] = crawler.ParseFormat(cmp.Or(f.format, "html"), f.selector)
	cfg.RootCAs, errs[7] = readCertificates(f.caCert)
	cfg.Polite = polite.Settings{
		Agents: policy.Agents, OptOut: policy, FailOpen: f.failOpen, IgnoreRobots: f.ignoreRobots, ObserveOnly: f.observeOnly,
	}
	cfg.Limits = f.limits()
	return cfg, policy, cmp.Or(f.checkShared(), f.checkValues(), cmp.Or(errs[:]...))
}

func (f *flags) checkValues() error {
	for _, c := range []struct {
		ok      bool
		problem string
	}{
		{f.rate >= limits.MinRate && f.rate <= limits.MaxRate, fmt.Sprintf("--rate %v is not from 1 to 50; for a slower pace use --delay", f.rate)},
		{f.parallel >= 1 && f.parallel <= limits.MaxParallel, fmt.Sprintf("--parallel %d is not from 1 to 8", f.parallel)},
		{f.maxPageMiB >= 1 && f.maxPageMiB <= largestPageMiB, fmt.Sprintf("--max-page-mib %d is not from 1 to %d", f.maxPageMiB, largestPageMiB)},
		{f.delay >= 0, "--delay cannot be negative"},
		{f.maxCrawlDelay >= 0, "--max-crawl-delay cannot be negative"},
		{f.maxRetryAfter >= 0, "--max-retry-after cannot be negative"},
		{f.domainRate == 0 || f.domainRate >= limits.MinRate, "--domain-rate must be at least 1, or 0 for no limit"},
		{f.giveUpAfter >= 0, "--give-up-after cannot be negative"},
		{f.timeout >= 0, "--timeout cannot be negative"},
		{f.retries >= 0, "--retries cannot be negative"},
		{f.maxPages >= 0, "--max-pages cannot be negative"},
		{f.maxDepth >= -1, "--max-depth cannot be less than -1"},
		{f.refreshMaxAge >= 0, "--refresh-max-age cannot be negative"},
		{!f.refresh || f.state != "", "--refresh needs --state, which holds the crawl to read again"},
		{!f.trustFreshness || f.refresh, "--trust-freshness needs --refresh"},
		{!f.prune || f.refresh && f.out != "", "--prune needs --refresh and --out"},
		{!f.verbose || !f.quiet, "--verbose and --quiet cannot go together"},
		{httpguts.ValidHeaderFieldValue(f.userAgent), "--user-agent holds a character that a header cannot"},
		{f.userAgent == "" || f.contact == defaultContact, "--contact has no effect with --user-agent; put it in the user agent"},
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
	policy := optout.Policy{RespectNoindex: f.respectNoindex, IgnoreAI: f.ignoreAI}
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
		limits.WithMaxRetryAfter(f.maxRetryAfter), limits.WithGiveUpAfter(f.giveUpAfter), limits.WithDomainRate(f.domainRate),
	}
	if f.adaptive {
		opts = append(opts, limits.WithAdaptiveRateLimit())
	}
	return opts
}

// parseHeaders never quotes its input, which may be a credential.
func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for i, line := range lines {
		name, value, found := strings.Cut(line, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("--header number %d is not of the form 'Name: value'", i+1)
		}
		if value = strings.TrimSpace(value); value == "" {
			// Without quotes, the value would be taken for a URL.
			return nil, fmt.Errorf("--header number %d has no value; put quotes around 'Name: value'", i+1)
		}
		header.Add(name, value)
	}
	if header["User-Agent"] != nil {
		return nil, errors.New("--header cannot set User-Agent; use --user-agent")
	}
	return header, nil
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
		if f.httpsOnly && u.Scheme != "https" {
			return nil, fmt.Errorf("%s is not https, which --https-only requires", safetext.URL(u))
		}
		parsed = append(parsed, u)
	}
	return parsed, nil
}
