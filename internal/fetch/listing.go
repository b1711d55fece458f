package fetch

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/collycrawl/collycrawl/extensions/sitemap"
	"github.com/collycrawl/collycrawl/internal/fetch/attempt"
	"github.com/collycrawl/collycrawl/internal/fetch/retry"
	"github.com/collycrawl/collycrawl/internal/fetch/sidefile"
	"github.com/collycrawl/collycrawl/internal/text/redirect"
	"github.com/collycrawl/collycrawl/internal/text/safetext"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// Listing is the reading of one origin's sitemaps.
type Listing struct {
	// Site is a request for any page of the origin.
	Site *http.Request
	// Files, if set, are read in place of those that robots.txt names.
	Files []string
	// Header gives the headers for a sitemap. Without it, the origin gets
	// those of Site and every other only User-Agent.
	Header func(*url.URL) http.Header
	// Entry is given each URL that is listed, while its file is still open.
	Entry func(*url.URL)
	// Lastmod, if set, is given the lastmod of each entry that has one.
	Lastmod func(*url.URL, string)
	// FileRead is called after each file once any sitemap was found, and
	// reports whether the caller wants more.
	FileRead func() (more bool)

	// File is the URL of the file that is being read, without any password.
	File string
	// Problems holds what was wrong with the files, and Partial is set if a later run might find more.
	Problems []error
	Partial  bool

	walk *sitemap.Walk
}

// Found reports whether the origin has any sitemap.
func (l *Listing) Found() bool { return l.walk != nil && l.walk.Found() }

// ReadSitemaps reads the files that are left. If ctx ends or a queue must wait, it
// returns that error, and the next call goes on from there.
func (c Chain) ReadSitemaps(ctx context.Context, l *Listing) error {
	site, host := sidefile.NewRequest(l.Site, "/").WithContext(ctx), urls.Host(l.Site.URL)
	if l.walk == nil && l.Files != nil {
		l.walk = sitemap.NewWalk(site.URL, l.Files)
	}
	if l.walk == nil {
		verdict := c.Verdict(site)
		if err := Interruption(ctx, verdict.Err); err != nil {
			return err
		}
		l.walk = sitemap.NewWalk(site.URL, verdict.Sitemaps)
	}
	l.walk.Lastmod = l.Lastmod
	client := c.client(retry.Sitemap)
	for l.walk.Next() != nil {
		l.File = safetext.URL(l.walk.Next())
		fileCtx, cancel := context.WithCancel(ctx)
		err := l.walk.Step(fileCtx, sitemapClient{l, site, client, cancel}, l.Entry)
		cancel()
		if err := Interruption(ctx, err); err != nil {
			l.walk.Again()
			return err
		}
		if err != nil && !errors.Is(err, sitemap.ErrMissing) {
			l.Problems, l.Partial = append(l.Problems, err), l.Partial || Retryable(err)
			if _, logged := errors.AsType[*RobotsError](err); !logged {
				c.Warn("sitemap", host, "").Msg(safetext.Clean(err.Error(), 500))
			}
		}
		if l.Found() && !l.FileRead() && l.walk.Next() != nil {
			l.Partial = true
			c.Note("limit", host, "sitemaps").Msg("the sitemaps so far list more pages than can be used; the rest are not read")
			break
		}
	}
	return nil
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
