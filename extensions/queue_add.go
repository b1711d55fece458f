package extensions

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/internal/collyhook"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/text/urls"
	"github.com/collycrawl/collycrawl/progress"
)

// A Link is a URL that is offered to a queue.
type Link struct {
	// URL is absolute, and is queued as it is spelled.
	URL string
	// FoundOn is the page or sitemap that has it, and Depth how many links led there.
	FoundOn string
	Depth   int
	// Bulk puts it in the lane of start URLs and sitemap entries. A host's turns go to that lane and to its links by turns.
	Bulk bool
	// Named is for a URL that the user gave. It passes no filter, and counts as skipped if the cap leaves it out.
	// Start is for one of those whose own links must be followed to the full depth, even if another job has read its page.
	Named, Start bool
	// Drop, if set, is a reason to leave it out, such as "nofollow". A URL that is queued already is not counted as dropped.
	Drop string
}

// AddURL queues a GET. As in Colly's queue its depth is 0, where that of Visit is 1.
// A URL that was queued before is passed over, and is no error.
func (q *Queue) AddURL(address string) error {
	u, err := collyhook.ParseURL(address)
	if err != nil {
		return err
	}
	return q.AddRequest(&colly.Request{URL: u})
}

// AddRequest queues a copy of r's URL, method, headers, body, depth and Ctx. As in
// Colly's queue, Ctx goes through JSON, so that a number comes back as a float64.
// With a store, credentials in r are an error: set them in OnRequest.
func (q *Queue) AddRequest(r *colly.Request) error {
	if r == nil || r.URL == nil {
		return errors.New("extensions: the request has no URL")
	}
	q.noteLogin(r.URL)
	req, err := collyhook.CopyRequest(q.name, r)
	if err == nil {
		_, err = q.admit(offer{Link: Link{URL: r.URL.String(), Depth: r.Depth, Bulk: true}, request: req, given: true})
	}
	if err == nil && q.sitemaps && q.name == "" && urls.IsWeb(r.URL) {
		q.jobs.List(r.URL, false)
	}
	return err
}

// Follow is from.Visit(link) through the queue: it queues a link of from's page, one
// level deeper, with a copy of its Ctx whose values keep their types. In another process,
// a value whose type gob does not know comes back as from JSON. On the handle from
// [Crawl.Queue] the link goes to from's own collector.
//
// A link that was queued before or leads to no page is passed over, and one that the
// collector's filters or MaxDepth refuse is counted as dropped. Neither is an error.
// An error also ends Run, so that a program which ignores it does not lose links unawares.
// With credentials, a link such as /logout is dropped too: see [WithQueueFollowActions].
func (q *Queue) Follow(from *colly.Request, link string) error {
	if from == nil || from.URL == nil {
		return errors.New("extensions: Follow needs the request of the page that has the link")
	}
	u, err := url.Parse(q.absoluteURL(from, link))
	if err != nil || !urls.IsWeb(u) && u.Scheme != from.URL.Scheme || len(u.Host) > urls.MaxLength {
		return nil //nolint:nilerr // Like "#top" and "mailto:", what is no URL leads to no page.
	}
	if q.codec.Durable {
		u.User = nil // a store keeps no credentials
	}
	req := collyhook.Request{Collector: cmp.Or(q.name, q.nameOf(from)), Values: collyhook.ValuesOf(from.Ctx)}
	_, err = q.admit(offer{Link: Link{URL: u.String(), Depth: from.Depth + 1, Drop: q.actionIn(u, from)}, request: req, from: q.Task(from)})
	return q.jobs.Fail(err)
}

// nameOf returns the name of the collector that r belongs to, or "".
func (q *Queue) nameOf(r *colly.Request) string {
	q.mu.Lock()
	defer q.mu.Unlock()
	for name, c := range q.collectors {
		if c.ID == collyhook.CollectorID(r) {
			return name
		}
	}
	return ""
}

// AddLink queues a GET with an empty Ctx, for a program that finds its links itself. from is
// the task whose page has the link, or nil. It returns "" or the reason why the link was
// left out, which is [ReasonDuplicate] if it was queued before.
func (q *Queue) AddLink(from *Task, link Link) (reason string, err error) {
	return q.admit(offer{Link: link, request: collyhook.Request{Collector: q.name}, from: from, given: link.Named})
}

// AddSitemaps queues what the sitemaps of site's origin list, unless they were read before. If
// files are given, those are read in place of the ones that robots.txt names, once for each site.
func (q *Queue) AddSitemaps(site *url.URL, files ...string) {
	q.mu.Lock()
	late := q.running
	q.mu.Unlock()
	if len(files) > 0 {
		q.jobs.ListFiles(site, files)
	} else {
		q.jobs.List(site, late)
	}
}

