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
package optout
