package main

import (
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
	"github.com/collycrawl/collycrawl/limits"
)

const defaultContact = "https://github.com/collycrawl/collycrawl"

type flags struct {
	// cfg holds the flags that a crawl takes as they are. The method config adds the rest.
	cfg    crawler.Config
	render renderFlags

	// file is that of --config, or nil.
	file *settingsFile
	// siteRender holds the rendering of each section that has any, once the method config has read them.
	siteRender map[string]renderFlags

	sign signFlags
	// keyDirectory serves the public keys of --sign-key, once the method config has read them.
	keyDirectory http.Handler
	audience     audience
	// maxPages is that flag in each command that has it.
	maxPages []*pflag.Flag

	rate, domainRate                                       float64
	delay, maxCrawlDelay, maxRetryAfter, giveUpAfter, wait time.Duration
	maxPageMiB                                             int

	adaptive, failOnErrors, deleteCrawl, progress, verbose, quiet, json bool

	contact, proxy, urls, listen, redis, redisPrefix, crawlName string
	format, cookies, caCert, robotsFile                         string
	shape                                                       crawler.Shape
	agents, purposes, headers, include, exclude, accept         []string
}

// addPolite adds the flags that check shares with a crawl.
func (f *flags) addPolite(cmd *cobra.Command) {
	s, defaults := cmd.Flags(), crawler.DefaultConfig()
	s.SortFlags = false
	s.Float64Var(&f.rate, "rate", limits.DefaultRate, "at most `N` requests a second to each host, from 1 to 50")
	s.Float64Var(&f.domainRate, "domain-rate", limits.DefaultDomainRate, "at most `N` requests a second to all the hosts of one domain (0: no limit)")
	s.DurationVar(&f.delay, "delay", 0, "least time between requests to a host, such as 2s")
	s.DurationVar(&f.maxCrawlDelay, "max-crawl-delay", limits.DefaultMaxCrawlDelay, "cut a longer Crawl-delay to this")
	s.DurationVar(&f.cfg.Timeout, "timeout", defaults.Timeout, "fail an attempt that makes no progress for this long (0: never)")
	s.StringVar(&f.contact, "contact", defaultContact, "`URL` or email address for site owners, sent in the user agent")
	s.StringVar(&f.cfg.UserAgent, "user-agent", "", "send this `TEXT` as the whole user agent")
	s.StringSliceVar(&f.agents, "robots-agent", nil, "`NAMES` to look for in robots.txt; the first with a group counts")
	s.BoolVar(&f.cfg.FailOpen, "robots-fail-open", false, "go on when robots.txt cannot be fetched")
	s.StringSliceVar(&f.purposes, "purpose", nil, "obey site-wide signals for these `USES`: search, ai-input, ai-train")
	s.BoolVar(&f.cfg.OptOut.RespectNoindex, "respect-noindex", false, "skip pages marked noindex or none")
	s.BoolVar(&f.cfg.OptOut.IgnoreAI, "no-respect-ai-optout", false, "read pages marked noai, noimageai, noml or tdm-reservation")
	s.StringArrayVarP(&f.headers, "header", "H", nil, "send `'NAME: VALUE'` to the origins that you name, or 'HOST=NAME: VALUE' to one host's; repeatable")
	s.StringVar(&f.cookies, "cookies", "", "send the cookies in `FILE`, a Netscape cookies.txt")
	s.StringVar(&f.caCert, "ca-cert", "", "also trust the authority or self-signed certificate in `FILE`")
	s.StringVar(&f.proxy, "proxy", "", "proxy `URL`, in place of HTTP_PROXY and HTTPS_PROXY")
	s.BoolVar(&f.cfg.HTTPSOnly, "https-only", false, "never send a plain http request")
	s.BoolVar(&f.cfg.AllowPrivate, "allow-private", false, "follow links and redirects to private addresses")
	s.BoolVarP(&f.verbose, "verbose", "v", false, "log every event, not only the first for a host")
	s.BoolVarP(&f.quiet, "quiet", "q", false, "log only errors; no bar and no summary")
	_ = cmd.MarkFlagFilename("cookies")
	_ = cmd.MarkFlagFilename("ca-cert")
	f.sign.add(cmd)
	complete(cmd, "purpose", "search", "ai-input", "ai-train")
	noFileCompletion(cmd)
}

