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
package limits
