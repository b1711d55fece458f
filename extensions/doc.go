// Package extensions makes a Colly collector polite with one call:
//
//	c := colly.NewCollector()
//	crawl, err := extensions.Polite(c)
//
// From then on the collector and its clones obey robots.txt and Crawl-delay, keep
// each host's pace, wait out and retry a 429 or 503, and skip pages that opt out
// of AI use. The collector's own transport, proxy and timeout keep working,
// whether they are set before the call or after it.
//
// [Robots], [RateLimit], [NoAI], [Progress] and [Sitemaps] switch on one part each.
// For a large crawl, or one that must survive a restart, use [Crawl.Queue].
package extensions
