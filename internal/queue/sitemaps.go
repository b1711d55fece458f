package queue

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/collycrawl/collycrawl/extensions/frontier"
	"github.com/collycrawl/collycrawl/extensions/sitemap"
	"github.com/collycrawl/collycrawl/internal/fetch"
	"github.com/collycrawl/collycrawl/internal/queue/scheduler"
	"github.com/collycrawl/collycrawl/internal/queue/sharedstore"
	"github.com/collycrawl/collycrawl/internal/text/urls"
)

// listing is the reading of one origin's sitemaps, or of the files that one index names.
type listing struct {
	*fetch.Listing        // nil until its first run
	name           string // the origin, or the index's URL
	files          []string
	faults         []string // of the files that an earlier run has read
	chain          fetch.Chain
	// late is set if it began after pages, whose phase the progress lines then keep.
	late bool
}

// savedListing is the note on a listing that was read to the end, or that has Files left.
type savedListing struct {
	Found  bool     `json:"found"`
	Files  []string `json:"files,omitempty"`
	Faults []string `json:"faults,omitempty"`
}

func (q *Queue) noteFaults(listing string, faults []string) {
	if faults != nil {
		q.faults.Store(strings.Clone(listing), faults)
	}
}

// SitemapFaults returns what kept sitemaps from being read in full.
func (q *Queue) SitemapFaults() (all []string) {
	for _, faults := range q.faults.Range {
		all = append(all, faults.([]string)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// List has the sitemaps of u's origin read ahead of its pages, unless they were before. late is for an origin that a page has led to.
func (q *Queue) List(u *url.URL, late bool) {
	origin := urls.Origin(u)
	if _, known := q.listed.LoadOrStore(origin, true); !known {
		q.addListing(urls.Host(u), &listing{name: origin, late: late})
	}
}

// ListFiles has the sitemaps that an index names read, unless they were before.
func (q *Queue) ListFiles(index *url.URL, files []string) {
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
func (q *Queue) addListing(host string, l *listing) {
	if q.fleet == nil {
		q.scheduler.AddWork(host, &Task{listing: l})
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

func (q *Queue) saveListing(name string, saved savedListing) {
	note, _ := json.Marshal(saved)
	_ = q.Fail(q.store.PutNote(topicListings, name, note))
}

// runListing takes one step of a listing, so that each file is asked for in a turn of its own.
func (q *Queue) runListing(ctx context.Context, t *Task) (scheduler.Next, error) {
	l := t.listing
	if l.Listing == nil {
		if err := q.beginListing(t.Host, l); err != nil {
			return scheduler.Again, err
		}
	}
	more := l.chain.List(ctx, l.Listing)
	if l.Found() {
		q.crawl.Tracker.Expect(t.Host, 0) // every entry is queued, which is what makes the total
	}
	if more {
		if q.fleet != nil {
			q.beforeSharedWait(*t.Job, t.Host, false)
		} else if l.Found() && !l.Partial && q.cfg.Store != nil { // or else runs on a small budget would never get past the first files
			q.saveListing(l.name, savedListing{Found: true, Files: l.Left(), Faults: l.Faults})
		}
		return scheduler.Again, nil
	}
	if l.Found() {
		q.crawl.Settings().Log.Info().Str("event", "sitemap").Str("host", t.Host).Int("total", l.Entries).Msg("read the sitemaps")
	}
	if q.noteFaults(l.name, l.Faults); !l.Partial {
		q.saveListing(l.name, savedListing{Found: l.Found(), Faults: l.Faults})
	}
	_ = q.Sync()
	if !l.late {
		q.crawl.Tracker.EndListing(t.Host)
	}
	if q.fleet != nil {
		q.endShared(frontier.Result{Job: *t.Job}, l.Partial)
	}
	return scheduler.Done, nil
}

func (q *Queue) beginListing(host string, l *listing) error {
	origin, err := url.Parse(l.name)
	if err != nil {
		return err
	}
	if l.chain, l.Listing, err = q.cfg.Listing(&url.URL{Scheme: origin.Scheme, Host: origin.Host, Path: "/"}); err != nil {
		return err
	}
	l.Files, l.Faults, l.Wanted = l.files, l.faults, sitemap.MaxURLs
	if limit := q.maxPages(host); limit > 0 && limit < l.Wanted/2 {
		l.Wanted = 2 * limit // which leaves room for entries that robots.txt refuses
	}
	if !l.late {
		q.crawl.Tracker.BeginListing(host)
	}
	return nil
}