func (q *Queue) listing(origin *url.URL) (fetch.Chain, *fetch.Listing, error) {
	c := q.collector("")
	chain, err := q.crawl.hook.ChainFor(c)
	listing := &fetch.Listing{Site: collyhook.SiteRequest(c, origin, nil), Lastmod: q.onLastmod, Allows: collyhook.AllowsHost(c)}
	if q.sitemapHeader != nil {
		listing.Header = func(file *url.URL) http.Header { return collyhook.SiteRequest(c, file, q.sitemapHeader(file)).Header }
		listing.Site.Header = listing.Header(origin.JoinPath("robots.txt"))
		listing.Site.Host = listing.Site.Header.Get("Host")
	}
	listing.Entry = func(entry *url.URL, file string) bool {
		link := Link{URL: entry.String(), FoundOn: file, Depth: 1, Bulk: true}
		if q.filter == nil && progress.Scope(urls.Host(entry)) != progress.Scope(urls.Host(origin)) {
			link.Drop = progress.OutOfScope
		}
		reason, _ := q.admit(offer{Link: link, listed: true}) // an error stops the queue
		return reason == "" || reason == ReasonDuplicate
	}
	return chain, listing, err
}

// offer is a Link with the rest of its request.
type offer struct {
	Link
	request collyhook.Request
	from    *Task
	// given is set for a start URL, which is left to the filters of the collector that Run is given. listed is for a sitemap's entry.
	given, listed bool
}

// admit is the one door by which links, sitemap entries and added URLs enter the queue.
func (q *Queue) admit(o offer) (reason string, err error) {
	if !o.given {
		o.URL = q.canonical(o.URL)
	}
	c, key := q.collector(o.request.Collector), o.request.Key(q.pageName(o.URL))
	repeat := c != nil && c.AllowURLRevisit && !q.once && !o.listed
	if reason = ReasonDuplicate; repeat || !q.jobs.Seen(key) && !q.visitedEarlier(c, o.request, o.URL) {
		reason, err = q.admitNew(o, c, key, repeat)
	}
	q.noteIfEarly(o, c, key, reason)
	if o.from != nil && o.from.task != nil && o.Drop == "" && (reason == "" || reason == ReasonDuplicate) {
		o.from.task.Linked(o.URL, reason == "")
	}
	return reason, err
}

func (q *Queue) admitNew(o offer, c *colly.Collector, key frontier.Key, repeat bool) (reason string, err error) {
	u, err := url.Parse(o.URL)
	if err != nil || u.Scheme == "" {
		return ReasonError, errors.New("extensions: not an absolute URL") // the parser's error would quote a password
	}
	job := frontier.Job{
		Key: key, Host: cmp.Or(urls.Host(u), u.Scheme), Lane: frontier.Discovered,
		URL: o.URL, Depth: o.Depth, FoundOn: o.FoundOn, Named: o.Named, Start: o.Start,
	}
	if o.Bulk {
		job.Lane = frontier.Bulk
	}
	if !o.given {
		reason = q.refusal(o.Link, u, c)
	}
	if reason != "" {
		q.jobs.Drop(job, reason)
		return reason, nil
	}
	if err = q.codec.Check(o.request, u); err == nil {
		job.Data, err = q.codec.Encode(o.request)
	}
	if err != nil {
		return ReasonError, err
	}
	if reason, err = q.jobs.Add(job, repeat); reason != "" {
		q.codec.Release(job)
	}
	return reason, err
}

// refusal returns why a link is left out, or "". c may be nil. Colly applies its filters only
// when a request is made, by when the queue would have filled up with other sites' URLs.
func (q *Queue) refusal(link Link, u *url.URL, c *colly.Collector) (reason string) {
	if q.filter != nil {
		reason = q.filter(link, u)
	}
	matches := func(filter *regexp.Regexp) bool { return filter.MatchString(link.URL) }
	switch {
	case reason != "":
		return reason
	case c != nil && (slices.ContainsFunc(c.DisallowedURLFilters, matches) || len(c.URLFilters) > 0 && !slices.ContainsFunc(c.URLFilters, matches) ||
		slices.Contains(c.DisallowedDomains, u.Hostname()) || len(c.AllowedDomains) > 0 && !slices.Contains(c.AllowedDomains, u.Hostname())):
		return progress.OutOfScope
	case q.maxDepth >= 0 && link.Depth > q.maxDepth, c != nil && c.MaxDepth > 0 && link.Depth > c.MaxDepth:
		return fetch.ReasonMaxDepth
	}
	return link.Drop
}

func (q *Queue) limitsDepth() bool {
	c := q.collector("")
	return q.maxDepth >= 0 || c != nil && c.MaxDepth > 0
}
