package engine

import (
	"context"
	"encoding/json"
	"net/url"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/sitemap"
	"github.com/collycrawl/collycrawl/internal/base/urls"
	"github.com/collycrawl/collycrawl/internal/polite"
)

// Up to this many entries of a site are told apart. After that a repeat counts as another entry.
const distinctEntries = 100_000

// listing is the reading of one origin's sitemaps.
type listing struct {
	*polite.Listing // nil until its first run
	origin          string
	chain           polite.Chain
	entries         int
}

// savedListing is the note on an origin whose sitemaps were read to the end.
type savedListing struct {
	Found bool `json:"found"`
}

// List has the sitemaps of u's origin read ahead of its pages, unless they were before.
func (q *Queue[W]) List(u *url.URL) {
	origin := urls.Origin(u)
	if _, known := q.listed.LoadOrStore(origin, true); !known {
		q.frontier.AddWork(urls.Host(u), &Task[W]{listing: &listing{origin: origin}})
	}
}

func (q *Queue[W]) readSitemaps(ctx context.Context, host string, l *listing) error {
	if l.Listing == nil {
		if err := q.beginListing(host, l); err != nil {
			return err
		}
	}
	if err := l.chain.ReadSitemaps(ctx, l.Listing); err != nil {
		return err
	}
	if l.Found() {
		q.crawl.Settings().Log.Info().Str("event", "sitemap").Str("host", host).Int("total", l.entries).Msg("read the sitemaps")
	}
	if !l.Partial {
		note, _ := json.Marshal(savedListing{l.Found()})
		_ = q.Fail(q.store.PutNote(topicListings, l.origin, note))
	}
	_ = q.Sync()
	q.crawl.Tracker.EndListing(host)
	return nil
}

func (q *Queue[W]) beginListing(host string, l *listing) error {
	origin, err := url.Parse(l.origin + "/")
	if err != nil {
		return err
	}
	if l.chain, l.Listing, err = q.cfg.Listing(origin); err != nil {
		return err
	}
	seen := map[frontier.Key]bool{}
	l.Entry = func(u *url.URL) {
		if !q.cfg.Listed(origin, u) {
			return
		}
		if len(seen) < distinctEntries {
			seen[frontier.KeyOf(u.String())] = true
			l.entries = len(seen)
		} else {
			l.entries++
		}
	}
	l.FileRead = func() bool {
		q.crawl.Tracker.Expect(host, 0) // every entry is queued, which is what makes the total
		// Twice the cap leaves room for entries that robots.txt refuses.
		return (q.cfg.MaxPages == 0 || l.entries/2 < q.cfg.MaxPages) && l.entries < sitemap.MaxURLs
	}
	q.crawl.Tracker.BeginListing(host)
	return nil
}
