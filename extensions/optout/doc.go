// Package optout reads the ways in which a site says no to reuse of its pages,
// and judges whether a page must be skipped: X-Robots-Tag and robots meta tags,
// TDMRep, Content-Signal and Content-Usage.
//
// A [Policy] says who is crawling and why. [Policy.Response] judges a live
// response and [Policy.Page] one that is in memory. Both return every signal
// that they saw, and [Signals.Skip] tells whether one of them skips the page.
//
// The package works with any HTTP client. It does not fetch robots.txt: the
// lines that it needs from there are passed in a [Site].
//
// # Precedence
//
// One signal that skips is enough: a yes of one kind never lifts a no of another.
// The robots.txt lines that count are those in the crawler's own group.
//
// Robots directives add up over all header lines and tags. "agent:" scopes what
// follows it, up to the next agent or the end of the line. Directives for other
// agents are not reported.
//
// For TDMRep, a meta tag overrides the header, which overrides tdmrep.json, even a 1
// with a 0. In tdmrep.json the first matching location wins. Values other than 0 and
// 1 say nothing. The file is UTF-8, or UTF-16 with a byte order mark. A 4xx, or a
// robots.txt that disallows it, means that there is none.
//
// Content-Signal refuses a purpose with search, ai-input or ai-train set to "no";
// "use" is only reported. In robots.txt the longest matching path wins for each key,
// and "no" wins a tie. A "no" in either robots.txt or the header skips.
//
// Content-Usage, an unsettled draft, refuses the same purposes with search, ai-use or
// train-ai set to "n". Labels of its earlier versions are ignored. In robots.txt only
// the lines with the longest matching path count, and among them "n" wins. An "n" in
// either robots.txt or the header skips. Within one value the last repeat of a key
// wins, and a syntax error voids the value.
//
// A policy without a purpose skips a page for which both AI uses are refused, by either
// field in either place, as it does for noai.
//
// # Meta tags
//
// Tags are read if the Content-Type contains "html" or is text/xml, or if there is
// none and the body starts with "<". The page may be in any charset, and compressed
// with gzip, deflate, br or zstd, even under the wrong Content-Encoding.
//
// A tag holds robots directives if its name or http-equiv is "robots", "X-Robots-Tag"
// or the crawler's name. Tags count in the head, the body and noscript, but not in
// comments, attributes, script, style, textarea or title. A self-closed script or
// title ends there, as in XHTML.
package optout
