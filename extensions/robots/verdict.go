package robots

import "time"

// Decision says whether a URL may be fetched.
type Decision int

const (
	// Unknown means that robots.txt could not be read. Do not fetch the URL.
	Unknown Decision = iota
	// Allowed means that the URL may be fetched.
	Allowed
	// Refused means that a rule forbids the URL.
	Refused
)

// String returns "unknown", "allowed" or "refused".
func (d Decision) String() string {
	switch d {
	case Allowed:
		return "allowed"
	case Refused:
		return "refused"
	default:
		return "unknown"
	}
}

// Verdict is what a robots.txt says about one URL to one crawler.
//
// Rule, Group, Note and Err are safe to print. The slices hold the site's text
// as it was sent; they are shared between verdicts and must not be changed.
type Verdict struct {
	Decision Decision

	// Rule is the deciding line, tidied, such as "Disallow: /private", and Line
	// its number. They are empty and 0 if no rule matched.
	Rule string
	Line int

	// Group is the name of the group that applies, as the file spells it: "*",
	// an agent, or "" if there is none. GroupLine is its User-agent line; of
	// several, the one that the deciding rule belongs to.
	Group     string
	GroupLine int

	// Note is a sentence that explains a verdict which might surprise.
	Note string
	// Truncated reports that the file was longer than MaxSize.
	Truncated bool

	// CrawlDelay is the slowest of the Crawl-delay and Request-rate lines that
	// stand under the crawler's name. It is not capped, and can be the longest
	// Duration there is.
	CrawlDelay time.Duration
	// Sitemaps holds the file's first 10,000 distinct Sitemap values. Some sites
	// give relative URLs.
	Sitemaps []string
	// ContentSignals and ContentUsage hold the values of the group's first 1,000
	// Content-Signal and Content-Usage lines.
	ContentSignals, ContentUsage []string

	// Err says why the Decision is Unknown, or would be without Client.FailOpen.
	// If a fetch failed, RetryAt is when the next one can be made.
	Err     error
	RetryAt time.Time
}
