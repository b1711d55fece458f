// Package limits keeps each host's pace: a rate, a limit on requests in flight,
// Crawl-delay, Retry-After and the limits that a site states in its headers.
//
// A [Limiter] holds what is known about hosts, and a [Transport] puts any
// http.Client under it:
//
//	client := &http.Client{Transport: &limits.Transport{
//		Limiter: limits.New(limits.WithRate(5)),
//		Timeout: 30 * time.Second,
//	}}
//
// Leave http.Client.Timeout at zero, because it also runs while a request waits
// for its turn. Colly users need only package extensions.
//
// # Spacing
//
// A host's interval is the slowest of the rate, the delay, the Crawl-delay and the
// rate that refusals led to. The first page follows the answer to robots.txt by a
// whole interval. A request that leaves late pushes the next one back; a tenth of
// the interval, and at most 10 ms, is forgiven. When net/http would resend a request
// because a reused connection closed, that try waits for a turn of its own.
//
// # Refusals
//
// Replies that were in flight together count as one refusal. A repeated
// Retry-After: 0 gets the usual back-off. A date is measured from the response's own
// Date. Refusals before a quota's stated reset spend no retries.
//
// A quota's reset may have any form of Retry-After; a number is Unix seconds from
// 10⁹, and Unix milliseconds from 10¹². Without one, the policy's window is used, or
// 5 s. A site that gives its reset in milliseconds from now is waited for too long,
// unless a stated window shows the unit. One that rounds its reset down can still
// refuse a request, which is then an ordinary throttle.
//
// Under [WithAdaptiveRateLimit], a lone 503 at 90% or less of a rate that the site
// has sustained cannot come from a limit. The pace is restored, and for 30 minutes
// such 503s do not halve it.
//
// # Failures
//
// A body that breaks off is requested again, and the new one must begin with the
// same bytes. HTTP/2's ENHANCE_YOUR_CALM is a passing failure, and an HTTP/2
// connection that has gone silent is replaced.
//
// A probe asks for "/", with Cache-Control: no-cache. One is sent after two bad answers
// in a row, and after the hold of a 503 that names no wait. One also goes before
// a URL's last try, unless another page has succeeded since the URL last failed. If the
// host proves sick, its requests get their retries back, up to ten times.
//
// # What is remembered
//
// A host is forgotten after 5 s without requests, unless a hold is running, it has
// given bad answers (kept for 10 minutes), has a Crawl-delay (a day) or has throttled
// a request (for good). [Limiter.Status] and [Limiter.Restore] carry a host's pace
// and health across a restart.
package limits
