package queue

import (
	"context"
	"encoding/json"
	"net/url"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/sitemap"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// Up to this many entries of a site are told apart. After that a repeat counts as another entry.
const distinctEntries = 100_000

// listing is the reading of one origin's sitemaps, or of the files that one index names.
type listing struct {
	*fetch.Listing        // nil until its first run
	name           string // the origin, or the index's URL
	files          []string
	chain          fetch.Chain
	// late is set if it began after pages, whose phase the progress lines then keep.
	late    bool
	entries int
}

// savedListing is the note on a listing that was read to the end, or that has Files left.
type savedListing struct {
	Found bool     `json:"found"`
	Files []string `json:"files,omitempty"`
}

// List has the sitemaps of u's origin read ahead of its pages, unless they were before.
func (q *Queue[W]) List(u *url.URL) { q.list(u, false) }

// ListLate is List for an origin that a page has led to.
func (q *Queue[W]) ListLate(u *url.URL) { q.list(u, true) }

func (q *Queue[W]) list(u *url.URL, late bool) {
	origin := urls.Origin(u)
	if _, known := q.listed.LoadOrStore(origin, true); !known {
		q.addListing(urls.Host(u), &listing{name: origin, late: late})
	}
}

// ListFiles has the sitemaps that an index names read, unless they were before.
func (q *Queue[W]) ListFiles(index *url.URL, files []string) {
	if _, known := q.listed.LoadOrStore(index.String(), true); !known {
		q.saveListing(index.String(), savedListing{Files: files}) // the index's own job ends before they are read
		q.addListing(urls.Host(index), &listing{name: index.String(), files: files, late: true})
	}
}

// listingData is the Data of a listing's job.
type listingData struct {
	Files []string `json:"files,omitempty"`
	Late  bool     `json:"late,omitempty"`
}

// addListing makes a listing a job in a fleet, so that one process reads it, and another if that one dies.
func (q *Queue[W]) addListing(host string, l *listing) {
	if q.fleet == nil {
		q.scheduler.AddWork(host, &Task[W]{listing: l})
		return
	}
	data, _ := json.Marshal(listingData{l.files, l.late})
	job := frontier.Job{Key: frontier.KeyOf(l.name, sharedstore.Sitemaps), Host: host, Lane: sharedstore.Sitemaps, URL: l.name, Data: data}
	_ = q.Fail(q.fleet.store.AddOnce(job))
}

// listingOf returns nil for the job of a page.
func listingOf(job frontier.Job) *listing {
	if job.Lane != sharedstore.Sitemaps {
		return nil
	}
	var data listingData
	_ = json.Unmarshal(job.Data, &data)
	return &listing{name: job.URL, files: data.Files, late: data.Late}
}

func (q *Queue[W]) saveListing(name string, saved savedListing) {
	note, _ := json.Marshal(saved)
	_ = q.Fail(q.store.PutNote(TopicListings, name, note))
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
		q.saveListing(l.name, savedListing{Found: l.Found()})
	}
	_ = q.Sync()
	if !l.late {
		q.crawl.Tracker.EndListing(host)
	}
	return nil
}

func (q *Queue[W]) beginListing(host string, l *listing) error {
	origin, err := url.Parse(l.name)
	if err != nil {
		return err
	}
	origin = &url.URL{Scheme: origin.Scheme, Host: origin.Host, Path: "/"}
	if l.chain, l.Listing, err = q.cfg.Listing(origin); err != nil {
		return err
	}
	l.Files = l.files
	seen := map[frontier.Key]bool{}
	l.Entry = func(u *url.URL) {
		if !q.cfg.Listed(origin, u, l.File) {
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
	if !l.late {
		q.crawl.Tracker.BeginListing(host)
	}
	return nil
}
