package extensions

import (
	"errors"
	"os"

	"github.com/gocolly/colly/v2"
)

// plugin is a set of the switches on the transport.
type plugin uint8

const (
	pluginRobots plugin = 1 << iota
	pluginRateLimit
	pluginNoAI
	pluginProgress
)

// Polite switches on robots.txt, limits and opt-outs for c and its clones.
//
// Like every plugin, it may be called again, or on a clone: that returns the same
// Crawl, and adds opts to the earlier ones.
func Polite(c *colly.Collector, opts ...Option) (*Crawl, error) {
	return plugIn(c, pluginRobots|pluginRateLimit|pluginNoAI, opts)
}

// Robots makes c obey robots.txt on every request and redirect, in place of
// Colly's own check. A host that states a Crawl-delay is paced as by RateLimit.
func Robots(c *colly.Collector, opts ...Option) (*Crawl, error) {
	return plugIn(c, pluginRobots, opts)
}

// RateLimit gives each host its own pace, and waits out and retries throttles.
// Drop any LimitRule on "*": it holds its slot while a request waits, so a held
// host would delay the others.
func RateLimit(c *colly.Collector, opts ...Option) (*Crawl, error) {
	return plugIn(c, pluginRateLimit, opts)
}

// NoAI skips pages whose owners opted out of AI use.
func NoAI(c *colly.Collector, opts ...Option) (*Crawl, error) {
	return plugIn(c, pluginNoAI, opts)
}

// Progress writes progress lines to standard error, or where WithProgress says.
func Progress(c *colly.Collector, opts ...Option) (*Crawl, error) {
	return plugIn(c, pluginProgress, opts)
}

// Sitemaps reads an origin's sitemaps when c first visits it directly. They give
// the progress total, and c visits their URLs unless OnSitemapURL takes them.
// Clones of c do not read sitemaps. Call it after any OnRequest that sets headers
// which the sitemaps need.
func Sitemaps(c *colly.Collector, opts ...Option) (*Crawl, error) {
	crawl, err := plugIn(c, 0, opts)
	if err == nil && crawl.readsSitemaps.Put(c, struct{}{}) {
		c.OnRequest(func(r *colly.Request) { crawl.visitSitemaps(c, r) })
	}
	return crawl, err
}

func plugIn(c *colly.Collector, plugins plugin, opts []Option) (*Crawl, error) {
	slot, err := clientSlotOf(c)
	if err != nil {
		return nil, err
	}
	crawl := crawlOf(c, slot)
	if crawl == nil {
		crawl = newCrawl()
	}
	if os.Getenv(ignoreRobotsVariable) == "1" {
		opts = append([]Option{WithIgnoreRobots()}, opts...)
	}
	if err := crawl.configure(slot, plugins, opts); err != nil {
		return nil, err
	}
	crawl.attach(c, slot)
	return crawl, nil
}

// ErrOtherCrawl is returned by Attach for a collector that already belongs to another Crawl.
var ErrOtherCrawl = errors.New("extensions: the collector already belongs to another Crawl; call Attach on it instead of a plugin")
