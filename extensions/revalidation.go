package extensions

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gocolly/colly/v2"

	"github.com/collycrawl/collycrawl/extensions/revalidate"
	"github.com/collycrawl/collycrawl/internal/fetch/copydir"
)

// Change says how a page compares with its stored copy.
type Change string

// The changes. A page is gone only on a 404 or 410.
const (
	ChangeNew       = Change(revalidate.New)
	ChangeChanged   = Change(revalidate.Changed)
	ChangeUnchanged = Change(revalidate.Unchanged)
	ChangeGone      = Change(revalidate.Gone)
)

// ReasonUnchanged is the reason for a skip under [WithSkipUnchanged].
const ReasonUnchanged = "unchanged"

const defaultRevalidationSize = 1 << 30

// WithRevalidation keeps a copy of each page in dir, and from then on asks the site only
// whether it has changed. On a 304 the callbacks get the stored page as a 200, under
// today's robots.txt and opt-outs. [Crawl.Change] tells what happened.
//
// A copy answers only a GET with the same credentials, cookies and other headers. A page
// that says no-store or has opted out is not kept, and each is fetched in full every 30 days.
func WithRevalidation(dir string) Option {
	return func(s *settings) {
		if dir == "" {
			s.reject(errors.New("revalidation needs a folder"))
			return
		}
		opened, err := copydir.Open(dir)
		if err != nil {
			s.reject(err)
		}
		s.Copies, s.MaxCopies = opened, cmp.Or(s.MaxCopies, defaultRevalidationSize)
	}
}

// WithRevalidationStore is [WithRevalidation] for a program that keeps the copies itself, from
// its callbacks. [Crawl.Change] is ChangeUnchanged if they were given a copy, and otherwise "".
func WithRevalidationStore(store revalidate.Store) Option {
	return func(s *settings) { s.Copies = store }
}

// WithRevalidationSize bounds the bytes that [WithRevalidation] keeps. The pages that
// were used longest ago make room. The default is 1 GiB.
func WithRevalidationSize(bytes int64) Option {
	return func(s *settings) {
		if bytes < 1 {
			s.reject(fmt.Errorf("the revalidation size must be positive, not %d", bytes))
		}
		s.MaxCopies = bytes
	}
}

// WithSkipUnchanged makes a page that [WithRevalidation] finds unchanged a skip with
// [ReasonUnchanged]. It reaches no OnResponse or OnHTML, so its links are not followed:
// use it when the URLs come from a list or a sitemap.
func WithSkipUnchanged() Option { return func(s *settings) { s.SkipUnchanged = true } }

// Change says how r compares with its stored copy. Call it from OnResponse, OnHTML, OnXML,
// OnScraped or OnError of an attached collector. It is "" if nothing was compared: without
// [WithRevalidation], after a passing failure, or for a page from Colly's CacheDir.
func (cr *Crawl) Change(r *colly.Response) Change { return Change(cr.hook.Change(r.Request)) }
