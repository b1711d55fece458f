package fetch

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/cespare/xxhash/v2"

	"github.com/collycrawl/collycrawl/extensions/sitemap"
	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/fetch/sidefile"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// Up to this many entries of a site are told apart. After that a repeat counts as another entry.
const distinctEntries = 100_000

// Listing is the reading of one origin's sitemaps, one request at a time.
type Listing struct {
	// Site is a request for any page of the origin.
	Site *http.Request
	// Files, if set, are read in place of those that robots.txt names.
	Files []string
	// Header gives the headers for a sitemap. Without it, the origin gets
	// those of Site and every other only User-Agent.
	Header func(*url.URL) http.Header
	// Allows, if set, says whether a sitemap may be fetched from a host other than the site's.
	Allows func(*url.URL) bool
	// Entry is given each URL that is listed and the URL of its file, while that is still open. It reports whether the entry counts.
	Entry func(entry *url.URL, file string) (counts bool)
	// Lastmod, if set, is given the lastmod of each entry that has one.
	Lastmod func(*url.URL, string)
	// Wanted is how many entries are enough. No file is begun after that.
	Wanted int

	// Entries counts those so far.
	Entries int
	// Problems holds what was wrong with the files, and Partial is set if a later run might find more.
	Problems []error
	Partial  bool
	// Faults words the Problems that cost pages, and each file that was named and is missing.
	Faults []string

	guessed bool // the only file is a guess at /sitemap.xml

	walk *sitemap.Walk
	seen map[uint64]bool
}

// Found reports whether the origin has any sitemap.
func (l *Listing) Found() bool { return l.walk != nil && l.walk.Found() }

// Left returns the files that are still to be read. It needs Found.
func (l *Listing) Left() []string { return l.walk.Left() }

// List takes a listing's next step, which is to read robots.txt or one file, and reports
// whether another is left. If ctx has ended, the next call repeats the step.
func (c Chain) List(ctx context.Context, l *Listing) (more bool) {
	site, host := sidefile.NewRequest(l.Site, "/").WithContext(ctx), urls.Host(l.Site.URL)
	if l.walk == nil {
		files := l.Files
		if files == nil {
			files = c.Verdict(site).Sitemaps
		}
		if ctx.Err() == nil {
			l.walk, l.seen = sitemap.NewWalk(site.URL, files), map[uint64]bool{}
			l.walk.Lastmod, l.walk.HashRoutes, l.guessed = l.Lastmod, c.set.Rendering != nil, len(files) == 0
		}
		return true
	}
	file := safetext.URL(l.walk.Next())
	fileCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	client := c.client(retry.Sitemap)
	client.Transport = sitemapGate{c.Crawl, l, client.Transport}
	err := l.walk.Step(fileCtx, sitemapClient{l, site, client, cancel}, func(entry *url.URL) {
		if l.Entry(entry, file) {
			l.count(entry)
		}
	})
	if err != nil && ctx.Err() != nil {
		l.walk.Again()
		return true
	}
	if l.isFault(err) {
		l.Faults = append(l.Faults, safetext.Clean(err.Error(), 500))
	}
	if err != nil && !errors.Is(err, sitemap.ErrMissing) {
		l.Problems, l.Partial = append(l.Problems, err), l.Partial || Retryable(err)
		if _, logged := errors.AsType[*RobotsError](err); !logged {
			c.Warn("sitemap", host, "").Msg(safetext.Clean(err.Error(), 500))
		}
	}
	if more = l.walk.Next() != nil; more && l.Entries >= l.Wanted {
		l.Partial, more = true, false
		c.Note("limit", host, "sitemaps").Msg("the sitemaps so far list more pages than can be used; the rest are not read")
	}
	return more
}

// isFault is false for a site that has no sitemap, and for a file that robots.txt keeps from us.
func (l *Listing) isFault(err error) bool {
	_, noRobots := errors.AsType[*RobotsError](err)
	skip, skipped := errors.AsType[*Skip](err)
	hasNone := errors.Is(err, sitemap.ErrMissing) && l.guessed && !l.Found()
	return err != nil && !noRobots && !hasNone && (!skipped || skip.Reason != ReasonRobots)
}

func (l *Listing) count(entry *url.URL) {
	if len(l.seen) < distinctEntries {
		l.seen[xxhash.Sum64String(entry.String())] = true
		l.Entries = len(l.seen)
	} else {
		l.Entries++
	}
}

// sitemapClient adds a listing's headers.
type sitemapClient struct {
	listing *Listing
	site    *http.Request
	client  *http.Client
	cancel  func()
}

func (s sitemapClient) Do(req *http.Request) (*http.Response, error) {
	switch {
	case s.listing.Header != nil:
		req.Header = s.listing.Header(req.URL)
	case urls.Origin(req.URL) == urls.Origin(s.site.URL):
		req.Header = s.site.Header.Clone()
	default:
		req.Header = redirect.OnlyUserAgent(s.site.Header)
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	resp, err := s.client.Do(req)
	if err == nil && resp.StatusCode/100 != 2 {
		s.listing.Partial = s.listing.Partial || RetryableStatus(resp.StatusCode)
		attempt.Discard(resp.Body, s.cancel) // keeps the connection for the pages
	}
	return resp, err
}
