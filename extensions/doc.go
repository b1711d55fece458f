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
//
// A plugin call that returns an error changes nothing.
//
// # Retry
//
// An OnError that calls Retry for every error does not loop on errors that would
// come back at once. Retry sends nothing and returns nil:
//
//   - after a skip by a site's rules or the address guard, or a redirect that is a
//     duplicate or out of scope;
//   - after robots-unreachable, gave-up, blocked or challenge, until the error's RetryAt;
//   - after a cancellation, until the collector has a live context.
//
// OnRequest callbacks still see such a retry. On a plain clone, OnError hears the
// error a second time, with the scheme cut from the request's URL, and the Retry
// after that fails. A retry that changes the URL is let through, and stopped in
// that way when it is refused for the third time.
//
// Passwords in URLs are kept out of this package's errors and log, but Colly's own
// errors for a refused redirect quote the whole URL.
//
// # The collector's client
//
// The plugins change the client in place, so its Transport, Timeout and
// CheckRedirect no longer hold your values; http.DefaultClient is copied first. You
// may wrap the transport that you then find there. Of its fields only Proxy,
// DisableKeepAlives and TLSClientConfig have an effect, so set the others on a
// transport of your own.
//
// A request carries the cookies that the jar has when it leaves. The visited set is
// checked and marked in one step, so Async goroutines fetch a URL once. A body with
// a wrong Content-Encoding is still read, if the transport is a plain
// *http.Transport or you set Accept-Encoding yourself. A redirect is never checked
// for opt-outs, even if your redirect handler stops at it.
//
// [WithMaxPageSize] replaces MaxBodySize, so give it before you clone. While more
// than 12 MiB of pages are being downloaded under it, those with more than their
// share, and more than 128 KiB, go on one at a time.
//
// Under [WithPublicAddressesOnly], a host with mixed addresses is reached at its
// public ones, and a proxy's own address is not checked. A robots.txt that redirects
// to a private address makes its origin's URLs fail as robots-unreachable.
//
// # CacheDir
//
// An attached collector stores each page that robots.txt allowed with the header
// X-Collycrawl-Robots-Checked: 1, which callbacks see too. On the next visit:
//
//   - A page with the header is handed over with no request. With [WithPurpose],
//     robots.txt and tdmrep.json are still fetched.
//   - For a page without it, robots.txt is asked first. If that cannot be fetched,
//     the page is handed over, so a cache works offline.
//   - A page that opts out, or that robots.txt refuses, is judged like a new URL.
//     Its file stays.
//   - A 429 that stock Colly stored is removed, and the page is requested.
//
// Colly stores a redirected page under the URL that was asked for, so robots.txt is
// asked only about that one. The check sees the URL and user agent as they are in
// the plugin's OnRequest.
//
// # Revalidation
//
// [WithRevalidation] applies to a GET with no Range, condition or no-store of its
// own. User-Agent, Referer and tracing ids may differ from those of the stored copy,
// unless Vary names them. A page is not kept if it has Vary: *, or if the program's
// own transport added Authorization or Cookie.
//
// # Counts
//
// Each visit is counted once, by how it last ended: a Retry takes back the failure
// that it repeats. Outside a [Queue], a URL that Colly's own filters refuse inside Visit reaches no
// plugin and is not counted, and a sitemap entry that an OnRequest aborts stays in
// the total. With
// CheckHead, a URL counts as read after its HEAD, which is taken back if its GET
// fails or is skipped. A page whose charset DetectCharset cannot find gets no
// callback from Colly, and stays queued until [Crawl.Close].
package extensions