func (f *flags) addCrawl(cmd *cobra.Command) {
	s, defaults := cmd.Flags(), crawler.DefaultConfig()
	s.BoolVar(&f.progress, "progress", false, "write progress lines, and make all of standard error JSON")
	s.StringVar(&f.listen, "listen", "", "serve /stats and /metrics on `ADDR`; a bare port means loopback")
	s.StringVar(&f.urls, "urls", "", "read URLs from `FILE`, one a line; - is standard input")
	s.StringArrayVar(&f.include, "include", nil, "crawl only URLs that match `REGEXP`; repeatable")
	s.StringArrayVar(&f.exclude, "exclude", nil, "leave out URLs that match `REGEXP`; repeatable")
	s.BoolVar(&f.cfg.NoParent, "no-parent", false, "stay in or below the folder of each named URL")
	s.BoolVar(&f.cfg.Subdomains, "subdomains", false, "crawl the named hosts' subdomains too")
	s.BoolVar(&f.cfg.NoSitemaps, "no-sitemaps", false, "do not read sitemaps")
	s.BoolVar(&f.cfg.IgnoreNofollow, "ignore-nofollow", false, "follow links and pages marked nofollow")
	s.BoolVar(&f.cfg.FollowActions, "follow-actions", false, "follow links such as Log out and Delete although credentials are in use")
	s.BoolVar(&f.cfg.SkipTraps, "skip-traps", false, "drop kinds of URL that prove to hold nothing new")
	s.StringSliceVar(&f.cfg.Params.Strip, "strip-param", nil, "remove the parameter `NAME` from links, like a session id; repeatable")
	s.StringSliceVar(&f.cfg.Params.Keep, "keep-param", nil, "keep the parameter `NAME`, though it looks like a session id; repeatable")
	s.IntVar(&f.cfg.MaxDepth, "max-depth", -1, "follow at most `N` links from a named URL (0: only those; -1: no limit)")
	s.IntVar(&f.cfg.MaxPages, "max-pages", defaults.MaxPages, "request at most `N` pages in each domain (0: no cap); the default spares named URLs")
	s.IntVar(&f.maxPageMiB, "max-page-mib", defaults.MaxPageSize>>20, "fail a page that is over `N` MiB")
	s.StringSliceVar(&f.accept, "accept", nil, "download these `KINDS` besides HTML and text: pdf, image/*, all")
	s.StringVarP(&f.cfg.OutDir, "out", "o", "", "save each page that is read in `DIR`")
	s.StringVar(&f.format, "format", "html", "`FORM` of a page: html as it was sent, or its main content as markdown or text")
	s.StringArrayVar(&f.shape.Select, "select", nil, "take what the selector `CSS` matches for the main content (repeatable)")
	s.StringArrayVar(&f.shape.Remove, "remove", nil, "leave what the selector `CSS` matches out of the content (repeatable)")
	s.BoolVar(&f.shape.FrontMatter, "front-matter", false, "start each converted page with its URL, title and metadata as YAML")
	s.BoolVar(&f.failOnErrors, "fail-on-errors", false, "exit with status 3 if any URL failed or the crawl is incomplete")
	s.StringVar(&f.cfg.StateDir, "state", "", "keep the crawl in `DIR`, so that the same command resumes it")
	s.BoolVar(&f.cfg.Refresh, "refresh", false, "read the crawl in --state again, downloading only what has changed")
	s.BoolVar(&f.cfg.TrustFreshness, "trust-freshness", false, "in a refresh, do not ask for what max-age or a sitemap's lastmod calls unchanged")
	s.DurationVar(&f.cfg.RefreshMaxAge, "refresh-max-age", defaults.RefreshMaxAge, "in a refresh, download a page whose copy is older than this")
	s.BoolVar(&f.cfg.Prune, "prune", false, "in a refresh, remove the files that a fresh crawl would not save")
	s.BoolVar(&f.cfg.AcceptChanges, "accept-changes", false, "apply what a refresh would hold back as a bad night")
	s.IntVar(&f.cfg.Parallel, "parallel", 1, "at most `N` requests in flight to each host, from 1 to 8")
	s.Var((*size)(&f.cfg.MaxBandwidth), "max-bandwidth", "at most `SIZE` a second from all hosts together, such as 500k or 1MB (0: no limit)")
	s.DurationVar(&f.cfg.MaxTime, "max-time", 0, "end the run after this long, such as 2h, with status 5 (0: no limit)")
	s.Var((*size)(&f.cfg.MaxBytes), "max-bytes", "end the run after `SIZE` on the wire, such as 5GB, with status 5 (0: no limit)")
	s.IntVar(&f.cfg.Retries, "retries", defaults.Retries, "try a throttled URL `N` more times")
	s.DurationVar(&f.maxRetryAfter, "max-retry-after", limits.DefaultMaxRetryAfter, "cut a longer wait that a host asks for to this")
	s.Lookup("max-retry-after").DefValue = "no cut"
	s.DurationVar(&f.giveUpAfter, "give-up-after", limits.DefaultGiveUpAfter, "give up on a host that is down, refuses or asks us to wait for this long (0: never)")
	s.BoolVar(&f.adaptive, "adaptive-rate-limit", false, "climb back to just under the rate that a host refused")
	s.BoolVar(&f.cfg.ObserveOnly, "observe-only", false, "report what opt-outs would skip, and skip nothing")
	s.BoolVar(&f.cfg.IgnoreRobots, "ignore-robots", false, "ignore robots.txt; for your own sites")
	s.StringVar(&f.redis, "redis", "", "share each host's pace with other processes through Redis at `URL`")
	s.StringVar(&f.redisPrefix, "redis-prefix", "collycrawl", "start Redis keys with `TEXT`")
	s.StringVar(&f.crawlName, "crawl", "", "split one crawl with the other processes that give this `NAME` and --redis")
	s.BoolVar(&f.deleteCrawl, "delete-crawl", false, "remove the crawl that --crawl names from Redis, and do nothing else")
	f.maxPages = append(f.maxPages, s.Lookup("max-pages"))
	complete(cmd, "accept", "pdf", "json", "xml", "image", "audio", "video", "all")
	f.render.add(cmd)
	complete(cmd, "format", "html", "markdown", "text")
	_ = cmd.MarkFlagDirname("out")
	_ = cmd.MarkFlagDirname("state")
	_ = cmd.MarkFlagFilename("urls")
	noFileCompletion(cmd)
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// noFileCompletion keeps shells from offering file names for flags that take none.
func noFileCompletion(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, has := cmd.GetFlagCompletionFunc(flag.Name); !has && flag.Annotations == nil {
			complete(cmd, flag.Name)
		}
	})
}
