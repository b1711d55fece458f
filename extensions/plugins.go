package extensions

import (
	"errors"
	"slices"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/internal/fetch"
)

// Polite switches on robots.txt, limits and opt-outs for c and its clones.
//
// Like every plugin, it may be called again, or on a clone: that returns the same
// Crawl, and adds opts to the earlier ones.
func Polite(c *colly.Collector, opts ...Option) (*Crawl, error) {
	return plugIn(c, fetch.AllRules, opts)
}

// Robots makes c obey robots.txt on every request and redirect, in place of
// Colly's own check. A host that states a Crawl-delay is paced as by RateLimit.
func Robots(c *colly.Collector, opts ...Option) (*Crawl, error) {
	return plugIn(c, fetch.Robots, opts)
}

// RateLimit gives each host its own pace, and waits out and retries throttles.
// Drop any LimitRule on "*": it holds its slot while a request waits, so a held
// host would delay the others.
func RateLimit(c *colly.Collector, opts ...Option) (*Crawl, error) {
	return plugIn(c, fetch.Pace, opts)
}

// NoAI skips pages whose owners opted out of AI use.
func NoAI(c *colly.Collector, opts ...Option) (*Crawl, error) {
	return plugIn(c, fetch.OptOuts, opts)
}

// Progress writes progress lines to standard error, or where WithProgress says.
func Progress(c *colly.Collector, opts ...Option) (*Crawl, error) {
	return plugIn(c, 0, append(slices.Clip(opts), func(s *settings) { s.showsProgress = true }))
}

// Sitemaps reads an origin's sitemaps when c first visits it directly. They give
// the progress total, and c visits their URLs unless OnSitemapURL takes them.
// Clones of c do not read sitemaps. Call it after any OnRequest that sets headers
// which the sitemaps need.
func Sitemaps(c *colly.Collector, opts ...Option) (*Crawl, error) {
	crawl, err := plugIn(c, 0, opts)
	if err == nil {
		crawl.hook.VisitSitemaps(c, func() func(string) { return crawl.settings.Load().onSitemapURL })
	}
	return crawl, err
}

func plugIn(c *colly.Collector, rules fetch.Rules, opts []Option) (*Crawl, error) {
	crawl, err := crawlOf(c)
	if err != nil {
		return nil, err
	}
	if crawl == nil {
		crawl = newCrawl()
	}
	if err := crawl.configure(c, rules, opts); err != nil {
		return nil, err
	}
	crawl.hook.Attach(c)
	return crawl, nil
}

// ErrOtherCrawl is returned by Attach for a collector that already belongs to another Crawl.
var ErrOtherCrawl = errors.New("extensions: the collector already belongs to another Crawl; call Attach on it instead of a plugin")
