// Package robots reads robots.txt as RFC 9309 lays down, and names the line that
// decides. It does not need Colly.
//
// To judge a file that you have, use [Parse] and [File.Test]. To ask about a URL,
// use a [Client], which fetches each origin's file once and keeps it for a day.
//
// # Matching
//
// An agent's name matches whole, in any letter case, and all its groups are merged.
// Lines before the first User-agent are ignored, except Sitemap. /robots.txt is
// always allowed. A Crawl-delay is in seconds, or has the unit ms, s, m, h or d.
//
// Patterns and URLs are compared in one spelling: /é equals /%c3%a9, and ?u=a:/b
// equals ?u=a%3A%2Fb, but /a%2Fb differs from /a/b. %2A and %24 match a real * and $.
//
// # Untidy files
//
// A bad line costs only that line. These give the same verdicts as a clean file:
//
//   - UTF-8, UTF-16 or UTF-32 with a byte order mark, UTF-16 without one, Latin-1 and
//     Windows-1252. A Latin-1 /café covers both /caf%C3%A9 and /caf%E9.
//   - Any line ending, stray and no-break spaces, wide colons, and quotes around a value.
//   - Field names in any case, with no colon, or misspelt in a common way.
//   - HTML around or between the lines. A page with no rules allows everything.
//
// A Disallow may be a URL, with or without a scheme. Its scheme and a "www." do not
// count, a port counts if it has one, and its host may hold "*". An Allow with no
// leading "/" or "*" matches nothing.
//
// # Fetching
//
// A cookie that a redirect sets is sent back, so a file behind a cookie check is
// read. The last good copy is kept for 24 hours past its expiry, and longer while
// fetches fail.
package robots
